"""Plain descriptions of the texts on which two audits disagree. It needs no labels."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from modaudit.decisions.changes import AFTER, BEFORE, BOTH_ANSWERED
from modaudit.decisions.rows import Row
from modaudit.sampling.spots import find_spots
from modaudit.sampling.spots.finding import outsized


def flip_spots(rows: pl.DataFrame, seed: int) -> Iterator[Row]:
    """The rows of `flip_spots`. Each way is sought among the texts that could flip that way."""
    rows = rows.filter(BOTH_ANSWERED)
    flipped = rows.select(BEFORE != AFTER).to_series().to_numpy()
    if not flipped.any():
        return
    weight, was_flagged = rows["weight"].to_numpy(), rows["before"].to_numpy()
    weights = np.array([weight * ~was_flagged, weight * was_flagged])
    aside = np.array([outsized(flipped, np.sign(w), rows["cluster"].to_numpy()) for w in weights])
    found = find_spots(rows, [flipped] * 2, weights * ~aside, seed=seed)
    for change, spots, left in zip(("newly_flagged", "newly_passed"), found, aside, strict=True):
        for rank, spot in enumerate(spots, 1):
            yield {
                "change": change,
                "rank": rank,
                "description": spot.description,
                "estimate": spot.rate.estimate,
                "low": spot.rate.low,
                "high": spot.rate.high,
                "reference": spot.rest.estimate,
                "share": spot.share_of_hits.estimate,
                "n": spot.rate.n,
                "p_adjusted": spot.p_adjusted,
                "known_by": spot.known_by,
                "known": spot.known,
                "outsized": int(left.sum()),
            }
