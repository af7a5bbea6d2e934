"""Experiment 2 under an allocated budget: its cells, and what more pairs of each may show."""

from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.experiments.counterfactual.cells import Cell
from modaudit.experiments.counterfactual.pairs import Pairs
from modaudit.experiments.pair_answers import PairAnswers
from modaudit.sampling.layout import codes
from modaudit.sampling.rounds.cells import Cells, Forecast, Moments, RowSample
from modaudit.sampling.rounds.spending import Outlook, best_steps
from modaudit.stats.estimate import LEVEL, Floats, Integers, compact, ratio
from modaudit.stats.prospects import SURELY, Prospect, errors_for
from modaudit.stats.sequential import first_look
from modaudit.stats.signs import MOST_FOR_EXACT, TAIL_FACTOR
from modaudit.status import Status

# As expected before any answer, on a scale from 0 to 1.
_TRUE_EFFECTS = 0.12  # the spread of cells' means
_WITHIN = 0.12  # the spread within a cell
_SKEW = 0.8
_NEAR = 2.5  # standard errors from which the exact test is worth its time
_CLEARLY = 1.25  # times the minimum effect
_WIDE = 0.3  # a spread that few cells exceed
_WITHIN_COUNTS = 3  # as so many pairs

# What sets cells apart, besides the label, and their part in the even asking.
_KINDS = {(): 1.5, ("group",): 1.0, ("group", "token"): 0.1, ("group", "language"): 0.0}


