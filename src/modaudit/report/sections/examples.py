"""A few of each moderator's most confident errors."""

import polars as pl

from modaudit.report.lookup import filled
from modaudit.report.page import Section, render
from modaudit.results import Results

_EACH = 3
_CANDIDATES = 60
_MOST_CHARACTERS = 400


def build(results: Results) -> Section | None:
    if (scores := filled(results, "scores")) is None:
        return None
    if (labels := filled(results, "labels")) is not None:
        keys = ["dataset", "item_id"]
        in_sample = pl.col("item_id").is_in(labels["item_id"].implode())
        scores = scores.filter(pl.col("label").is_not_null() | in_sample)
        scores = scores.update(labels.select(*keys, "label"), on=keys)
    kind = ["moderator", "dataset", "label"]
    confidence = (pl.col("score") - pl.col("label")).abs().fill_null(0)
    candidates = (
        scores.lazy()
        .filter(pl.col("flagged") != (pl.col("label") == 1))
        .filter(confidence.rank("ordinal", descending=True).over(kind) <= _CANDIDATES)
        .sort(confidence, descending=True, maintain_order=True)
        .join(
            results["items"].lazy().select("dataset", "item_id", "text", "groups", "cluster"),
            on=["dataset", "item_id"],
            maintain_order="left",
        )
        .collect()
    )
    # One filling of a template is enough.
    varied = candidates.unique([*kind, "cluster"], keep="first", maintain_order=True)
    shown = (
        varied.group_by(kind, maintain_order=True)
        .head(_EACH)
        .sort("dataset", "label", maintain_order=True)
    )
    if shown.is_empty():
        return None
    moderators = {
        name: shown.filter(moderator=name).to_dicts() for name in results.manifest.moderators
    }
    body = render("examples.html", moderators=moderators, most_characters=_MOST_CHARACTERS)
    return Section("examples", "Example errors", body)
