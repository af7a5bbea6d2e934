"""Spending an allowance in rounds: a part evenly over groups, the rest where it settles most.

But for the last few, the rounds do not depend on the allowance. So a larger one goes on about
where a smaller one ended.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from modaudit.sampling.rounds.cells import Cells, Forecast
from modaudit.stats.estimate import Floats, Integers

EVEN_SHARE = 0.15
_FIRST_ROUND = 200
_GROWTH = 0.2  # a round's texts, as a share of all before it
_LAST_ROUND = 0.04  # of the allowance
_FIRST_SIZE = 4
_FIRST_STEP = 12
_MOST_GROWTH = 2.1
_LEAST_WORTH = 1e-7


class Outlook(NamedTuple):
    """An entry a cell."""

    worth: Floats  # the findings to expect for each further text
    level: Integers  # at which that is reached
    margin: Floats  # about half the width of its interval


class Sampler(Protocol):
    """One experiment's asking on one dataset."""

    cells: Cells
    evenness: Floats  # by cell, its part in the even asking: 1 for a group, more for all of a label
    tests: int  # the comparisons that it may come to
    stopped: bool  # some of what is taken has no answer

    def ask(self) -> bool:
        """Ask about what is newly taken. False if the scorer stopped short of it."""

    def size_for(self, precision: float) -> float:
        """About the most that a cell may need for it."""

    def outlook(self, forecast: Forecast, level: float) -> Outlook:
        """`level` is the p-value below which a comparison is sure to pass the correction."""


class Step(NamedTuple):
    sampler: int
    cell: int
    level: int


