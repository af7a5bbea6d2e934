"""Changes in figures that are made of weighted means, and in how far a figure is from zero."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtr

from modaudit.stats.bounds import Interval
from modaudit.stats.estimate import LEVEL, Flags, Floats, Integers, kish, sums, t_quantile


class Mean(NamedTuple):
    """Means over the same clusters can be added and subtracted, whatever rows they share."""

    value: float
    influence: Floats  # what each cluster adds to its error
    clusters: float  # effective, of the smallest mean in it

    @classmethod
    def of(cls, values: Floats | Flags, weights: Floats, clusters: Integers) -> Self:
        share = weights / weights.sum()
        value, count = float(share @ values), kish(sums(clusters, share))
        unbiased = (count / max(count - 1, 1)) ** 0.5
        return cls(value, sums(clusters, share * (values - value)) * unbiased, count)

    def plus(self, other: "Mean", sign: int = 1) -> "Mean":
        return Mean(
            self.value + sign * other.value,
            self.influence + sign * other.influence,
            min(self.clusters, other.clusters),
        )

    def tested(self, n: int) -> tuple[Interval, float]:
        """The t interval and p-value, for means of 0 and 1.

        Two imagined clusters, one that moves each way, keep a few flips from looking certain.
        """
        error = float(np.sqrt(self.influence @ self.influence + 2 / self.clusters**2))
        freedom = max(self.clusters - 1, 1)
        margin = float(t_quantile(freedom, LEVEL)) * error
        interval = Interval(self.value, self.value - margin, self.value + margin, n, self.clusters)
        return interval, float(2 * stdtr(freedom, -abs(self.value) / error))


def independent(first: Interval, second: Interval, sign: int) -> tuple[Interval, float]:
    """The sum or difference of independent figures (MOVER), and its p-value against zero."""
    own, other = (
        (each.estimate - each.lower, each.upper - each.estimate) for each in (first, second)
    )
    down, up = np.hypot(own, other[::sign]).tolist()
    value = first.estimate + sign * second.estimate
    clusters = min(each.clusters or each.n for each in (first, second))
    freedom = max(clusters - 1, 1)
    error = max(down if value > 0 else up, 1e-12) / float(t_quantile(freedom, LEVEL))
    interval = Interval(value, value - down, value + up, first.n + second.n, clusters)
    return interval, float(2 * stdtr(freedom, -abs(value) / error))


@dataclass(frozen=True)
class SizeChange:
    """|after| - |before|, from the intervals of after - before and of after + before.

    The size grows just if those two have one sign, and by the smaller of them. So the bounds hold
    near zero too, where the change in an absolute value has no normal error.
    """

    difference: Interval
    total: Interval

    @property
    def estimate(self) -> float:
        difference, total = self.difference.estimate, self.total.estimate
        return (abs(total + difference) - abs(total - difference)) / 2

    @property
    def n(self) -> int:
        return self.difference.n

    def low(self, tail: float = 0.025) -> float:
        parts = self.difference, self.total
        return max(min(p.low(tail) for p in parts), min(-p.high(tail) for p in parts))

    def high(self, tail: float = 0.025) -> float:
        one, other = self.difference, self.total
        return min(max(one.high(tail), -other.low(tail)), max(-one.low(tail), other.high(tail)))

    def rows_to_exclude(self, value: float, tail: float = 0.025) -> int | None:
        return Interval(
            self.estimate, self.low(), self.high(), self.n, self.difference.clusters
        ).rows_to_exclude(value, tail)
