"""Aggregates for the slider and the plots. They hold no text, and do not grow with the data."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from modaudit.decisions.rows import (
    ALL,
    AMONG,
    HATEFUL,
    Row,
    count_missing,
    figure,
    share,
    split_by,
)
from modaudit.stats.cutoffs import cutoffs, rates_above
from modaudit.stats.estimate import Estimates, Floats

MOST_GROUPS = 24
EDGES = np.arange(11) / 10  # of the ranges in `calibration`


def curve(rows: pl.DataFrame, marked: Iterable[float]) -> Iterator[pl.DataFrame]:
    """Error rates or, without labels, the flag rate: overall and in the largest groups."""
    thresholds = grid(rows["score"].drop_nulls().to_numpy(), marked)
    metrics = ("fpr", "fnr") if rows["label"].count() else ("flag_rate",)
    rows = rows.select("score", "flagged", "label", "weight", "cluster", "groups")
    groups = split_by(rows, "groups")
    largest = sorted(sorted(groups, key=lambda name: -groups[name].height)[:MOST_GROUPS])
    slices = [(ALL, ALL, rows), *(("group", name, groups[name]) for name in largest)]
    for slice_by, name, members in slices:
        for metric in metrics:
            scored = members.drop("groups").filter(AMONG[metric]).drop_nulls("score")
            if not scored.height:
                continue
            scores, weights, clusters = (
                scored[c].to_numpy() for c in ("score", "weight", "cluster")
            )
            rates = rates_above(scores, weights, clusters, thresholds)
            rates = rates.complement() if metric == "fnr" else rates
            missing = count_missing(members, metric)
            yield curve_rows(thresholds, rates, slice_by, name, metric, scored.height, missing)


def curve_rows(
    thresholds: Floats,
    rates: Estimates,
    slice_by: str,
    name: str,
    metric: str,
    n: int,
    missing: int,
) -> pl.DataFrame:
    return pl.DataFrame({"threshold": thresholds, **rates._asdict()}).with_columns(
        slice_by=pl.lit(slice_by),
        slice=pl.lit(name),
        metric=pl.lit(metric),
        n=pl.lit(n, pl.Int64),
        missing=pl.lit(missing, pl.Int64),
    )


def grid(scores: Floats, marked: Iterable[float]) -> Floats:
    # Some services put most scores within a hundredth of 0 or 1, so the ends get finer steps.
    tails = cutoffs(scores, 50)
    tails = tails[(tails < 0.05) | (tails > 0.95)]
    return np.unique([*np.arange(101) / 100, *tails, *marked])


def calibration(rows: pl.DataFrame) -> Iterator[Row]:
    """The hateful share of the labelled texts in each tenth of the score's range."""
    labelled = rows.select("score", "flagged", "label", "weight", "cluster").drop_nulls("label")
    missing = count_missing(labelled)
    scored = labelled.drop_nulls("score")
    bins = np.searchsorted(EDGES[1:-1], scored["score"].to_numpy())
    for position, members in split_by(scored.with_columns(bin=bins), "bin").items():
        hateful = figure(share(members, HATEFUL), missing)
        del hateful["note"]  # a range without texts has no row
        yield {
            "score_from": EDGES[int(position)],
            "score_to": EDGES[int(position) + 1],
            "mean_score": np.average(members["score"], weights=members["weight"]),
            **hateful,
        }
