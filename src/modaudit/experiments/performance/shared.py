"""The overall figures on the texts that every moderator answered, where their answers differ."""

import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.performance.metrics import overall
from modaudit.results.tables import SHARED_METRICS
from modaudit.status import MISSING

_ANSWER_COLUMNS = ("score", "flagged", "status", "verdict", "evaluated")


def on_shared_texts(corpus: Corpus, scores: pl.DataFrame) -> list[pl.DataFrame]:
    """Parts of the table `shared_metrics`; none if the same texts are missing for all.

    A moderator without any answer is left out, since nothing would be left to compare.
    """
    parts = scores.filter(dataset=corpus.name).partition_by("moderator", maintain_order=True)
    parts = [part for part in parts if part["flagged"].count()]
    missing = [part["status"].is_in([status.value for status in MISSING]) for part in parts]
    if all(own.equals(missing[0]) for own in missing):
        return []

    def across(column: str) -> pl.DataFrame:
        return pl.DataFrame({str(at): part[column] for at, part in enumerate(parts)})

    answered = across("flagged").select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    shared = answered & across("evaluated").min_horizontal()
    # Moderators are asked in one order, so the largest weight is that of the shortest sample.
    rows = corpus.rows.with_columns(weight=across("weight").max_horizontal())
    lacking = pl.DataFrame({str(at): own for at, own in enumerate(missing)}).max_horizontal()
    status = pl.when(shared).then("status").otherwise(pl.lit(MISSING[0].value))
    measured = []
    for part in parts:
        own = rows.hstack(part.select(_ANSWER_COLUMNS)).with_columns(status=status, evaluated=True)
        figures, name = overall(own.filter(shared | lacking), corpus), part["moderator"][0]
        measured.append(SHARED_METRICS.checked(figures, moderator=name, dataset=corpus.name))
    return measured
