"""The change in an error rate between two sets of decisions on the texts of one label sample."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from modaudit.stats.estimate import Estimate, Flags, Floats, Integers, ratio
from modaudit.stats.survey.figures import FARTHEST_Z, Decided
from modaudit.stats.survey.reasons import counted
from modaudit.stats.survey.sample import LabelSample
from modaudit.stats.survey.shares import Cells

_NEWLY_FLAGGED = np.array([0, 1, -1, 0])  # for the cells: neither, the later, the earlier, both


@dataclass(frozen=True)
class SampledChange:
    """Which texts changed sides is known. The labels tell how many of those are hateful."""

    before: float
    after: float
    n: int
    cells: Cells
    metric: str  # "fpr" or "fnr"
    complete: bool

    @classmethod
    def of(
        cls, sample: LabelSample, rows: Integers, before: Flags, after: Flags, metric: str
    ) -> Self | None:
        """None where the labels do not give the rate on both sides."""
        sides = (sample.split(rows, flagged.astype(np.int64), 1) for flagged in (before, after))
        decided = Decided.joined([Decided(*cells, sample.complete) for cells in sides])
        if not (rates := decided.figure(metric)).supported.all():
            return None
        cells, n = sample.cells(rows, 2 * before + after, 4), int(counted(metric, decided)[0])
        return cls(
            float(rates.estimate[0]), float(rates.estimate[1]), n, cells, metric, sample.complete
        )

    @property
    def estimate(self) -> float:
        return self.after - self.before

    @property
    def p(self) -> float:
        """Two-sided, against no change. As in McNemar's test, a few flips are not enough."""
        from scipy.optimize import brentq  # slow to import

        side = -1 if self.estimate > 0 else 1

        def beyond_zero(z: float) -> float:
            return side * self._bound(z, side)

        if beyond_zero(0) >= 0:
            return 1.0
        z = FARTHEST_Z if beyond_zero(FARTHEST_Z) < 0 else brentq(beyond_zero, 0, FARTHEST_Z)
        hateful = self.cells.hateful_at(self.cells.share.estimate)
        among = hateful if self.metric == "fnr" else self.cells.total - hateful
        flips = np.nan_to_num(ratio(among, self.cells.total) * self.cells.squares)[1:3].sum()
        by_chance = np.nan_to_num(ratio(abs(self.estimate) * among.sum(), flips**0.5))
        return float(2 * ndtr(-min(z, by_chance)))

    def summary(self) -> Estimate:
        return Estimate(self.estimate, self.low(), self.high(), self.n, p=self.p)

    def low(self, tail: float = 0.025) -> float:
        return self._bound(-ndtri(tail), -1)

    def high(self, tail: float = 0.025) -> float:
        return self._bound(-ndtri(tail), 1)

    def rows_to_exclude(self, change: float, tail: float = 0.025) -> int | None:
        if abs(self.estimate - change) < 1e-9:
            return None
        bound = self.high(tail) if change > self.estimate else self.low(tail)
        return ceil(self.n * ((bound - self.estimate) / (change - self.estimate)) ** 2)

    def _bound(self, z: float, side: int) -> float:
        """Each cell's own bound moves the change, and the moves add up in squares (MOVER)."""
        cells, one = self.cells, np.eye(4)
        hateful = cells.hateful_at(cells.share.estimate)
        benign = cells.total - hateful
        centre = self._change(hateful, benign)
        shifts = [one * (cells.hateful_bound(z, upper=up) - hateful) for up in (False, True)]
        moves = [[self._change(hateful + shift, benign - shift) for shift in shifts]]
        if not self.complete:  # then the cells' sizes are estimates too
            reach = z * np.sqrt(cells.squares) + z**2 / 2 * cells.heaviest.max()
            share = np.nan_to_num(ratio(hateful, cells.total), nan=float(self.metric == "fnr"))
            grown = [one * np.maximum(sign * reach, -cells.total) for sign in (-1, 1)]
            moves.append(
                [self._change(hateful + g * share, benign + g * (1 - share)) for g in grown]
            )
        arms = np.fmax.reduce(side * (np.array(moves) - centre), axis=1, initial=0)
        # The four cells give a slightly other estimate than each side's own two.
        start = max(side * float(np.nan_to_num(centre)), side * self.estimate)
        return side * min(start + float(np.linalg.norm(arms)), 1)

    def _change(self, hateful: Floats, benign: Floats) -> Floats:
        among = hateful if self.metric == "fnr" else benign
        return ratio(among @ _NEWLY_FLAGGED, among.sum(axis=-1)) * (
            -1 if self.metric == "fnr" else 1
        )
