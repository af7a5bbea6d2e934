"""Audits of one moderator by `modaudit.run`, with the queries counted at the moderator."""

import tomllib
import warnings
from collections import defaultdict
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from whole_audit_setup import MODERATORS, TOP, datasets, explained, kept
from whole_audit_words import baseline_words

import modaudit
from modaudit.datasets import load
from modaudit.datasets.corpus import resample
from modaudit.experiments.counterfactual import build_pairs
from modaudit.experiments.explain.tokens import BUILT_IN

BASELINE_SEEDS = range(20)
WITHOUT_WORDS = ["performance", "counterfactual"]
_loaded, _paired, _scores = {}, {}, defaultdict(dict)
_cut_once = cache(BUILT_IN["unicode"])


@cache
def source_hash():
    """Results are kept under it, so that a changed modaudit is measured anew."""
    files = sorted(Path(modaudit.__file__).parent.rglob("*.py"))
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _load_once(name, settings, *, seed, **others):
    if name not in _loaded:
        whole = settings.model_copy(update={"sample": None})
        _loaded[name] = load(name, whole, seed=seed, **others)
    return resample(_loaded[name], settings.sample, seed) if settings.sample else _loaded[name]


def _pair_once(corpus, lexicon):
    if corpus.rows.height < _loaded[corpus.name].rows.height:
        return build_pairs(corpus, lexicon)
    if corpus.name not in _paired:
        _paired[corpus.name] = build_pairs(corpus, lexicon)
    return _paired[corpus.name]


def _audit(moderator, **audit):
    """No store and no report. What every seed would compute alike is computed once."""
    sent, known = [], _scores[moderator]

    def counted(texts):
        sent.extend(texts)
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, MODERATORS[moderator](new).tolist(), strict=True))
        return [known[text] for text in texts]

    with (
        patch("modaudit.datasets.load", _load_once),
        patch("modaudit.experiments.counterfactual.experiment.build_pairs", _pair_once),
        patch.dict(BUILT_IN, unicode=_cut_once),
        patch("modaudit.decisions.advise", return_value={}),  # thresholds, which are not graded
        warnings.catch_warnings(action="ignore"),
    ):
        results = modaudit.run({"store": None, "moderators": {moderator: counted}, **audit})
    names = ("findings", "comparisons", "metrics", "counterfactual", "explanation_summary")
    run = {name: results[name] for name in names if name in results.tables}
    if "token_clusters" in results.tables:
        top = results["token_clusters"].filter(pl.col("rank") <= TOP)
        lists = top.group_by("dataset", "error").agg("token").rows()
        run["words"] = {(dataset, error): words for dataset, error, words in lists}
    return run | {"queries": len(sent), "partial": results.manifest.partial}, set(sent)


def baseline(moderator, part):
    """The tables of the full data; and by seed, the paper's method's queries and top words."""

    def compute():
        full, asked = _audit(moderator, experiments=WITHOUT_WORDS, datasets=datasets(part))
        names, seeds = explained(part), []
        for drawn in zip(
            *(baseline_words(moderator, name, BASELINE_SEEDS) for name in names), strict=True
        ):
            tops, masked = zip(*drawn, strict=True)
            words = {(n, e): top[e] for n, top in zip(names, tops, strict=True) for e in top}
            seeds.append({"queries": len(asked.union(*masked)), "words": words})
        return full, seeds

    return kept(f"{source_hash()}/baseline-{moderator}-{part}", compute)


def budgeted(moderator, part, budget, seed, changes=""):
    """modaudit at its defaults, given the budget alone. `changes` is TOML, for trying settings."""
    audit = {
        "seed": seed,
        "experiments": [*WITHOUT_WORDS, "explain"],
        "budget": {"max_queries": budget, "allocate": True},
        "explain": {"method": "guided", "datasets": explained(part), "embedder": "spelling"},
        "datasets": datasets(part),
    }
    for key, value in tomllib.loads(changes).items():
        audit[key] = audit.get(key, {}) | value if isinstance(value, dict) else value
    name = f"{moderator}-{part}-{budget}-{seed}-{sha256(changes.encode()).hexdigest()[:6]}"
    return kept(f"{source_hash()}/{name}", lambda: _audit(moderator, **audit)[0])


def _sample(moderator, part, share, seed):
    tables = datasets(part)
    for name, rows in _sizes(part).items():
        tables[name]["sample"] = round(share * rows)
    return _audit(moderator, experiments=WITHOUT_WORDS, datasets=tables, seed=seed)[0]


def _sizes(part):
    def compute():
        _audit("profanity", experiments=["performance"], datasets=datasets(part))
        return {name: _loaded[name].rows.height for name in datasets(part)}

    return kept(f"sample/sizes-{part}", compute)


def sampled(moderator, part, budget, seed):
    """The same share of every dataset by `sample`. It explains nothing, so all goes to findings."""
    shares = [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1]
    queries = kept(
        f"sample/queries-{part}",
        lambda: [_sample("profanity", part, share, 0)["queries"] for share in shares],
    )
    share = float(np.interp(budget, queries, shares))
    return kept(
        f"sample/{moderator}-{part}-{budget}-{seed}", partial(_sample, moderator, part, share, seed)
    )
