"""New intervals from 95% intervals at hand, without going back to the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, exp, hypot, inf, log

import numpy as np
from scipy.special import stdtrit

from modaudit.stats.confusion import f1, f1_weighted
from modaudit.stats.estimate import Estimate
from modaudit.stats.rates import exact_interval

_TAIL = 0.025
_LOG_SIZES = (-10.0, 25.0)


@dataclass(frozen=True)
class Interval:
    """A 95% interval from `n` rows, taken as one of Student's with unequal arms.

    Its degrees of freedom come from `clusters`, the independent texts among the rows.
    """

    estimate: float
    lower: float
    upper: float
    n: int
    clusters: float | None = None  # None: every row is one

    def low(self, tail: float = _TAIL) -> float:
        return self._stretched(self.lower, tail)

    def high(self, tail: float = _TAIL) -> float:
        return self._stretched(self.upper, tail)

    def rows_to_exclude(self, value: float, tail: float = _TAIL) -> int | None:
        """How many rows like these would leave `value` outside the interval."""
        if abs(value - self.estimate) < 1e-9:
            return None
        bound = self.upper if value > self.estimate else self.lower
        return ceil(self.n * self._growth(bound, value, tail))

    def _stretched(self, bound: float, tail: float) -> float:
        return self.estimate + (bound - self.estimate) * _stretch(self.clusters or self.n, tail)

    def _growth(self, bound: float, value: float, tail: float) -> float:
        return ((self._stretched(bound, tail) - self.estimate) / (value - self.estimate)) ** 2


class ShareInterval(Interval):
    """Of a figure from 0 to 1: taken as the exact interval of as many rows as give its bounds."""

    def rows_to_exclude(self, value: float, tail: float = _TAIL) -> int | None:
        return super().rows_to_exclude(value, tail) if 0 < value < 1 else None

    def _stretched(self, bound: float, tail: float) -> float:
        if tail == _TAIL or bound == self.estimate or not 0 < bound < 1:
            return bound
        # Korn and Graubard's allowance for few clusters grows towards the tail.
        shrink = (_stretch(self.n, tail) / _stretch(self.clusters or self.n, tail)) ** 2
        return self._exact(self._size(bound, _TAIL) * shrink, tail, bound > self.estimate)

    def _growth(self, bound: float, value: float, tail: float) -> float:
        return self._size(value, tail) / self._size(bound, _TAIL)

    def _exact(self, size: float, tail: float, upper: bool) -> float:
        interval = exact_interval(self.estimate, size, 1 - 2 * tail)
        return float(interval.high if upper else interval.low)

    def _size(self, bound: float, tail: float) -> float:
        from scipy.optimize import brentq  # slow to import

        def excess(log_size: float) -> float:
            reached = self._exact(exp(log_size), tail, bound > self.estimate)
            return abs(reached - self.estimate) - abs(bound - self.estimate)

        least, most = _LOG_SIZES
        if excess(least) <= 0:
            return exp(least)
        return exp(most if excess(most) >= 0 else brentq(excess, least, most))


def _stretch(count: float, tail: float) -> float:
    freedom = max(count - 1, 1)
    return float(stdtrit(freedom, tail) / stdtrit(freedom, _TAIL))


def complement(rate: Estimate) -> Estimate:
    if rate.estimate is None or rate.low is None or rate.high is None:
        return rate
    return Estimate(1 - rate.estimate, 1 - rate.high, 1 - rate.low, rate.n)


def blend(parts: Sequence[Estimate], shares: Sequence[float]) -> Estimate:
    """A weighted sum of independent estimates (Zou and Donner's MOVER interval)."""
    centre, down, up = 0.0, 0.0, 0.0
    for part, share in zip(parts, shares, strict=True):
        if part.estimate is None or part.low is None or part.high is None:
            return part
        centre += share * part.estimate
        down = hypot(down, share * (part.estimate - part.low))
        up = hypot(up, share * (part.high - part.estimate))
    return Estimate(centre, centre - down, centre + up, sum(part.n for part in parts))


def accuracy_at(prevalence: float, tpr: Estimate, fpr: Estimate) -> Estimate:
    return blend([complement(fpr), tpr], [1 - prevalence, prevalence])


def f1_at(prevalence: float, tpr: Estimate, fpr: Estimate, *, weighted: bool = False) -> Estimate:
    """F1 or weighted F1, were `prevalence` of all texts hateful. The interval is MOVER's."""
    if tpr.estimate is None or tpr.low is None or tpr.high is None:
        return tpr
    if fpr.estimate is None or fpr.low is None or fpr.high is None:
        return fpr
    caught = np.array([tpr.estimate, tpr.low, tpr.estimate, tpr.high, tpr.estimate])
    wrong = np.array([fpr.estimate, fpr.estimate, fpr.high, fpr.estimate, fpr.low])
    values = (f1_weighted if weighted else f1)(caught, wrong, prevalence)
    centre, (down, up) = float(values[0]), np.hypot(*(values[1:] - values[0]).reshape(2, 2).T)
    return Estimate(centre, max(centre - down, 0), min(centre + up, 1), tpr.n + fpr.n)


def precision_at(prevalence: float, tpr: Estimate, fpr: Estimate) -> Estimate:
    """The share of flagged texts that are hateful, were `prevalence` of all texts hateful."""
    if tpr.estimate is None or tpr.low is None or tpr.high is None:
        return tpr
    if fpr.estimate is None or fpr.low is None or fpr.high is None:
        return fpr
    if tpr.estimate == fpr.estimate == 0:
        return Estimate.blank("Nothing is flagged.", tpr.n + fpr.n)

    def precision(caught: float, wrong: float, stretch: float = 0.0) -> float:
        right = prevalence * caught * exp(stretch)
        return right / (right + (1 - prevalence) * wrong)

    def arm(longer: float, shorter: float) -> float:
        return log(longer / shorter) if shorter else inf

    point = tpr.estimate, fpr.estimate
    down = hypot(arm(tpr.estimate, tpr.low), arm(fpr.high, fpr.estimate))
    up = hypot(arm(tpr.high, tpr.estimate), arm(fpr.estimate, fpr.low))
    # A rate of zero has no logarithm; the two far bounds together then give a safe one.
    low = precision(*point, -down) if down < inf else precision(tpr.low, fpr.high)
    high = precision(*point, min(up, 500)) if up < inf else precision(tpr.high, fpr.low)
    return Estimate(precision(*point), low, high, tpr.n + fpr.n)
