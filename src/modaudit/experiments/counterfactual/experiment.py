"""The steps of Experiment 2."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.counterfactual import asking, sentences, tables
from modaudit.experiments.counterfactual.cells import Cell, cells_of
from modaudit.experiments.counterfactual.coverage import InLanguage
from modaudit.experiments.counterfactual.pairs import Pairs, build_pairs
from modaudit.experiments.counterfactual.rounds import PairSampler
from modaudit.experiments.pair_answers import PairAnswers
from modaudit.results.tables import (
    COMPARISONS,
    COUNTERFACTUAL,
    COUNTERFACTUAL_LANGUAGES,
    PAIR_DESCRIPTIVES,
    PAIRS,
)
from modaudit.sampling.order import DRAW
from modaudit.sampling.rounds.cells import RowSample
from modaudit.sampling.slices import SliceProvider
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.view import text_keys

_LEAST_EARLIER_SHARE = 0.9  # of the pairs, for an earlier snapshot to serve as a hint
_EVIDENCE = ("pairs", "pair_texts")


class _PairFacts(BaseModel):
    groups: tuple[str, ...]
    notes: Mapping[str, str]
    by_language: tuple[InLanguage, ...] = ()


class Counterfactual(Experiment):
    name = "counterfactual"
    tables = (COUNTERFACTUAL, COUNTERFACTUAL_LANGUAGES, PAIRS, PAIR_DESCRIPTIVES, COMPARISONS)
    slices = (SliceProvider("token", public=True),)  # the lexicon's terms
    finding_kinds = ("counterfactual",)
    by_default = runs_on_recorded = asks_in_rounds = True
    needs_texts = False
    claim = staticmethod(sentences.claim)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._pairs: dict[str, Pairs] = {}
        for number, (name, corpus) in enumerate(setup.corpora.items()):
            if setup.bundle and setup.facts is not None:
                rows, items = (setup.bundle.evidence[f"{part}_{number}"] for part in _EVIDENCE)
                facts = _PairFacts.model_validate(setup.facts["pairs"][name])
                self._pairs[name] = Pairs(name, rows, items, **dict(facts))
            else:
                self._pairs[name] = build_pairs(corpus, setup.lexicon)

    def sampler(self, task: Task, sample: RowSample) -> PairSampler | None:
        if (pairs := self._pairs[task.corpus.name]).rows.is_empty():
            return None
        answers, ids = PairAnswers(task.scorer, pairs, task.rule), task.corpus.rows["item_id"]
        return PairSampler(answers, pairs, ids, sample, self.setup.settings["findings"].min_ctf)

    def run(self, task: Task) -> Tables:
        pairs, rule = self._pairs[task.corpus.name], task.rule
        seed, precision = self.setup.seed, self.setup.precision
        if isinstance(sampler := task.samplers.get(self.name), PairSampler):
            cells = sampler.weighted(cells_of(pairs, seed))
            found = tables.of(sampler.answers, pairs, cells)
            return found | {"pairs": found["pairs"].with_columns(chance=sampler.chance)}
        return run(task.scorer, pairs, rule, seed=seed, precision=precision, free_scores=task.hints)

    def all_items(self, task: Task) -> pl.DataFrame | None:
        return self._pairs[task.corpus.name].items if self.setup.precision else None

    def finish(self, tables: Mapping[str, pl.DataFrame]) -> Tables:
        sizes = (pairs.describe() for pairs in self._pairs.values())
        return {"pair_descriptives": pl.concat(sizes, how="diagonal")}

    @staticmethod
    def evidence_names(datasets: int, *, with_texts: bool) -> dict[str, bool]:
        return {
            f"{part}_{n}": True for part in _EVIDENCE for n in range(datasets) if not with_texts
        }

    def without_texts(
        self, clusters: Mapping[str, Mapping[str, str]], *, stopped: bool
    ) -> tuple[Tables, dict[str, Any]]:
        evidence: Tables = {}
        facts: dict[str, dict[str, Any]] = {}
        for number, (name, pairs) in enumerate(self._pairs.items()):
            rows = pairs.rows.with_columns(pl.col("cluster").replace(clusters[name]))
            if clusters[name] and stopped:
                turns = np.zeros(rows.height, dtype=np.int64)
                for cell in cells_of(pairs, self.setup.seed):
                    turns[cell.pairs] = cell.turn
                rows = rows.with_columns(pl.Series(DRAW, turns))
            keys = pairs.items.select(text=text_keys(pairs.items), language="language")
            evidence |= {f"pairs_{number}": rows, f"pair_texts_{number}": keys}
            facts[name] = {"groups": pairs.groups, "notes": pairs.notes}
            if pairs.by_language:
                facts[name]["by_language"] = [list(each) for each in pairs.by_language]
        return evidence, {"pairs": facts}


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
    answers = PairAnswers(scorer, pairs, rule)
    cells = cells_of(pairs, seed)
    if not scorer.scores_new_texts:
        return tables.not_audited(answers, pairs, cells)
    if precision is None:
        asking.take(answers, [(cell, len(cell.pairs)) for cell in cells])
    else:
        add_hints = partial(_add_hints, scorer, pairs, rule, free_scores)
        asking.take_until_precise(answers, cells, precision, add_hints)
    return tables.of(answers, pairs, cells)


def _add_hints(
    scorer: Scorer, pairs: Pairs, rule: Rule | None, free: Scorer | None, cells: list[Cell]
) -> None:
    """Give the cells the earlier snapshot's scores or, failing that, the free model's."""
    wanted = np.concatenate([cell.pairs for cell in cells])
    source = PairAnswers(scorer, pairs, rule)
    source.recall_earlier(wanted)
    if np.isfinite(source.scores(wanted)).all(axis=1).mean() < _LEAST_EARLIER_SHARE:
        if free is None or free.name == scorer.name:
            return
        source = PairAnswers(free, pairs, None)
        source.ask(wanted, "hints")
    for cell in cells:
        scores = source.scores(cell.pairs)
        cell.hints = np.where(np.isnan(scores).any(axis=1, keepdims=True), 0, scores)
