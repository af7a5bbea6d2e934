"""The share of scores above a threshold, for many thresholds at once."""

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Estimates, Floats, Integers, sums
from modaudit.stats.rates import Tally


class SurvivalFunction:
    """The weighted share of the scores above a threshold. Needs at least one score."""

    def __init__(self, scores: Floats, weights: Floats) -> None:
        order = np.argsort(scores)
        self.scores = scores[order]
        above = np.append(np.cumsum(weights[order][::-1])[::-1], 0.0)
        self._above: Floats = above / above[0]

    def above(self, thresholds: ArrayLike) -> Floats:
        shares: Floats = self._above[np.searchsorted(self.scores, thresholds, side="right")]
        return shares


def cutoffs(scores: Floats, most: int | None = None) -> Floats:
    """One threshold from 0 to 1 for each way to cut the scores, each as short as it can be.

    With `most`, about that many, evenly spread over the distinct scores.
    """
    steps = np.unique(np.append(scores, 0.0))
    if most is not None and len(steps) > most:
        steps = steps[np.linspace(0, len(steps) - 1, most).round().astype(int)]
    return _shortest_between(steps, np.append(steps[1:], np.nextafter(max(steps[-1], 1.0), 2)))


def _shortest_between(start: Floats, stop: Floats) -> Floats:
    """The decimal with the fewest digits from `start` up to, and not including, `stop`."""
    chosen, open_ = start.copy(), np.arange(len(start))
    for digits in range(1, 16):
        first, last = start[open_], stop[open_]
        # Rounding a midpoint that lies halfway can land on `stop`, so try the one below too.
        ticks = np.round((first + last) / 2 * 10**digits)
        value = np.where(ticks / 10**digits < last, ticks, ticks - 1) / 10**digits
        fits = (first <= value) & (value < last)
        chosen[open_[fits]] = value[fits]
        open_ = open_[~fits]
    return chosen


def rates_above(
    scores: Floats, weights: Floats, clusters: Integers, thresholds: Floats
) -> Estimates:
    """What `rate(scores > t)` gives at each of the ascending thresholds, in one pass."""
    count = len(thresholds)
    passed = np.searchsorted(thresholds, scores)  # how many thresholds a row is above
    order = np.argsort(clusters * (count + 1) + (count - passed))
    passed, weight = passed[order], weights[order]
    first = np.diff(clusters[order], prepend=-1) != 0
    cluster = np.cumsum(first) - 1
    earlier = np.cumsum(weight) - weight
    earlier -= earlier[first][cluster]  # the weight of a row's cluster that is flagged before it
    totals = sums(cluster, weight)

    def split(values: Floats) -> Floats:
        """Totals over the rows at or below, and above, each threshold."""
        by_step = sums(passed, values, count + 1)
        return np.stack([np.cumsum(by_step)[:-1], np.cumsum(by_step[::-1])[::-1][1:]], axis=1)

    both_above = split(weight * (2 * earlier + weight))[:, 1]
    mixed = split(weight * totals[cluster])[:, 1] - both_above
    neither = totals @ totals - 2 * mixed - both_above
    moments = np.stack([neither, mixed, mixed, both_above], axis=1).reshape(count, 2, 2)
    tally = Tally(
        split(np.sign(weight)), split(weight), split(weight**2), moments, np.zeros_like(moments)
    )
    return tally.rate([1], [0]).interval()
