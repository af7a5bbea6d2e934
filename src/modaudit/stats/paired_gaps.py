"""The difference between two moderators' widest gaps between groups, on the same rows.

A widest gap is a maximum, which no normal error describes. But one moderator's is wider just if
some pair of its groups is further apart than every pair of the other's. "Some" takes Bonferroni's
allowance; "every" takes none (an intersection-union test).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

from modaudit.stats.estimate import LEVEL, Estimate, Flags, Floats, Integers, compact, kish, sums
from modaudit.stats.gaps import large_enough


class GroupRates(NamedTuple):
    rate: Floats
    influence: sparse.csr_array  # by group, then by cluster

    @property
    def gap(self) -> float:
        return float(np.ptp(self.rate))


class Groups:
    """Those that are `large_enough`. Each is given as the positions of one or more rows."""

    def __init__(self, groups: Sequence[Integers], weight: Floats, cluster: Integers) -> None:
        sizes = np.array([kish(sums(compact(cluster[rows]), weight[rows])) for rows in groups])
        kept = large_enough(sizes)
        self._groups = [rows for rows, keep in zip(groups, kept, strict=True) if keep]
        self._sizes: Floats = sizes[kept]
        self._weight, self._cluster = weight, cluster
        counted = np.zeros(len(weight), dtype=bool)
        for rows in self._groups:
            counted[rows] = True
        self._rows = int(counted.sum())

    def __len__(self) -> int:
        return len(self._groups)

    def rates(self, hits: Flags) -> GroupRates:
        rows = np.concatenate(self._groups)
        group = np.repeat(np.arange(len(self)), [len(each) for each in self._groups])
        share = self._weight[rows] / sums(group, self._weight[rows])[group]
        rate = sums(group, share * hits[rows]).clip(0, 1)
        unbiased = np.sqrt(self._sizes / np.maximum(self._sizes - 1, 1))
        values = share * (hits[rows] - rate[group]) * unbiased[group]
        return GroupRates(rate, sparse.csr_array((values, (group, self._cluster[rows]))))

    def difference(self, first: GroupRates, second: GroupRates) -> Estimate:
        """The first's widest gap less the second's. Needs two groups."""
        gap, n = first.gap - second.gap, self._rows
        (low, wider), (high, narrower) = self._wider(first, second), self._wider(second, first)
        return Estimate(gap, max(low, -1), min(-high, 1), n, p=min(2 * min(wider, narrower), 1))

    def _wider(self, first: GroupRates, second: GroupRates) -> tuple[float, float]:
        """By how much the first's gap is wider at least, and the one-sided p-value."""
        # Among equal rates, the most precise: the order of the groups must not matter.
        ends = [np.lexsort((self._sizes, side * first.rate.round(12)))[-1] for side in (1, -1)]
        own = first.influence[[ends[0]]] - first.influence[[ends[1]]]
        with_own = (second.influence @ own.T).toarray()
        moments = (second.influence @ second.influence.T).toarray()
        # One imagined cluster a rate, so that a rate of 0 or 1 does not look certain.
        unseen = 1 / self._sizes**2
        alone = (np.diag(moments) + unseen)[:, None]
        variance = alone + alone.T - 2 * (moments + with_own - with_own.T)
        error = np.sqrt(variance + own.multiply(own).sum() + unseen[ends].sum())
        lead = first.gap - (second.rate[:, None] - second.rate)
        pairs, freedom = len(self) * (len(self) - 1), max(self._sizes.min() - 1, 1)
        bound = lead + stdtrit(freedom, (1 - LEVEL) / 2 / pairs) * error
        return float(bound.min()), float(pairs * stdtr(freedom, -(lead / error).min()))
