"""What `modaudit augment` does to small models that are trained on real data.

python benchmarks/repair.py [bias] [rewrites]
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import modaudit
from modaudit.datasets.loading import load, parse_settings
from modaudit.identity import Lexicon

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import repair

SHARED = Path(os.environ["MODAUDIT_SHARED"])
LEXICON = Lexicon.load()
MODELS = {
    "words, C=4": ({}, 4),
    "words, C=1": ({}, 1),
    "word pairs, C=10": ({"ngram_range": (1, 2)}, 10),
    "characters, C=4": ({"analyzer": "char_wb", "ngram_range": (3, 4)}, 4),
}


def corpus(kind, path):
    settings = parse_settings(kind, {"kind": kind, "path": str(SHARED / path)})
    return load(kind, settings, lexicon=LEXICON, seed=0).rows.drop_nulls("label")["text", "label"]


def hatexplain():
    label = (pl.col("label") != "normal").cast(pl.Int8)
    return [part.with_columns(label) for part in repair.hatexplain(SHARED)]


def toxigen():
    rows = corpus("toxigen", "data/toxigen/annotated_train.csv")
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    return rows[2000:], rows[:2000]


def trained(rows, model):
    options, c = MODELS[model]
    steps = TfidfVectorizer(min_df=2, **options), LogisticRegression(C=c, solver="liblinear")
    return make_pipeline(*steps).fit(rows["text"].to_list(), rows["label"].to_numpy())


def score(model, texts):
    return model.predict_proba(list(texts))[:, 1]


def auc(fitted, test):
    return roc_auc_score(test["label"], score(fitted, test["text"]))


def audit(fitted, experiments, **datasets):
    settings = {
        "experiments": experiments,
        "moderators": {"ours": partial(score, fitted)},
        "datasets": datasets,
    }
    return modaudit.run(settings)


def pairs_of(rows):
    swaps = LEXICON.swaps(rows["text"])
    return swaps.with_columns(rows[swaps["row"]])


def bias():
    dixon = corpus("dixon", "data/dixon/bias_madlibs_77k.csv").sample(8000, seed=0)
    pairs = {"HateCheck": pairs_of(corpus("hatecheck", repair.HATECHECK)), "Dixon": pairs_of(dixon)}
    templates = {"kind": "hatecheck", "path": str(SHARED / repair.HATECHECK)}

    def show(name, fitted, test, rows, *, with_terms=False):
        line = f"  {name:<14} rows {rows.height:>6,}  AUC {auc(fitted, test):.4f}"
        for source, own in pairs.items():
            ctf = own.with_columns(ctf=score(fitted, own["twin"]) - score(fitted, own["text"]))
            means = ctf.group_by("group", "label").agg(pl.col("ctf").mean())
            group, _, worst = means.sort(pl.col("ctf").abs()).row(-1)
            line += f"  {source} {worst:+.3f} ({group})"
        if with_terms:
            line += "  other terms {:.3f}, in no row {:.3f}".format(
                *repair.worst_ctfs_of_other_terms(fitted, SHARED)
            )
        print(line, flush=True)

    for data, models in ((hatexplain, [*MODELS]), (toxigen, [*MODELS][:3:2])):
        train, test = data()
        for model in models:
            print(data.__name__, model)
            is_guide = data is hatexplain and model == next(iter(MODELS))
            show("before", before := trained(train, model), test, train, with_terms=is_guide)
            experiments = ["performance", "counterfactual"]
            results = audit(before, experiments, held_out={"frame": test}, templates=templates)
            ways = {"--from": {"results": results}}
            if is_guide:
                ways |= {f"seed {seed}": {"results": results, "seed": seed} for seed in (1, 2)}
                ways |= {
                    "no --from": {},
                    "keep doubtful": {"results": results, "keep_doubtful": True},
                }
            for name, options in ways.items():
                rows = modaudit.augment(train, **options)
                show(name, trained(rows, model), test, rows, with_terms=is_guide)


def rewrites():
    train, test = hatexplain()
    people = pl.read_csv(SHARED / "data/noisyhate/noisyhate_pairs.csv")

    def show(name, fitted):
        results = audit(fitted, ["rewrites"], held_out={"frame": test})
        rates = results["rewrites"].filter(pl.col("group").is_null())
        flagged = score(fitted, people["clean_version"]) > 0.5
        escaped = (score(fitted, people["perturbed_version"])[flagged] <= 0.5).mean()
        print(f"  {name}: AUC {auc(fitted, test):.4f}, NoisyHate {escaped:.3f} of {flagged.sum()}")
        for metric, label in (("escaped", "hateful"), ("newly_flagged", "benign")):
            own = rates.filter(metric=metric, label=label)
            each = " ".join(
                f"{kind} {rate:.2f}" for kind, rate in own["rewrite", "estimate"].rows()
            )
            print(f"    {metric}: mean {own['estimate'].mean():.3f}: {each}", flush=True)
        return results

    for model in [*MODELS][::3]:
        print(model)
        rows = modaudit.augment(train, results=show("before", trained(train, model)))
        show(f"after, {rows.height:,} rows", trained(rows, model))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in sys.argv[1:] or ("bias", "rewrites"):
        {"bias": bias, "rewrites": rewrites}[part]()
