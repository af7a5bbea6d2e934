"""The steps of Experiment 1."""

from collections.abc import Mapping

import polars as pl

from modaudit.experiments.base import Experiment, Tables, Task
from modaudit.experiments.performance import sentences
from modaudit.experiments.performance.metrics import measure
from modaudit.experiments.performance.shared import on_shared_texts
from modaudit.results.tables import (
    COMPARISONS,
    METRICS,
    SHARED_METRICS,
)


class Performance(Experiment):
    name = "performance"
    tables = (METRICS, SHARED_METRICS, COMPARISONS)
    finding_kinds = ("over", "under")
    by_default = needs_scores = True
    sends_texts = needs_texts = False
    claim = staticmethod(sentences.claim)

    def run(self, task: Task) -> Tables:
        return measure(task.scored)

    def finish(self, tables: Mapping[str, pl.DataFrame]) -> Tables:
        corpora = self.setup.corpora.values()
        parts = [part for corpus in corpora for part in on_shared_texts(corpus, tables["scores"])]
        return {"shared_metrics": pl.concat(parts)} if parts else {}
