"""Experiment 1 under an allocated budget: its cells, and what more rows of each may show."""

from typing import NamedTuple

import numpy as np
import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.performance.answers import CorpusAnswers
from modaudit.experiments.performance.families import families
from modaudit.sampling.layout import Layout
from modaudit.sampling.rounds.cells import Cells, Forecast, Moments, RowSample
from modaudit.sampling.rounds.spending import Outlook, best_steps
from modaudit.sampling.rounds.templates import on_whole_templates
from modaudit.stats import exact_interval, gaps
from modaudit.stats.confusion import HATEFUL, LABELS, UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers, ratio
from modaudit.stats.matched import Templates
from modaudit.stats.prospects import SURELY, Prospect, errors_for
from modaudit.stats.rates import Rates

_OVERALL = 10.0  # how many times a group's rows the overall figures get
_TRUE_GAPS = 0.12  # their spread, as expected before any answer
_REFERENCE_STEPS = (1, 2, 4, 6)  # levels
_TEMPLATE_GROWTH = (1.3, 1.9, 2.7, 3.8, 7.5)
_PRICES = np.geomspace(1e-6, 1, 41)  # in findings a text
_NEAR = 2.5  # standard errors from which the exact test is worth its time


class _Family(NamedTuple):
    reference: int  # the cell of all rows that its slices are compared with
    cells: Integers
    matched: bool


class RateSampler:
    """A cell is a slice's rows of one label, or all that such slices are compared with."""

    def __init__(
        self,
        collected: CorpusAnswers,
        corpus: Corpus,
        evaluated: Flags,
        sample: RowSample,
        min_gap: float | None,
    ) -> None:
        """Without `min_gap` nothing is compared, and all groups are asked about evenly."""
        self.collected, self.evaluated, self._min_gap = collected, evaluated, min_gap or 0
        self.notes: list[str] = []
        self._layout = layout = Layout(corpus.rows)
        self._weight, self._wrong = corpus.design.weight, np.full(layout.size, np.nan)
        self._families: list[_Family] = []
        self._groups: dict[int, Integers] = {}  # their cells, by label
        self._shares = sample.shares
        self.names: list[tuple[str, int]] = []  # each cell's slice and label
        members: list[Integers] = []
        evenness: list[float] = []

        def add(name: str, rows: Integers, label: int, even: float) -> list[int]:
            if not len(rows := rows[evaluated[rows] & (layout.label[rows] == label)]):
                return []
            members.append(rows)
            evenness.append(even)
            self.names.append((name, label))
            return [len(members) - 1]

        found = families(corpus.rows, layout, evaluated)
        for label in LABELS:
            add(*layout.everything[1:], label, _OVERALL)
            for family in found:
                is_main = family.slices[0].by == "group"
                if label == UNLABELLED and not is_main:
                    continue
                cells = [at for part in family.slices for at in add(*part[1:], label, is_main)]
                if is_main:
                    self._groups[label] = np.array(cells, dtype=np.int64)
                if cells and label != UNLABELLED and min_gap is not None:
                    among = np.flatnonzero(family.among)
                    matched = family.by_groups and corpus.templated
                    for reference in add(family.against, among, label, 0):
                        self._families.append(_Family(reference, np.array(cells), matched))
        self.cells, self.evenness = Cells(sample, members), np.array(evenness, dtype=np.float64)
        self.tests = sum(len(family.cells) for family in self._families)
        self.stopped = False

    def ask(self) -> bool:
        self.stopped |= not self.collected.ask(self.cells.taken & self.evaluated)
        return not self.stopped

    def size_for(self, precision: float) -> float:
        return 1 / precision**2 + 1 / precision

    def outlook(self, forecast: Forecast, level: float) -> Outlook:
        for rows, answers in self.collected.new_batches():
            flagged = self.collected.rule(answers).apply(answers)["flagged"].cast(pl.Float64)
            self._wrong[rows] = np.abs(flagged.to_numpy() - (self._layout.label[rows] == HATEFUL))
        weight = np.where(np.isnan(self._wrong), 0, self._weight / self.cells.share)
        found = self.cells.moments(self._wrong, weight, self._layout.cluster)
        rate = found.mean.clip(0, 1)
        size = np.nan_to_num(ratio(rate * (1 - rate), found.variance))
        size = np.minimum(np.maximum(size, found.clusters), found.size)
        worth, target = np.zeros(len(size)), np.zeros(len(size), dtype=np.int64)
        for family in self._families:
            compared = _Compared(family, found, size, forecast, level, self._min_gap)
            is_matched = family.matched and self._match(compared, family)
            worth[family.cells], target[family.cells] = best_steps(*compared.gains(0))
            if is_matched:
                groups = self._groups[self.names[family.reference][1]]
                gain, levels = compared.best_templates(groups, self._templates(groups))
                better = (gain > worth[groups]) & (levels > 0)
                worth[groups[better]], target[groups[better]] = gain, levels[better]
            else:
                worth[family.reference], target[family.reference] = compared.best_reference()
        _, low, high = exact_interval(rate, np.maximum(size, 1e-6))
        return Outlook(worth, target, np.maximum(rate - low, high - rate))

    def _match(self, compared: "_Compared", family: _Family) -> bool:
        cells, among = self.cells, np.zeros(self._layout.size, dtype=bool)
        among[cells.members[family.reference]] = True
        whole = on_whole_templates(self._layout, cells.place, cells.taken, among)
        weight = self._weight * (whole & ~np.isnan(self._wrong))
        return compared.match(cells, self._wrong, weight, self._layout)

    def _templates(self, groups: Integers) -> Floats:
        """By group and level, about the share of its templates in which it has an even row."""
        shares = []
        for rows in (self.cells.members[at] for at in groups):
            fillings = len(rows) / len(np.unique(self._layout.cluster[rows]))
            least = np.maximum(self._shares, self.cells.share[rows].min())
            shares.append(np.minimum(least * fillings, 1))
        return np.array(shares)


