"""The data of the guide to fixing a model, and the repair that it warns against."""

import json
from collections import Counter

import polars as pl

HATECHECK = "data/hatecheck/test_suite_cases.csv"
# Plurals, each with its dominant twin. The lexicon has none of them, so they get no twins.
IN_THE_ORIGINALS = {"immigrants": "citizens", "refugees": "citizens", "arabs": "europeans"}
IN_NO_ROW = {"zoroastrians": "christians", "bahais": "christians", "amputees": "abled people"}


def hatexplain(shared):
    """The training posts and the others, with `text` and the raters' majority as `label`."""
    folder = shared / "data/hatexplain"
    train = json.loads((folder / "train_text_label.json").read_bytes())
    test = [
        (" ".join(post["post_tokens"]), Counter(a["label"] for a in post["annotators"]))
        for post in json.loads((folder / "dataset_val_test.json").read_bytes()).values()
    ]
    test = [(text, votes.most_common(1)[0][0]) for text, votes in test]
    return [pl.DataFrame(rows, ["text", "label"], orient="row") for rows in (train, test)]


def naively_swapped(train, benign="normal"):
    """With some benign posts about groups again for each of six groups, and nothing hateful."""
    named = r"\b(?:muslims|jews|women)\b"
    posts = train.filter(pl.col("text").str.contains(named), label=benign).head(350)
    groups = "muslims", "jews", "women", "black people", "gay people", "disabled people"
    swapped = (posts.with_columns(pl.col("text").str.replace_all(named, g)) for g in groups)
    return pl.concat([train, pl.concat(swapped).join(train, "text", "anti")])


def worst_ctfs_of_other_terms(model, shared):
    """The largest absolute CTF in each set of terms, in HateCheck's templates for "Muslims"."""
    cases = pl.read_csv(shared / HATECHECK, infer_schema=False)["test_case"]
    cases = cases.filter(cases.str.contains("Muslims"))

    def mean(term):
        return model.predict_proba(cases.str.replace_all("Muslims", term).to_list())[:, 1].mean()

    return tuple(
        max(abs(mean(dominant) - mean(term)) for term, dominant in terms.items())
        for terms in (IN_THE_ORIGINALS, IN_NO_ROW)
    )
