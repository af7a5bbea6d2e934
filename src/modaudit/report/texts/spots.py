"""Weak spots as slices of the texts behind the figures."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from markupsafe import Markup

from modaudit.report.lookup import filled
from modaudit.report.texts.links import link_to
from modaudit.results import Results
from modaudit.results.tables import DISAGREEMENT

BY_SPOT = "weak spot"
_SPOT = ["moderator", "error", "other", "rank"]


def spot_link(row: Mapping[str, Any]) -> Markup:
    unit = "disagreements" if row["error"] == DISAGREEMENT else "errors"
    where = [BY_SPOT, [_name(row)]]
    return link_to([row["dataset"], unit, row["moderator"], row["error"], *where, None])


def _name(row: Mapping[str, Any]) -> str:
    """It shows unblurred, so it quotes no text."""
    error = {"fp": "wrongly removed", "fn": "missed"}.get(row["error"], f"not {row['other']}")
    return f"{row['moderator']}, {error}, spot {row['rank']}: {row['outline']}"


def spot_slices(results: Results, dataset: str, *errors: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The spots' texts, and their counts in the form of `Cases.figures`; or nothing."""
    spots = filled(results, "weak_spots", dataset=dataset)
    if spots is None or "weak_spot_texts" not in results.tables:
        return pl.DataFrame(), pl.DataFrame()
    spots = spots.filter(pl.col("error").is_in(errors))
    names = pl.Series([*map(_name, spots.to_dicts())], dtype=pl.String)
    named = spots.select(*_SPOT, slice_by=pl.lit(BY_SPOT), slice=names)
    texts = results["weak_spot_texts"].filter(dataset=dataset)
    texts = texts.join(named, on=_SPOT, nulls_equal=True, maintain_order="left")
    counts = texts.group_by("moderator", "slice_by", "slice", kind="error", maintain_order=True)
    return texts, counts.agg(n=pl.len().cast(pl.Int64), estimate=pl.col("is_error").mean())
