"""Agreement between coders beyond chance, for nominal codes.

Both statistics are (observed - chance) / (1 - chance). The interval is the exact one of the
observed agreement, put through that formula. The usual large-sample and bootstrap intervals
shrink to a point when a few items all agree; this one does not.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Estimate, Integers, design
from modaudit.stats.rates import rate

_NO_ITEMS = "no item has two codes"


class Agreement(NamedTuple):
    observed: Estimate
    corrected: Estimate


def cohen_kappa(units: Sequence[Sequence[str]], *, clusters: ArrayLike | None = None) -> Agreement:
    """Each unit is one item's two codes, always in the same order of coders."""
    if not units:
        return Agreement(Estimate.blank(_NO_ITEMS), Estimate.blank(_NO_ITEMS))
    first, second = np.array(units).T
    chance = sum(np.mean(first == code) * np.mean(second == code) for code in np.unique(first))
    return _beyond(float(chance), units, clusters)


def krippendorff_alpha(
    units: Sequence[Sequence[str]], *, clusters: ArrayLike | None = None
) -> Agreement:
    """Each unit is the two or more codes that one item got, from any of the coders."""
    if not units:
        return Agreement(Estimate.blank(_NO_ITEMS), Estimate.blank(_NO_ITEMS))
    _, counts = np.unique([code for unit in units for code in unit], return_counts=True)
    chance = counts @ (counts - 1) / (counts.sum() * (counts.sum() - 1))
    return _beyond(float(chance), units, clusters)


def alpha_of_votes(yes: Integers, no: Integers) -> Agreement:
    """Krippendorff's alpha from each item's two counts, however many coders there are."""
    total = yes + no
    yes, no, total = (counts[total > 1].astype(float) for counts in (yes, no, total))
    if not len(total):
        return Agreement(Estimate.blank(_NO_ITEMS), Estimate.blank(_NO_ITEMS))
    chance = 1 - 2 * yes.sum() * no.sum() / (total.sum() * (total.sum() - 1))
    differing = 2 * yes * no / (total - 1)
    # An item's agreeing and differing pairs are two rows of one cluster.
    weights = np.append(total - differing, differing)
    agrees, item = np.repeat([True, False], len(total)), np.tile(np.arange(len(total)), 2)
    used = weights > 0
    share = rate(agrees[used], weights=weights[used], clusters=item[used])
    return _corrected(share, float(chance), len(total))


def _beyond(chance: float, units: Sequence[Sequence[str]], clusters: ArrayLike | None) -> Agreement:
    _, cluster_of = design(len(units), None, clusters)
    pairs = [
        (one == other, 1 / (len(unit) - 1), cluster)
        for unit, cluster in zip(units, cluster_of, strict=True)
        for one, other in combinations(unit, 2)
    ]
    agrees, weights, pair_clusters = zip(*pairs, strict=True)
    return _corrected(rate(agrees, weights=weights, clusters=pair_clusters), chance, len(units))


def _corrected(share: Estimate, chance: float, n: int) -> Agreement:
    observed = Estimate(share.estimate, share.low, share.high, n)
    if chance >= 1:
        reason = "every item has the same code, so chance alone would agree"
        return Agreement(observed, Estimate.blank(reason, n))
    estimate, low, high = (
        None if part is None else max(-1.0, (part - chance) / (1 - chance))
        for part in (share.estimate, share.low, share.high)
    )
    return Agreement(observed, Estimate(estimate, low, high, n))
