"""How far apart the rates of separate sets of rows are."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from modaudit.stats.estimate import LEVEL, Estimates, Flags, Floats
from modaudit.stats.rates import Rates

_ENOUGH_CLUSTERS = 30


def difference(first: Estimates, second: Estimates) -> Estimates:
    """First minus second, with Newcombe's interval from their own intervals."""
    gap = first.estimate - second.estimate
    down = np.hypot(first.estimate - first.low, second.high - second.estimate)
    up = np.hypot(first.high - first.estimate, second.estimate - second.low)
    return Estimates(gap, gap - down, gap + up)


def fisher(first: Rates, second: Rates) -> Floats:
    """Fisher's exact test on effective counts: twice the smaller tail, for each slice."""
    tables = np.array(
        [rates.size * part for rates in (first, second) for part in (rates.share, 1 - rates.share)]
    )
    p = np.full(len(first.share), np.nan)
    for index in np.flatnonzero(np.isfinite(tables).all(axis=0)):
        a, b, c, d = cells = tables[:, index]
        moves = np.arange(-int(min(a, d) + 1e-6), int(min(b, c) + 1e-6) + 1)
        log = -gammaln(cells[:, None] + np.outer([1, -1, -1, 1], moves) + 1).sum(axis=0)
        mass = np.exp(log - log.max())
        p[index] = min(2 * min(mass[moves >= 0].sum(), mass[moves <= 0].sum()) / mass.sum(), 1)
    return p


def large_enough(clusters: Floats) -> Flags:
    """Leaves out the slices that would have the highest and lowest rates by being so small.

    Where all slices are small, those near the size of the largest stay.
    """
    least = min(_ENOUGH_CLUSTERS, np.nan_to_num(clusters).max(initial=0) / 2)
    return clusters >= least - 1e-9


def widest(rates: Rates, level: float = LEVEL) -> Estimates:
    """The highest rate minus the lowest among the slices that are `large_enough`, as one slice."""
    known = large_enough(rates.clusters)
    return widest_of(
        lambda at: Estimates(*(part[known] for part in rates.interval(at))), int(known.sum()), level
    )


def widest_of(intervals: Callable[[float], Estimates], count: int, level: float) -> Estimates:
    """The same for `count` rates, given their intervals at any level.

    The lower bound allows for having picked the pair. The upper needs no such allowance.
    """
    if count < 2:
        return Estimates(*np.full((3, 1), np.nan))
    plain, strict = intervals(level), intervals(1 - (1 - level) / (count * (count - 1) / 2))
    low = high = 0.0
    for index in range(count):
        one, strict_one = (Estimates(*(p[index : index + 1] for p in e)) for e in (plain, strict))
        low = max(low, difference(strict_one, strict).low.max())
        high = max(high, np.delete(difference(one, plain).high, index).max())
    return Estimates(*np.array([[np.ptp(plain.estimate)], [low], [high]]))


def larger_size(first: Estimates, second: Estimates) -> Estimates:
    """The larger absolute value of two gaps, whose intervals must hold jointly."""
    return Estimates(
        np.maximum(np.abs(first.estimate), np.abs(second.estimate)),
        np.max([first.low, -first.high, second.low, -second.high], axis=0).clip(min=0),
        np.max([-first.low, first.high, -second.low, second.high], axis=0),
    )
