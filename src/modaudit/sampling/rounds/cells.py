"""Overlapping cells of rows or pairs, each asked about up to a share of its own.

Every row has a uniform place, and is in the sample if that lies below the largest share of any
cell that holds it. So that share is its chance, and a larger sample holds every smaller one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from modaudit.sampling import order
from modaudit.sampling.layout import Layout
from modaudit.seeding import seeded_uniform
from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums

_NEVER = 1e-15  # the share at level 0


class RowSample:
    """One dataset's rows. Experiments share them, so that a text is paid for once."""

    def __init__(self, rows: pl.DataFrame, seed: int) -> None:
        stratum = order.strata(Layout(rows))
        frame = pl.DataFrame(
            {
                "stratum": stratum,
                "draw": order.draws(rows, stratum, seed),
                "start": seeded_uniform(rows["item_id"], seed, "rounds"),
            }
        )
        # Even steps from a random start: each group and label gets its due number of rows.
        place = (pl.col("draw").rank("ordinal") - 1 + pl.col("start").first()) / pl.len()
        self.place: Floats = frame.select(place.over("stratum")).to_series().to_numpy()
        steps = int(2 * np.log2(max(rows.height, 1)))
        self.shares: Floats = np.append(_NEVER, 2 ** (np.arange(-steps, 1) / 2))  # by level
        self.level: Integers = np.zeros(rows.height, dtype=np.int64)


class Moments(NamedTuple):
    """Of some value, an entry a cell."""

    mean: Floats  # 0 without a value
    variance: Floats  # of the mean, with clusters
    around_zero: Floats  # the same, were the true mean zero
    weight: Floats
    squares: Floats  # of the weights
    clusters: Floats  # effective

    @property
    def size(self) -> Floats:
        """The equal rows that would be as precise, clusters aside."""
        return np.nan_to_num(ratio(self.weight**2, self.squares))


class Forecast(NamedTuple):
    """By cell and level, what to expect if the cell were raised to that. Level 0 is the present."""

    inverse: Floats  # the sum of one over each member's chance
    cost: Floats  # new texts
    members: Floats  # by cell only

    @property
    def size(self) -> Floats:
        size: Floats = self.members[:, None] ** 2 / self.inverse
        return size

    @property
    def is_whole(self) -> Flags:
        return self.inverse < self.members[:, None] + 1e-6


class Cells:
    """`members` are positions of rows or, given each pair's `row` and `twin`, of pairs."""

    def __init__(
        self,
        sample: RowSample,
        members: Sequence[Integers],
        pairs: tuple[Integers, Integers] | None = None,
    ) -> None:
        self.members, self._sample, self._pairs = members, sample, pairs
        self.place = sample.place if pairs is None else sample.place[pairs[0]]
        self.level = sample.level if pairs is None else np.zeros(len(self.place), dtype=np.int64)
        self._twin_is_paid = np.zeros(pairs[1].max(initial=0) + 1 if pairs else 0, dtype=bool)
        self._twins_a_pair = len(np.unique(pairs[1])) / len(pairs[1]) if pairs else 0.0
        self._cell = np.repeat(np.arange(len(members)), [len(each) for each in members])
        self._member = np.concatenate(members)

    @property
    def share(self) -> Floats:
        return self._sample.shares[self.level]

    @property
    def taken(self) -> Flags:
        return self.place < self.share

    def chance(self, stratum: Integers) -> Floats:
        """The share, scaled so that those taken stand for exactly the size of their stratum."""
        share = self.share
        partial = share < 1
        scale = ratio(
            sums(stratum, partial * self.taken / share), sums(stratum, partial.astype(float))
        )
        return np.where(partial & (scale[stratum] > 0), np.fmin(share * scale[stratum], 1), share)

    def grow(self, cell: int, level: int, most: float) -> int | None:
        """Raise a cell, and give the number of new texts. None if that would be above `most`."""
        sample, members = self._sample, self.members[cell]
        wanted = members[self.place[members] < sample.shares[level]]
        rows, twins = wanted, wanted[:0]
        if self._pairs:
            rows, twins = (np.unique(side[wanted]) for side in self._pairs)
        cost = np.count_nonzero(sample.place[rows] >= sample.shares[sample.level[rows]])
        cost += np.count_nonzero(~self._twin_is_paid[twins])
        if cost > most:
            return None
        self.level[members] = np.maximum(self.level[members], level)
        if self._pairs:
            rows = self._pairs[0][members]
            sample.level[rows] = np.maximum(sample.level[rows], level)
            self._twin_is_paid[twins] = True
        return int(cost)

    def forecast(self) -> Forecast:
        shares, counts = self._sample.shares, self._by_level(self.level)
        raised = np.maximum.outer(shares, shares)
        added = raised - shares[:, None]
        cost = counts @ added
        if self._pairs:
            cost *= self._twins_a_pair
            cost += self._by_level(self._sample.level[self._pairs[0]]) @ added
        return Forecast(counts @ (1 / raised), cost, counts.sum(axis=1))

    def moments(self, values: Floats, weight: Floats, cluster: Integers) -> Moments:
        """Members without a value or a weight are left out."""
        used = (np.isfinite(values) & (weight > 0))[self._member]
        cell, member, count = self._cell[used], self._member[used], len(self.members)
        clusters, weights = cluster.max(initial=0) + 1, weight[member]
        keys, part = np.unique(cell * clusters + cluster[member], return_inverse=True)
        of, mass = keys // clusters, sums(part, weights, len(keys))
        total, whole = sums(part, weights * values[member], len(keys)), sums(of, mass, count)
        mean = np.nan_to_num(ratio(sums(of, total, count), whole))
        variance, around_zero = (
            np.nan_to_num(ratio(sums(of, each**2, count), whole**2))
            for each in (total - mean[of] * mass, total)
        )
        effective = np.nan_to_num(ratio(whole**2, sums(of, mass**2, count)))
        return Moments(mean, variance, around_zero, whole, sums(cell, weights**2, count), effective)

    def _by_level(self, level: Integers) -> Floats:
        shape = len(self.members), len(self._sample.shares)
        counts = np.bincount(self._cell * shape[1] + level[self._member], minlength=np.prod(shape))
        return counts.reshape(shape).astype(np.float64)
