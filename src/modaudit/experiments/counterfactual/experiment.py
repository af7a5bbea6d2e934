"""The steps of Experiment 2 for one moderator and dataset."""

from functools import partial

import numpy as np
import polars as pl

from modaudit.experiments.counterfactual import asking, tables
from modaudit.experiments.counterfactual.cells import Cell, cells_of
from modaudit.experiments.counterfactual.pairs import Pairs
from modaudit.experiments.counterfactual.replies import Replies
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule

_LEAST_EARLIER_SHARE = 0.9  # of the pairs, for an earlier snapshot to serve as a hint


def run(
    scorer: Scorer,
    pairs: Pairs,
    rule: Rule | None,
    *,
    seed: int,
    precision: float | None = None,
    free_scores: Scorer | None = None,
) -> dict[str, pl.DataFrame]:
    """The tables `counterfactual`, `pairs` and `comparisons`.

    With `precision`, `free_scores` may be asked about any pair to make the sample go further.
    """
    replies = Replies(scorer, pairs, rule)
    cells = cells_of(pairs, seed)
    if not scorer.scores_new_texts:
        return tables.not_audited(replies, pairs, cells)
    if precision is None:
        asking.take(replies, [(cell, len(cell.pairs)) for cell in cells])
    else:
        add_hints = partial(_add_hints, scorer, pairs, rule, free_scores)
        asking.take_until_precise(replies, cells, precision, add_hints)
    return tables.of(replies, pairs, cells)


def _add_hints(
    scorer: Scorer, pairs: Pairs, rule: Rule | None, free: Scorer | None, cells: list[Cell]
) -> None:
    """Give the cells the earlier snapshot's scores or, failing that, the free model's."""
    wanted = np.concatenate([cell.pairs for cell in cells])
    source = Replies(scorer, pairs, rule)
    source.recall_earlier(wanted)
    if np.isfinite(source.scores(wanted)).all(axis=1).mean() < _LEAST_EARLIER_SHARE:
        if free is None or free.name == scorer.name:
            return
        source = Replies(free, pairs, None)
        source.ask(wanted, "hints")
    for cell in cells:
        scores = source.scores(cell.pairs)
        cell.hints = np.where(np.isnan(scores).any(axis=1, keepdims=True), 0, scores)
