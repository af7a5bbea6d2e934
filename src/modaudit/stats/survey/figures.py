"""Figures of the confusion matrix, from the hateful shares of the flagged and the passed texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from modaudit.stats import confusion, gaps
from modaudit.stats.estimate import LEVEL, Estimates, Flags, Floats, ratio
from modaudit.stats.rates import exact_interval
from modaudit.stats.survey.shares import Cells, flagged_share

_ANGLES = np.linspace(0, np.pi / 2, 9)[:, None]
_MOST_UNREACHED = 0.05  # of a cell. The bounds allow for less than that
FARTHEST_Z = 7.0


class Matrix(NamedTuple):
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def total(self) -> Floats:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def tpr(self) -> Floats:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def fpr(self) -> Floats:
        return ratio(self.fp, self.fp + self.tn)

    @property
    def prevalence(self) -> Floats:
        return ratio(self.tp + self.fn, self.total)


class Formula(NamedTuple):
    value: Callable[[Matrix], Floats]
    # Whether it rises (1), falls (-1) or stays (0) with more hate among the flagged texts, and
    # among the passed ones.
    flagged: int
    passed: int
    is_count: bool = False  # or else a share


FORMULAS = {
    "accuracy": Formula(lambda m: ratio(m.tp + m.tn, m.total), 1, -1),
    "precision": Formula(lambda m: ratio(m.tp, m.tp + m.fp), 1, 0),
    "tpr": Formula(lambda m: m.tpr, 1, -1),
    "fpr": Formula(lambda m: m.fpr, -1, 1),
    "fnr": Formula(lambda m: 1 - m.tpr, -1, 1),
    "f1": Formula(lambda m: ratio(2 * m.tp, 2 * m.tp + m.fp + m.fn), 1, -1),
    "f1_weighted": Formula(lambda m: confusion.f1_weighted(m.tpr, m.fpr, m.prevalence), 1, -1),
    "prevalence": Formula(lambda m: m.prevalence, 1, 1),
    "prevalence_passed": Formula(lambda m: ratio(m.fn, m.fn + m.tn), 0, 1),
    "flag_rate": Formula(lambda m: ratio(m.tp + m.fp, m.total), 0, 0),
    "balanced_error": Formula(lambda m: (m.fpr + 1 - m.tpr) / 2, -1, 1),
    "hateful_passed": Formula(lambda m: m.fn, 0, 1, is_count=True),
    "benign_flagged": Formula(lambda m: m.fp, -1, 0, is_count=True),
    "hateful_flagged": Formula(lambda m: m.tp, 1, 0, is_count=True),
}


@dataclass(frozen=True)
class Decided:
    """The two cells of one or more slices, or of one slice at many thresholds."""

    flagged: Cells
    passed: Cells
    complete: bool = True  # whether the cells' totals are the population's own

    @classmethod
    def joined(cls, parts: Sequence["Decided"]) -> "Decided":
        cells = (_joined([getattr(part, side) for part in parts]) for side in ("flagged", "passed"))
        return cls(next(cells), next(cells), parts[0].complete)

    @property
    def labels(self) -> Floats:
        return self.flagged.labels + self.passed.labels

    def figure(self, metric: str) -> "Figure":
        return Figure(self, FORMULAS[metric])

    def matrix(self, flagged: Floats, passed: Floats) -> Matrix:
        """Given the hateful weight in each cell."""
        return Matrix(flagged, self.flagged.total - flagged, passed, self.passed.total - passed)


def is_unreached(cells: Cells) -> Flags:
    return cells.unreached > _MOST_UNREACHED * cells.total


def is_unsampled(cells: Cells) -> Flags:
    return (cells.unlabelled > 0) & ~cells.share.known


@dataclass(frozen=True)
class Figure:
    """Where a cell has no label, the estimate takes it as benign and the bounds allow anything."""

    decided: Decided
    formula: Formula

    @property
    def needs(self) -> dict[str, Cells]:
        sides = ("flagged", "passed")
        return {side: getattr(self.decided, side) for side in sides if getattr(self.formula, side)}

    @property
    def supported(self) -> Flags:
        """Whether each cell that the figure needs has labels that can stand for it."""
        lacking = [is_unsampled(cells) | is_unreached(cells) for cells in self.needs.values()]
        found: Flags = np.isfinite(self.estimate) & ~np.any(lacking, axis=0)
        return found

    @property
    def estimate(self) -> Floats:
        return self.formula.value(self._matrix)

    def interval(self, level: float = LEVEL) -> Estimates:
        return self.at(ndtri((1 + level) / 2))

    def at(self, z: ArrayLike) -> Estimates:
        """The extremes over all pairs of shares that together are `z` standard errors away."""
        estimate, bounds = self.estimate, []
        flagged, passed = self.decided.flagged, self.decided.passed
        for side in (-1, 1):
            first = flagged.hateful_bound(
                z * np.cos(_ANGLES), upper=side * self.formula.flagged > 0
            )
            second = passed.hateful_bound(z * np.sin(_ANGLES), upper=side * self.formula.passed > 0)
            values = self.formula.value(self.decided.matrix(first, second))
            bounds.append(np.fmax.reduce(side * (values - estimate), initial=0))
        down, up = np.hypot(bounds, self._from_totals(z))
        most = flagged.total + passed.total if self.formula.is_count else 1
        high = np.minimum(estimate + up, most)
        return Estimates(estimate, np.maximum(estimate - down, 0), high)

    @property
    def _matrix(self) -> Matrix:
        cells = self.decided.flagged, self.decided.passed
        return self.decided.matrix(*(each.hateful_at(each.share.estimate) for each in cells))

    def _from_totals(self, z: ArrayLike) -> Floats:
        """How far down and up the figure goes with the share of the texts that are flagged."""
        if self.decided.complete:
            return np.zeros((2, 1))
        share, found = flagged_share(self.decided.flagged, self.decided.passed), self._matrix
        moves = []
        for upper in (False, True):
            bound = share.bound(z, upper=upper)
            # An empty cell may turn out to be all of either label.
            for hateful in (0, 1):
                cells = []
                for part, (hate, rest) in ((bound, found[:2]), (1 - bound, found[2:])):
                    own = np.nan_to_num(ratio(hate, hate + rest), nan=hateful)
                    cells += [part * found.total * own, part * found.total * (1 - own)]
                moves.append(self.formula.value(Matrix(*cells)) - self.estimate)
        return np.array([np.fmax.reduce(side * np.array(moves), initial=0) for side in (-1, 1)])


def difference_p(first: Figure, second: Figure, sizes: Floats) -> Floats:
    """Two-sided: the level at which the interval of first minus second just leaves out zero.

    Two rates differ a little by the chance of which texts were written, even with all of them
    labelled. So the test also allows for that, given the independent texts behind each rate.
    """

    def at(figure: Figure, size: Floats, z: Floats) -> Estimates:
        rate, low, high = figure.at(z)
        written = exact_interval(rate, size, 2 * ndtr(z) - 1)
        down, up = (
            np.hypot(rate - low, rate - written.low),
            np.hypot(high - rate, written.high - rate),
        )
        return Estimates(rate, rate - down, rate + up)

    inside, outside = np.zeros_like(first.estimate), np.full_like(first.estimate, FARTHEST_Z)
    for _ in range(16):
        z = (inside + outside) / 2
        gap = gaps.difference(at(first, sizes[0], z), at(second, sizes[1], z))
        apart = (gap.low > 0) | (gap.high < 0)
        inside, outside = np.where(apart, z, inside), np.where(apart, outside, z)
    return np.where(first.supported & second.supported, 2 * ndtr(-inside), np.nan)


def _joined(parts: Sequence[Any]) -> Any:
    if not is_dataclass(first := parts[0]):
        return np.concatenate(parts)
    columns = ([getattr(part, field.name) for part in parts] for field in fields(first))
    return type(parts[0])(*map(_joined, columns))
