"""Figures from 0 to 1 on different texts, each taken as a share of an effective number of rows.

One form then serves weighted and clustered rates, mean scores, and any figure with an interval.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, xlogy

from modaudit.stats.estimate import Estimates, Floats, Integers, kish, ratio, sums
from modaudit.stats.gaps import difference
from modaudit.stats.rates import exact_interval

_LARGEST = 1e12


class Shares(NamedTuple):
    """A skewed interval takes two sizes: `down` gives its lower bound, and `up` its upper."""

    share: Floats
    down: Floats
    up: Floats

    def interval(self) -> Estimates:
        low, high = exact_interval(self.share, self.down), exact_interval(self.share, self.up)
        return Estimates(self.share, low.low, high.high)

    def mean(self, part: slice) -> "Shares":
        """The plain mean of some independent figures."""
        share, down, up = (values[part] for values in self)
        sizes = (len(share) ** 2 / (1 / size).sum(keepdims=True) for size in (down, up))
        return Shares(share.mean(keepdims=True), *sizes)


def from_interval(figures: Estimates) -> Shares:
    """The sizes at which an exact interval would have these bounds."""
    share, low, high = figures

    def size(too_wide: Callable[[Estimates], np.ndarray]) -> Floats:
        ends = np.zeros_like(share) - 3, np.zeros_like(share) + np.log(_LARGEST)
        return np.exp(bisect(lambda log: too_wide(exact_interval(share, np.exp(log))), *ends))

    down, up = size(lambda own: own.low < low), size(lambda own: own.high > high)
    known = np.where(np.isnan(share + low + high), np.nan, 1)
    # At 0 or 1, one bound is the estimate itself at any size.
    return Shares(
        share, known * np.where(share > 0, down, up), known * np.where(share < 1, up, down)
    )


def bisect(below: Callable[[Floats], np.ndarray], low: Floats, high: Floats) -> Floats:
    """The point in each range up to which `below` holds."""
    for _ in range(36):
        middle = (low + high) / 2
        holds = below(middle)
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return high


def mean_and_size(values: Floats, weights: Floats, clusters: Integers) -> tuple[float, float]:
    """Of values from 0 to 1. Needs a positive total weight."""
    shares = weights / weights.sum()
    mean = float(np.clip(shares @ values, 0, 1))
    count = kish(sums(clusters, shares))
    # One imagined cluster at the far end: scores are skewed, and a few low ones look too alike.
    variance = np.square(sums(clusters, shares * (values - mean))).sum()
    variance += (max(mean, 1 - mean) / count) ** 2
    return mean, max(count, mean * (1 - mean) / variance)


def evidence(lower: Floats, lower_size: Floats, higher: Floats, higher_size: Floats) -> Floats:
    """The z-score for `higher` above `lower`, or 0: the G-test with Yates's correction.

    It stays close to Fisher's exact test far into the tails, where the plain z-test does not.
    """
    total = lower_size + higher_size
    pooled = ratio(lower * lower_size + higher * higher_size, total)
    excess = np.maximum((higher - pooled) * higher_size - 0.5, 0)
    deviance = np.zeros_like(excess)
    for size, moved in ((higher_size, excess), (lower_size, -excess)):
        for expected, sign in ((pooled * size, 1), ((1 - pooled) * size, -1)):
            seen = np.maximum(expected + sign * moved, 0)
            deviance += 2 * xlogy(seen, np.nan_to_num(ratio(seen, expected), nan=1))
    z: Floats = np.sqrt(np.maximum(deviance, 0))
    return z


def two_sided(z: Floats) -> Floats:
    p: Floats = 2 * ndtr(-z)
    return p


def change(before: Shares, after: Shares) -> tuple[Estimates, Floats]:
    """After less before, with Newcombe's interval, and a two-sided p-value."""
    rise = evidence(before.share, before.up, after.share, after.down)
    fall = evidence(after.share, after.up, before.share, before.down)
    return difference(after.interval(), before.interval()), two_sided(np.maximum(rise, fall))
