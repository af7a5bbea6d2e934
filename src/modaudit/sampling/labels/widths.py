"""How wide the intervals will be, if the guess at each text's risk is right."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from modaudit.sampling.labels.draw import NextDraw, pivotal, top_up
from modaudit.sampling.slices import Slice
from modaudit.stats.estimate import Flags, Floats, Integers, ratio
from modaudit.stats.survey.figures import Decided
from modaudit.stats.survey.shares import Cells, Share

METRICS = ("precision", "tpr", "prevalence")
_MOST_ROWS = 10_000  # stand for all others here
_MOST_SLICES = 12
_NEAR_ENOUGH = 1.05


class Expected(NamedTuple):
    part: Slice
    moderator: str | None  # None: the figure is the same for all
    metric: str
    estimate: float
    width: float
    needed: int  # new labels for the wanted width


def expected(draw: NextDraw, count: int, wanted: float) -> Iterator[Expected]:
    """For the whole and its largest slices, once all drawn texts and `count` more have labels."""
    traffic, plan = draw.traffic, _Plan.of(draw)
    largest = sorted(traffic.slices, key=lambda part: -len(part.rows))[:_MOST_SLICES]
    for part in (Slice("all", "all", np.arange(traffic.size)), *largest):
        inside = np.zeros(traffic.size, dtype=bool)
        inside[part.rows] = True
        figures = [(name, metric) for name in traffic.decisions for metric in METRICS[:2]]
        for moderator, metric in (*figures, (None, METRICS[2])):
            rows, flagged = traffic.has_text, traffic.any_flagged
            if moderator:
                rows, flagged, _ = traffic.decisions[moderator]
            cells = [(inside & rows & side)[plan.rows] for side in (flagged, ~flagged)]
            estimate, width = plan.figure(metric, cells, count)
            if np.isfinite(width):
                yield Expected(
                    part, moderator, metric, estimate, width, plan.needed(metric, cells, wanted)
                )


@dataclass(frozen=True)
class _Plan:
    """Some rows, each standing for `many`."""

    draw: NextDraw
    rows: Integers
    many: Floats
    chances: dict[int, Floats]  # by count

    @classmethod
    def of(cls, draw: NextDraw) -> "_Plan":
        if (size := draw.traffic.size) <= _MOST_ROWS:
            return cls(draw, np.arange(size), np.ones(size), {})
        chance = top_up(draw.size + 0.3 / size, np.zeros(size), np.ones(size), _MOST_ROWS)
        certain, rest = np.flatnonzero(chance >= 1), np.flatnonzero(chance < 1)
        rest = rest[np.argsort(draw.traffic.pattern[rest] + draw.risk[rest])]
        some = pivotal(chance[rest], _MOST_ROWS - len(certain), np.random.default_rng(0))
        rows = np.concatenate([certain, rest[some]])
        return cls(draw, rows, 1 / chance[rows], {})

    def figure(self, metric: str, cells: list[Flags], count: int) -> tuple[float, float]:
        flagged, passed = (self._cells(cell, self._chance(count)) for cell in cells)
        decided = Decided(flagged, passed, self.draw.traffic.complete)
        estimate, low, high = decided.figure(metric).interval()
        return estimate.item(), (high - low).item()

    def needed(self, metric: str, cells: list[Flags], wanted: float) -> int:
        """To within a few percent. All that are left, if even those would not do."""
        low, high = 0, int(self.draw.available.sum())
        if self.draw.taken.any() and self.figure(metric, cells, 0)[1] <= wanted:
            return 0
        while high > _NEAR_ENOUGH * low + 1:
            middle = min(ceil(((low + 1) * high) ** 0.5), high - 1)
            enough = self.figure(metric, cells, middle)[1] <= wanted
            low, high = (low, middle) if enough else (middle, high)
        return high

    def _chance(self, count: int) -> Floats:
        if count not in self.chances:
            draw, rows = self.draw, self.rows
            earlier, available = draw.earlier[rows], self.many * draw.available[rows]
            share = count / draw.available.sum()
            new = (
                top_up(draw.size[rows], earlier, available, share * available.sum()) if count else 0
            )
            self.chances[count] = earlier + (1 - earlier) * new
        return self.chances[count]

    def _cells(self, cell: Flags, chances: Floats) -> Cells:
        """What `LabelSample` would find, on average."""
        rows, complete = self.rows[cell], self.draw.traffic.complete
        many, chance = self.many[cell], chances[cell].clip(1e-12)
        weight, risk = self.draw.traffic.weight[rows], self.draw.risk[rows]
        unlabelled = many * weight * (1 - chance * complete)
        total, squares = unlabelled.sum(), unlabelled * weight / chance
        heaviest = np.max(weight / chance, initial=0, where=unlabelled > 0)
        sums = [
            (many * weight).sum(),
            (many * weight * chance * complete) @ risk,
            total,
            np.nan_to_num(ratio(unlabelled @ risk, total)),
            ratio(squares @ (risk * (1 - risk)), total**2),
            ratio(squares.sum(), total**2),
            ratio(heaviest, total),
            many @ weight**2,
            weight.max(initial=0),
        ]
        whole, hateful, rest, share, variance, spread, step, squared, most = np.array(sums)[:, None]
        known = Share(share, variance, spread, step, rest > 0)
        return Cells(whole, hateful, rest, known, np.zeros((1, 2)), np.zeros(1), squared, most)
