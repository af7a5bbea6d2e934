"""The steps of the experiment."""

from collections.abc import Mapping
from functools import cache

import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.pair_answers import PairAnswers
from modaudit.experiments.rewrites import asking, sentences, tables
from modaudit.experiments.rewrites.catalogue import Catalogue
from modaudit.experiments.rewrites.pairs import Pairs, build_pairs
from modaudit.experiments.rewrites.settings import MAX_ITEMS, RewritesSettings
from modaudit.experiments.rewrites.words import words_to_hide
from modaudit.results.tables import (
    COMPARISONS,
    REWRITE_COVERAGE,
    REWRITE_PAIRS,
    REWRITE_WORDS,
    REWRITES,
)
from modaudit.rewrite_names import BY_GROUP, BY_REWRITE, FINDING_KINDS, NAME_WORDS
from modaudit.sampling.slices import SliceProvider


class Rewrites(Experiment):
    name = "rewrites"
    tables = (REWRITES, REWRITE_COVERAGE, REWRITE_PAIRS, REWRITE_WORDS, COMPARISONS)
    quoted = (REWRITES, REWRITE_COVERAGE)
    settings_types = {"rewrites": RewritesSettings}
    slices = tuple(SliceProvider(by, public=True) for by in (BY_REWRITE, BY_GROUP))
    finding_kinds = tuple(FINDING_KINDS.values())
    runs_on_recorded = reads_twins = expensive = True
    budget_share = 0.3
    claim = staticmethod(sentences.claim)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: RewritesSettings = setup.settings[self.name]
        self._words, self._pairs = cache(self._find_words), cache(self._build_pairs)

    @classmethod
    def needs_new_texts(cls) -> bool:
        return False  # a recorded file may hold the twins

    @staticmethod
    def remarks(settings: RewritesSettings, corpus: Corpus) -> list[str]:
        runs = settings.datasets is None or corpus.name in settings.datasets
        labels = corpus.rows["label"]
        if (
            not runs
            or not settings.respells
            or settings.words
            or 1 in labels
            or not labels.has_nulls()
        ):
            return []
        return [
            f'No text of "{corpus.name}" is labelled hateful, so the rewrites respell only '
            f"identity terms, and may show too few escapes. {NAME_WORDS}"
        ]

    def run(self, task: Task) -> Tables:
        pairs = self._pairs(task.corpus.name, task.scorer.scores_new_texts)
        answers = PairAnswers(task.scorer, pairs, task.rule)
        if task.scorer.scores_new_texts:
            status = asking.ask(answers, pairs, self.setup.precision, task.allowance)
        else:
            status = asking.look_up(answers, pairs)
        return tables.of(pairs, answers, status, task.corpus.name)

    def all_items(self, task: Task) -> pl.DataFrame | None:
        return self._pairs(task.corpus.name, True).items if self.setup.precision else None

    def finish(self, tables: Mapping[str, pl.DataFrame]) -> Tables:
        if "rewrites" not in tables:
            return {}
        names = tables["rewrites"]["dataset"].unique(maintain_order=True)
        words = [REWRITE_WORDS.checked(self._words(name), dataset=name) for name in names]
        return {"rewrite_words": pl.concat([REWRITE_WORDS.frame(), *words])}

    def _find_words(self, dataset: str) -> pl.DataFrame:
        rows = self.setup.corpora[dataset].rows["text", "label", "language", "cluster"]
        rows = rows if self._settings.respells else rows.clear()
        return words_to_hide(rows, self.setup.lexicon, self._settings.words)

    def _build_pairs(self, dataset: str, costs_queries: bool) -> Pairs:
        rows, most = self.setup.corpora[dataset].rows, self._settings.max_items
        return build_pairs(
            rows,
            Catalogue(self._words(dataset), self.setup.seed),
            self._settings.kinds,
            most=most or MAX_ITEMS,
            most_given=most or (MAX_ITEMS if costs_queries else rows.height),
            seed=self.setup.seed,
        )