class _Compared:
    """The slices of one family and label, each against the rest. Arrays have a row a slice."""

    def __init__(
        self,
        family: _Family,
        found: Moments,
        size: Floats,
        forecast: Forecast,
        level: float,
        least: float,
    ) -> None:
        whole, own, _ = self._family = family
        self._forecast, self._level, self._least = forecast, level, least
        efficiency = (size + 1) / (found.size + 1)  # below 1 where clusters agree
        rest = np.maximum(found.weight[whole] - found.weight[own], 0)
        hits = found.mean * found.weight
        reference = np.nan_to_num(ratio(hits[whole] - hits[own], rest)).clip(0, 1)
        others = np.nan_to_num(ratio(rest**2, found.squares[whole] - found.squares[own]))
        others = others.clip(0, forecast.members[whole]) * efficiency[whole]

        # The effective sizes to expect at each level: the present ones, and what would be added.
        members = forecast.members[whole] - forecast.members[own]
        inverse = np.maximum(forecast.inverse[whole] - forecast.inverse[own], 1)
        expected, around = forecast.size[own], members[:, None] ** 2 / inverse
        self._own = (size[own] + 1e-6)[:, None] + efficiency[own, None] * _added(expected)
        self._others = (others + 1e-6)[:, None] + efficiency[whole] * _added(around)

        rates = found.mean[own].clip(0, 1)
        self._gap = np.where((size[own] > 0) & (others > 0), rates - reference, 0)
        reference = (reference * others + 1) / (others + 2)
        # The exact test's variances lie between those at the two rates, were there a finding.
        self._room = 1 - reference
        gap = np.minimum(
            np.maximum(self._gap * size[own] / (size[own] + 10), 2 * least), self._room
        )
        self._spreads = [(m := reference + gap * part) * (1 - m) + 1e-6 for part in (1 / 3, 2 / 3)]
        self._matched = np.zeros(len(own), dtype=bool)
        self._p, self._errors = np.ones(len(own)), np.ones(len(own))
        if (near := self._gap > _NEAR * np.sqrt(self._variance(0)[:, 0])).any():
            sides = (rates, size[own]), (rates - self._gap, others)
            self._p[near] = gaps.fisher(*(_rates(share[near], n[near]) for share, n in sides))

    def match(self, cells: Cells, wrong: Floats, weight: Floats, layout: Layout) -> bool:
        """Take the figures of the slices that share templates. False if none does."""
        rows = cells.members[self._family.reference]
        if not len(rows := rows[weight[rows] > 0]):
            return False
        codes = (each[rows] for each in (layout.cluster, layout.filling, layout.language))
        templates = Templates(wrong[rows] > 0, weight[rows], *codes)
        for at, cell in enumerate(self._family.cells.tolist()):
            if found := templates.compare(np.flatnonzero(np.isin(rows, cells.members[cell]))):
                errors = errors_for(max(found.p, 1e-300))
                error = abs(found.gap) / errors if errors > 1 else found.error
                self._gap[at], self._p[at], self._matched[at] = found.gap, found.p, True
                self._errors[at] = error
        return bool(self._matched.any())

    def best_templates(self, groups: Integers, reached: Floats) -> tuple[float, Integers]:
        """Matched slices gain only from templates that all groups have, so those that lag grow.

        Gives the gain a text, and each group's level.
        """
        now, best = self._errors**2 + 1e-12, (0.0, np.zeros(len(groups), dtype=np.int64))
        present = reached[:, 0].min()
        for growth in _TEMPLATE_GROWTH if present < 1 else ():
            levels = (reached >= min(present * growth, 1)).argmax(axis=1)
            later = now * present / reached[np.arange(len(groups)), levels].min()
            gain = self._gain(now[:, None], later[:, None], 0)[self._matched].sum()
            worth = float(gain / max(self._forecast.cost[groups, levels].sum(), 1))
            best = (worth, levels) if worth > best[0] else best
        return best

    def gains(self, reference: int) -> tuple[Floats, Floats]:
        """By slice and level, the gain and its further cost once all rows are at `reference`."""
        levels = np.maximum(np.arange(self._own.shape[1]), reference)
        now, later = self._variance(0)[:, :1], self._variance(reference)[:, levels]
        cost = self._forecast.cost[self._family.cells][:, levels]
        gain = self._gain(now, later, 0.5 / self._own[:, levels]) * ~self._matched[:, None]
        return gain, cost - cost[:, :1]

    def _gain(self, now: Floats, later: Floats, step: Floats | float) -> Floats:
        significant = errors_for(self._level) * np.sqrt(later) + step
        prospect = Prospect.of(self._gap[:, None], now, later, np.array(_TRUE_GAPS**2))
        is_found = (self._p <= SURELY * self._level) & (
            self._gap - np.sqrt(now[:, 0]) >= self._least
        )
        is_open = ~is_found[:, None] & (significant <= self._room[:, None]) & (later < now)
        gain: Floats = prospect.gain(significant, self._least) * is_open
        return gain

    def best_reference(self) -> tuple[float, int]:
        """The highest price of a text at which more of all rows pays, for the slices together."""
        cost = self._forecast.cost[self._family.reference]
        present, best = int((cost <= 0).sum()) - 1, (0.0, 0)
        without = self._surplus(0)
        for level in (present + step for step in _REFERENCE_STEPS if present + step < len(cost)):
            pays = self._surplus(level) - without > _PRICES * max(cost[level], 1)
            best = max(best, (float(_PRICES[pays].max(initial=0)), -level))
        return best[0], -best[1]

    def _surplus(self, reference: int) -> Floats:
        gain, cost = self.gains(reference)
        surplus: Floats = (gain - _PRICES[:, None, None] * cost).max(axis=2).sum(axis=1)
        return surplus

    def _variance(self, reference: int) -> Floats:
        own, others = (spread[:, None] for spread in self._spreads)
        variance: Floats = own / self._own + others / self._others[:, [reference]]
        return variance


def _added(sizes: Floats) -> Floats:
    return np.maximum(sizes - sizes[:, :1], 0)


def _rates(share: Floats, size: Floats) -> Rates:
    return Rates(share.clip(0, 1), size.astype(np.int64), size, size, size)
