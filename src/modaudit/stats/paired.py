"""The change in a rate between two sets of decisions on the same rows.

Tango's score interval, whose test against zero is McNemar's. Weights and clusters enter
through an effective number of rows.
"""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from modaudit.stats.estimate import Estimate, Flags, Floats, Integers, compact, kish, sums


@dataclass(frozen=True)
class PairedChange:
    before: float
    after: float
    gained: float  # the share of rows that went from no to yes
    lost: float
    n: int
    effective_n: float
    freedom: float  # infinite where every row is its own cluster

    @classmethod
    def of(cls, before: Flags, after: Flags, weights: Floats, clusters: Integers) -> Self:
        """Needs at least one row, and positive weights."""
        shares = weights / weights.sum()
        moves = after.astype(float) - before
        gained, lost = float(shares[moves > 0].sum()), float(shares[moves < 0].sum())
        codes = compact(clusters)
        totals = sums(codes, shares)
        by_row, by_cluster = kish(shares), kish(totals)
        clustered = np.square(sums(codes, shares * (moves - gained + lost))).sum()
        # One imagined cluster that moves as a whole, since a few flips cannot show how far
        # the rows of a cluster move together.
        spread = gained + lost - (gained - lost) ** 2 + 1 / by_cluster
        return cls(
            before=float(weights[before].sum() / weights.sum()),
            after=float(weights[after].sum() / weights.sum()),
            gained=gained,
            lost=lost,
            n=len(moves),
            effective_n=float(min(by_row, spread / (clustered + 1 / by_cluster**2))),
            freedom=np.inf if np.count_nonzero(totals) == len(moves) else max(by_cluster - 1, 1),
        )

    @property
    def estimate(self) -> float:
        return self.gained - self.lost

    @property
    def p(self) -> float:
        """Two-sided, against no change."""
        if self.estimate == 0:
            return 1.0
        statistic = abs(self.estimate) * sqrt(self.effective_n / (self.gained + self.lost))
        return float(2 * stdtr(self.freedom, -statistic))

    def summary(self) -> Estimate:
        return Estimate(self.estimate, self.low(), self.high(), self.n, p=self.p)

    def low(self, tail: float = 0.025) -> float:
        return self._bound(-1.0, tail)

    def high(self, tail: float = 0.025) -> float:
        return self._bound(1.0, tail)

    def rows_to_exclude(self, change: float, tail: float = 0.025) -> int | None:
        """How many rows like these would leave `change` outside the interval."""
        if abs(self.estimate - change) < 1e-9:
            return None
        needed = float(ndtri(tail)) ** 2 * self._variance(change) / (self.estimate - change) ** 2
        return ceil(self.n * needed / self.effective_n)

    def _bound(self, outside: float, tail: float) -> float:
        inside, critical = self.estimate, float(stdtrit(self.freedom, tail)) ** 2
        for _ in range(40):
            middle = (inside + outside) / 2
            if self.effective_n * (self.estimate - middle) ** 2 <= critical * self._variance(
                middle
            ):
                inside = middle
            else:
                outside = middle
        return inside

    def _variance(self, change: float) -> float:
        """One row's, were `change` the truth."""
        linear = (2 - self.estimate) * change - self.gained - self.lost
        constant = self.lost * change * (1 - change)
        likeliest_lost = (sqrt(max(linear**2 + 8 * constant, 0.0)) - linear) / 4
        return 2 * likeliest_lost + change * (1 - change)
