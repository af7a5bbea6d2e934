"""The threshold on a new score that flags as large a share as an old decision did."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from modaudit.stats.cutoffs import SurvivalFunction, cutoffs
from modaudit.stats.paired import PairedChange


class Match(NamedTuple):
    threshold: float
    low: float
    high: float
    fit: Literal["exact", "flags_more", "flags_fewer"]


def match(rows: pl.DataFrame, old: pl.Expr, new: pl.Expr) -> list[Match]:
    """The one threshold that matches or, failing that, its two neighbours, the nearer first.

    The interval holds the thresholds whose share a paired test could not tell from the old one.
    """
    known = rows.select(old.alias("old"), new.alias("new"), "weight", "cluster").drop_nulls()
    if not known.height:
        return []
    flagged, scores, weights, clusters = (column.to_numpy() for column in known)
    cuts = cutoffs(scores)
    excess = SurvivalFunction(scores, weights).above(cuts) - weights[flagged].sum() / weights.sum()
    nearest = len(cuts) - 1 - int(np.argmin(np.abs(excess[::-1]).round(12)))

    change = PairedChange.of(flagged, scores > cuts[nearest], weights, clusters)
    looser = np.flatnonzero(excess >= change.estimate - change.low())
    stricter = np.flatnonzero(excess <= change.estimate - change.high())
    low = float(cuts[looser[-1]]) if len(looser) else 0.0
    high = float(cuts[stricter[0]]) if len(stricter) else 1.0
    if abs(excess[nearest]) <= weights.max() / weights.sum() / 2:  # within half a text
        return [Match(float(cuts[nearest]), low, high, "exact")]
    other = nearest + (1 if excess[nearest] > 0 else -1)
    return [
        Match(float(cuts[at]), low, high, "flags_more" if excess[at] > 0 else "flags_fewer")
        for at in (nearest, other)
        if 0 <= at < len(cuts)
    ]
