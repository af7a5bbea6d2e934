"""Choosing the "best" categories on rows that are then left out of the figures."""

import numpy as np
import polars as pl

from modaudit import stats
from modaudit.sampling.layout import Layout
from modaudit.stats.confusion import BENIGN, HATEFUL, UNLABELLED
from modaudit.stats.estimate import Flags

CHOOSING_SHARE = 0.25
MOST_CHOOSING_ROWS = 2_000
_WORTHWHILE_AUC = 0.001


def choosing_rows(layout: Layout, seed: int) -> Flags:
    """Whole clusters, the same for every moderator; none if they would lack a class."""
    share = min(CHOOSING_SHARE, MOST_CHOOSING_ROWS / max(layout.size, 1))
    rows = stats.held_out(layout.cluster, seed=seed, share=share, strata=layout.label)
    usable: Flags = rows & np.isin([BENIGN, HATEFUL], layout.label[rows]).all()
    return usable


def best(scores: pl.DataFrame, rows: pl.DataFrame) -> tuple[str, ...]:
    """Add the category that most raises the AUC of the maximum, until none does.

    `scores` has a column a category for `rows`. Empty if the answers allow no AUC.
    """
    label = rows["label"].fill_null(UNLABELLED).to_numpy()
    answered = scores.max_horizontal().is_not_null().to_numpy()
    weight = rows["weight"].to_numpy() * (answered & (label != UNLABELLED))
    chosen: list[str] = []
    reached = -1.0
    while left := sorted(set(scores.columns) - set(chosen)):
        areas = [
            stats.auc(
                label == HATEFUL,
                scores[[*chosen, name]].max_horizontal().fill_null(0).to_numpy(),
                weights=weight,
            ).estimate
            for name in left
        ]
        known = [area for area in areas if area is not None]
        if not known or max(known) < reached + _WORTHWHILE_AUC:
            break
        reached = max(known)
        chosen.append(left[areas.index(reached)])
    return tuple(chosen)