class PairSampler:
    """A cell is the pairs of one label: all, a group's, a token's or a group's in a language."""

    def __init__(
        self, answers: PairAnswers, pairs: Pairs, ids: pl.Series, sample: RowSample, min_ctf: float
    ) -> None:
        """`ids` are those of the dataset's rows."""
        self.answers, self._min_ctf = answers, min_ctf
        rows = pairs.rows.with_columns(language=pairs.languages).with_row_index("pair")
        self._weight, self._cluster = rows["weight"].to_numpy(), codes(rows["cluster"])
        self._stratum = codes(rows.select(pl.struct("group", "label")).to_series())
        members: list[Integers] = []
        evenness: list[float] = []
        for keys, even in _KINDS.items():
            found = rows.group_by(*keys, "label").agg(pl.col("pair").cast(pl.Int64))
            if even < 1:  # a group's only token or language is the group
                found = found.filter(pl.len().over("group", "label") > 1)
            members += [own.to_numpy() for own in found.sort(*keys, "label")["pair"]]
            evenness += [even] * found.height
        row = rows["item_id"].replace_strict(ids, range(len(ids)), return_dtype=pl.Int64)
        self.cells = Cells(sample, members, (row.to_numpy(), pairs.sides[:, 1]))
        self.evenness = np.array(evenness, dtype=np.float64)
        self.tests = int(np.count_nonzero(self.evenness <= 1))
        everything = self.cells.moments(self._weight, self._weight, self._cluster)
        self._most_clusters = everything.clusters
        self._tested: dict[int, tuple[tuple[float, ...], float, float]] = {}
        self.stopped = False

    def ask(self) -> bool:
        taken = np.flatnonzero(self.cells.taken)
        self.answers.ask(taken[np.argsort(self.cells.place[taken], kind="stable")])
        self.stopped = (self.answers.statuses(taken) == Status.NOT_ASKED.value).any()
        return not self.stopped

    def size_for(self, precision: float) -> float:
        return (2 * _WIDE / precision) ** 2 + first_look(precision)

    def outlook(self, forecast: Forecast, level: float) -> Outlook:
        """The bounds follow the tests of `Cell.figures`."""
        weight = self._weight / self.cells.share * self.cells.taken
        everything, scale = np.arange(len(weight)), self.answers.scale
        ctf, flips = (
            self.cells.moments(sides[:, 1] - sides[:, 0], weight, self._cluster)
            for sides in (self.answers.scores(everything) / scale, self.answers.flags(everything))
        )
        now = ctf.clusters + 1e-6
        within = (ctf.variance * now**2 + _WITHIN**2 * _WITHIN_COUNTS) / (now + _WITHIN_COUNTS)
        added = (forecast.size - forecast.size[:, :1]) * ((now + 1) / (ctf.size + 1))[:, None]
        later = np.minimum(now[:, None] + added, np.maximum(self._most_clusters, now)[:, None])
        variance = within[:, None] / later

        by_signs = np.sqrt(within[:, None]) * _needed_for_signs(later, level)
        guarded = errors_for(1 - LEVEL) * np.sqrt(variance + 2 / later**2 * ~forecast.is_whole)
        # Decisions that flip one way count towards the size too.
        flipping = (_errors(flips) > 1) & (flips.mean * ctf.mean > 0)
        gearing = np.where(flipping, np.fmax(ratio(flips.mean, ctf.mean), 1), 1)
        least = (self._min_ctf / gearing)[:, None]
        prospect = Prospect.of(
            ctf.mean[:, None], variance[:, :1], variance, np.array(_TRUE_EFFECTS**2)
        )
        significant = np.maximum(by_signs, guarded)
        gain = prospect.gain(significant, least) + (-prospect).gain(significant, least)

        gain[self.evenness > 1] = 0
        near = (np.maximum(_errors(ctf), _errors(flips)) > _NEAR) & (self.evenness <= 1)
        for at in np.flatnonzero(near).tolist():
            p, size = self._test(at, weight, (ctf.weight[at], ctf.squares[at], scale))
            gain[at] *= p > SURELY * level or size < _CLEARLY * self._min_ctf
        margin = np.where(self.evenness > 1, 0, guarded[:, 0] * min(scale, 1))
        return Outlook(*best_steps(gain, forecast.cost), margin)

    def _test(self, at: int, weight: Floats, state: tuple[float, ...]) -> tuple[float, float]:
        """A cell's p-value and size, as the tables would give them now."""
        if self._tested.get(at, (None,))[0] != state:
            pairs = self.cells.members[at]
            turn = np.arange(len(pairs))
            pairs = pairs[np.argsort(~self.cells.taken[pairs], kind="stable")]
            cell = Cell("", None, None, pairs, turn, compact(self._cluster[pairs]), weight[pairs])
            cell.taken = int(self.cells.taken[pairs].sum())
            found = cell.figures(self.answers, self.answers.scale)
            self._tested[at] = state, 1.0 if found.ctf.p is None else found.ctf.p, found.size or 0.0
        return self._tested[at][1:]

    @property
    def chance(self) -> Floats:
        """Each pair's, of being in the sample."""
        return self.cells.chance(self._stratum)

    def weighted(self, cells: list[Cell]) -> list[Cell]:
        """The cells with the pairs that were taken first, each standing for others like it."""
        taken, chance, found = self.cells.taken, self.chance, []
        for cell in cells:
            at = np.lexsort((cell.pairs, ~taken[cell.pairs]))
            pairs, count = cell.pairs[at], int(taken[cell.pairs].sum())
            lacking = self.answers.statuses(pairs[:count]) == Status.NOT_ASKED.value
            found.append(
                replace(
                    cell,
                    pairs=pairs,
                    clusters=cell.clusters[at],
                    weights=cell.weights[at] / chance[pairs],
                    taken=count,
                    interrupted=lacking.any(),
                )
            )
        return found


def _needed_for_signs(count: Floats, level: float) -> Floats:
    """About the mean, in spreads within the cell, that the sign-flip test needs."""
    errors = errors_for(level / TAIL_FACTOR)
    bound = errors / np.sqrt(np.maximum(count - _SKEW * errors**2, 1e-9))
    exact = np.where(count >= np.log2(1 / level), errors / np.sqrt(count), np.inf)
    needed: Floats = np.where(count <= MOST_FOR_EXACT, np.minimum(exact, bound), bound)
    return needed


def _errors(found: Moments) -> Floats:
    """How far from zero the sign test puts the mean."""
    return np.nan_to_num(ratio(np.abs(found.mean), np.sqrt(found.around_zero)))
