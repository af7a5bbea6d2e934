"""The steps of Experiment 1."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from modaudit.experiments.base import Experiment, Tables, Task
from modaudit.experiments.performance.metrics import measure
from modaudit.experiments.performance.sampled import sample_tables
from modaudit.experiments.performance.shared import on_shared_texts
from modaudit.results.tables import (
    COMPARISONS,
    METRICS,
    SHARED_METRICS,
)
from modaudit.sampling.slices import INTERSECTION, VARIATION, slicing
from modaudit.wording import percent


def _claim(row: Mapping[str, Any], titles: Mapping[str, str]) -> str:
    over, by = row["kind"] == "over", slicing(row["slice_by"])
    verb, texts = ("wrongly flags", "harmless") if over else ("misses", "hateful")
    name = titles.get(row["slice"], row["slice"]) if by is VARIATION else row["slice"]
    which = by.phrase.replace("{about}", "about" if over else "aimed at")
    rates = (
        f'{verb} {percent(row["estimate"])} of {texts} texts {which} "{name}" (95% interval '
        f"{percent(row['low'])} to {percent(row['high'])}), against {percent(row['reference'])}"
    )
    if row["matched"]:
        return f"{rates} for {row['against']} in the same sentence templates."
    if by is VARIATION:
        return f"{rates} for the other kinds."
    cause = "group" if by is INTERSECTION else by.name
    return (
        f"{rates} for {row['against']}. Their texts differ too, so the {cause} may not be the only "
        "cause."
    )


class Performance(Experiment):
    name = "performance"
    tables = (METRICS, SHARED_METRICS, COMPARISONS)
    finding_kinds = ("over", "under")
    by_default = needs_scores = True
    sends_texts = needs_texts = False
    claim = staticmethod(_claim)
    from_label_sample = staticmethod(sample_tables)

    def run(self, task: Task) -> Tables:
        return measure(task.scored)

    def finish(self, tables: Mapping[str, pl.DataFrame]) -> Tables:
        corpora = self.setup.corpora.values()
        parts = [part for corpus in corpora for part in on_shared_texts(corpus, tables["scores"])]
        return {"shared_metrics": pl.concat(parts)} if parts else {}