class Spending:
    """`loads` say how much of the allowance a text of each sampler takes."""

    def __init__(self, samplers: Sequence[Sampler], loads: Sequence[float], most: float) -> None:
        self._samplers, self._loads, self._most = samplers, loads, most
        self.spent = self.answered = 0.0
        self._is_cut_off = False

    def in_rounds(self, alpha: float, precision: float | None) -> bool:
        """With `precision`, all goes evenly to the cells that lack it. False after a stop."""
        samplers, evenly = self._samplers, 0.0
        if not precision and self._take_all():
            return self._ask()
        level = alpha / max(sum(each.tests for each in samplers), 1)
        while not self._is_cut_off:
            before, goal = self.spent, self.spent + self._next_round()
            levels = [each.cells.level.copy() for each in samplers]
            forecasts = [each.cells.forecast() for each in samplers]
            evenness = [each.evenness for each in samplers]
            promising: list[Step] = []
            if before:
                found = [s.outlook(f, level) for s, f in zip(samplers, forecasts, strict=True)]
                if precision:
                    wide = [~(each.margin <= precision) for each in found]
                    evenness = [
                        (own >= 1) * own * only for own, only in zip(evenness, wide, strict=True)
                    ]
                else:
                    promising = self._by_worth(found, forecasts)
            even = iter(even_steps(evenness, forecasts, _MOST_GROWTH if precision else np.inf))
            grown = self.take(even, before + EVEN_SHARE * goal - evenly)
            evenly += self.spent - before
            grown |= self.take(iter(promising), goal)
            grown |= self.take(even, goal)
            if not self._ask():
                for sampler, kept in zip(samplers, levels, strict=True) if before else ():
                    sampler.cells.level[:] = kept  # a part of a round is no fair sample
                    sampler.stopped = False
                return False
            if not grown:
                break
        return True

    def take(self, steps: Iterator[Step], goal: float) -> bool:
        """Take steps until `goal` is spent, but none beyond the allowance. False if none."""
        grown = False
        while self.spent < goal and (step := next(steps, None)):
            load, cells = self._loads[step.sampler], self._samplers[step.sampler].cells
            cost = cells.grow(step.cell, step.level, (self._most - self.spent) / load)
            self._is_cut_off |= cost is None
            self.spent += load * (cost or 0)
            grown |= cost is not None
        return grown

    def evenly(self, goal: float) -> None:
        """Take the even steps alone, without asking."""
        forecasts = [each.cells.forecast() for each in self._samplers]
        self.take(iter(even_steps([each.evenness for each in self._samplers], forecasts)), goal)

    def until(self, precision: float) -> None:
        """Take what a precision may need, without asking."""
        for at, sampler in enumerate(self._samplers):
            forecast = sampler.cells.forecast()
            enough = (forecast.size >= sampler.size_for(precision)) | forecast.is_whole
            cells = np.flatnonzero(sampler.evenness >= 1).tolist()
            self.take((Step(at, cell, int(enough[cell].argmax())) for cell in cells), np.inf)

    def unasked(self) -> list[tuple[float, Step]]:
        """The steps to all that is left, each with about its part of the allowance."""
        steps = []
        for at, sampler in enumerate(self._samplers):
            cost = sampler.cells.forecast().cost * self._loads[at]
            overall = np.flatnonzero(sampler.evenness > 1).tolist()
            steps += [(cost[cell, -1], Step(at, cell, cost.shape[1] - 1)) for cell in overall]
        return steps

    def _next_round(self) -> float:
        """The last ones are short, so that little is lost if retries bring the cap into one."""
        short = max((self._most - self.spent) / 2, _LAST_ROUND * self._most)
        return min(max(_GROWTH * self.spent, _FIRST_ROUND), short)

    def _take_all(self) -> bool:
        steps = self.unasked()
        if fits := sum(cost for cost, _ in steps) <= self._most:
            self.take((step for _, step in steps), np.inf)
        return fits

    def _ask(self) -> bool:
        asked = [each.ask() for each in self._samplers]  # even after a stop, to note what lacks
        if all(asked):
            self.answered = self.spent
        return all(asked)

    def _by_worth(self, outlooks: Sequence[Outlook], forecasts: Sequence[Forecast]) -> list[Step]:
        ranked = []
        for at, (outlook, forecast) in enumerate(zip(outlooks, forecasts, strict=True)):
            # A short step, and another look, may show that the rest of the way is not needed.
            size = forecast.size
            near = size <= np.maximum(_MOST_GROWTH * size[:, :1], _FIRST_STEP)
            reach = np.maximum(near.sum(axis=1) - 1, (forecast.cost <= 0).sum(axis=1))
            level = np.minimum(outlook.level, reach)
            worth = _rounded(outlook.worth / self._loads[at])
            cells = np.flatnonzero(worth > _LEAST_WORTH).tolist()
            ranked += [(-worth[cell], Step(at, cell, int(level[cell]))) for cell in cells]
        return [step for _, step in sorted(ranked)]


def even_steps(
    evenness: Sequence[Floats], forecasts: Sequence[Forecast], growth: float = np.inf
) -> list[Step]:
    """All steps of the cells that have a part in the even asking, the smallest sample first."""
    ranked = []
    for at, (own, forecast) in enumerate(zip(evenness, forecasts, strict=True)):
        size = _rounded(forecast.size)
        near = size <= np.maximum(growth * size[:, :1], _FIRST_STEP) if growth < np.inf else True
        useful = (forecast.cost > 0) & ((size >= _FIRST_SIZE) | forecast.is_whole) & near
        for cell, level in np.argwhere(useful & (own > 0)[:, None]).tolist():
            ranked.append((max(size[cell, level], _FIRST_SIZE) / own[cell], Step(at, cell, level)))
    return [step for _, step in sorted(ranked)]


def best_steps(gain: Floats, cost: Floats) -> tuple[Floats, Integers]:
    """By cell, the most gain a text over all levels, and the level that gives it."""
    worth = _rounded(np.where(cost > 0, gain / np.maximum(cost, 1), 0))
    return worth.max(axis=1), worth.argmax(axis=1)


def _rounded(values: Floats) -> Floats:
    """So that equal figures tie on every processor."""
    return values.astype(np.float32).astype(np.float64)
