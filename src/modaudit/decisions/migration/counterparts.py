"""Which of a new moderator's categories stands for an old one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from modaudit.stats.cutoffs import SurvivalFunction

LEAST_KAPPA = 0.4
# A strict threshold can flag a handful of texts, too few to tell categories apart by.
_FEWEST_FLAGGED = 30
_NAMESAKE_LEAD = 0.05  # in kappa


class Counterpart(NamedTuple):
    name: str
    kappa: float


def counterparts(
    name: str, old: pl.Series, threshold: float, new: Mapping[str, pl.Series], weights: pl.Series
) -> list[Counterpart]:
    """The new categories, by how well each picks out the texts that the old one flags.

    Names mean different things to different vendors, so a shared one only breaks a near tie.
    """
    top = old.drop_nulls().top_k(min(_FEWEST_FLAGGED, old.count() // 2) + 1).to_numpy()
    flagged = old > min(threshold, top.min(initial=1.0))
    if flagged.all():
        flagged = old > threshold
    found = [
        Counterpart(name, _best_kappa(flagged, scores, weights)) for name, scores in new.items()
    ]

    def merit(counterpart: Counterpart) -> float:
        is_namesake = _stem(counterpart.name) == _stem(name) and counterpart.kappa >= LEAST_KAPPA
        return counterpart.kappa + _NAMESAKE_LEAD * is_namesake

    return sorted(found, key=merit, reverse=True)


def _stem(category: str) -> str:
    """Without Perspective's version, as in TOXICITY@6."""
    return category.partition("@")[0].casefold()


def _best_kappa(flagged: pl.Series, scores: pl.Series, weights: pl.Series) -> float:
    """Cohen's kappa at the cut of `scores` that agrees best with `flagged`."""
    known = pl.DataFrame({"old": flagged, "new": scores, "weight": weights}).drop_nulls()
    old, new, weight = (column.to_numpy() for column in known)
    if old.all() or not old.any():
        return 0.0
    cuts = np.unique(new)
    before, after = weight[old].sum() / weight.sum(), SurvivalFunction(new, weight).above(cuts)
    both = before * SurvivalFunction(new[old], weight[old]).above(cuts)
    return float(np.max(2 * (both - before * after) / (before + after - 2 * before * after)))
