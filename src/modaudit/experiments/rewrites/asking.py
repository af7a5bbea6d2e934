"""Asking about all pairs, or about as many of each rewrite and label as a precision needs."""

import math
from bisect import bisect_right

import numpy as np
import polars as pl

from modaudit.experiments.pair_answers import PairAnswers
from modaudit.experiments.rewrites.figures import Answered
from modaudit.experiments.rewrites.pairs import Pairs
from modaudit.rewrite_names import HARMS
from modaudit.sampling.stopping import Growth, margin, until_precise
from modaudit.stats.estimate import LEVEL, Floats, Integers
from modaudit.status import Status

_GROWTH = Growth(power=2, most=2.0, whole=True)
_LEAST_RECORDED = 0.5  # of the twins of a kind in the catalogue


def ask(
    answers: PairAnswers, pairs: Pairs, precision: float | None, allowance: int | None = None
) -> pl.Series:
    """Returns each pair's status. One beyond its cell's sample stays out, even if it is paid."""
    cells = pairs.cells
    status = pl.repeat(Status.NOT_NEEDED.value, pairs.rows.height, eager=True)
    taken = np.zeros(len(cells), dtype=np.int64)

    most = np.inf if allowance is None else _affordable(pairs, allowance)

    def look(sizes: Floats) -> Floats:
        sizes = np.minimum(sizes, most)
        wanted = [c.pairs[done : int(n)] for c, done, n in zip(cells, taken, sizes, strict=True)]
        new = _in_turns(pairs, np.concatenate(wanted))
        answers.ask(new, "rewrites")
        status.scatter(new, answers.statuses(new).cast(pl.String))
        taken[:] += [len(part) for part in wanted]
        margins = np.zeros(len(cells))
        for at, cell in enumerate(cells):
            if taken[at] < min(len(cell.pairs), most) and precision:
                own = Answered.of(pairs, cell, answers, status)
                rates = (own.rate(metric) for metric in HARMS[cell.label])
                margins[at] = np.max([margin(r.estimate, r.low, r.high) for r in rates])
                if (status[cell.pairs] == Status.NOT_ASKED.value).any():
                    status.scatter(cell.pairs[taken[at] :], Status.NOT_ASKED.value)
                    taken[at] = len(cell.pairs)
        return margins

    if not cells:
        return status
    if precision is None:
        look(np.array([len(cell.pairs) for cell in cells], dtype=np.float64))
    else:
        without_flips = math.log((1 - LEVEL) / 2) / math.log1p(-min(precision, 0.5))
        until_precise(look, np.full(len(cells), math.ceil(without_flips)), precision, _GROWTH)
    return status


def look_up(answers: PairAnswers, pairs: Pairs) -> pl.Series:
    """The statuses of recorded answers.

    A file of people's misspellings holds a few of the catalogue's by chance. They are no sample.
    """
    status = ask(answers, pairs, None)
    for kind in {cell.rewrite for cell in pairs.cells if not cell.given}:
        own = np.concatenate([cell.pairs for cell in pairs.cells if cell.rewrite == kind])
        if (status[own] == Status.OK.value).sum() < _LEAST_RECORDED * len(own):
            status.scatter(own, Status.NOT_RECORDED.value)
    return status


def _affordable(pairs: Pairs, allowance: int) -> int:
    """The most pairs of every cell whose texts the allowance covers."""

    def texts(size: int) -> int:
        taken = np.concatenate([cell.pairs[:size] for cell in pairs.cells])
        return len(np.unique(pairs.sides[taken]))

    largest = max((len(cell.pairs) for cell in pairs.cells), default=0)
    return bisect_right(range(1, largest + 1), allowance, key=texts)


def _in_turns(pairs: Pairs, wanted: Integers) -> Integers:
    """A text and all its twins before the next, so that a stop hits every rewrite alike."""
    return wanted[np.argsort(pairs.rows["draw"].to_numpy()[wanted], kind="stable")]
