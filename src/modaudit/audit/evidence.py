"""Keeping the answers that a run used, so that its tables can be recomputed without asking.

A log has a row for each answer: the step that used it, a `key` for the text, and what came back.
It leaves out the answers on a dataset's own rows, which the result tables hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from threading import Lock
from typing import Literal

import numpy as np
import polars as pl

from modaudit.audit.file import Experiment
from modaudit.experiments.explain.embedder import Embedder
from modaudit.moderators.base import ModeratorSettings, Traits
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers, Scorer
from modaudit.stats.estimate import Floats
from modaudit.tabular import rows_at_once

Source = Literal["own", "earlier", "hints"]

LOG_SCHEMA = pl.Schema(
    {"dataset": pl.String, "experiment": pl.String, "source": pl.String, "key": pl.String}
    | dict(OUTCOME_SCHEMA)
)
CATEGORY = "category:"  # before the name of each further column
EMBEDDINGS = "embeddings"


def keys_of(items: pl.DataFrame, experiment: Experiment) -> pl.Series:
    if experiment == "performance":
        return items["item_id"].alias("key")
    keys = [
        blake2b(text.encode(), digest_size=12).hexdigest()
        for part in items.iter_slices(rows_at_once(items))
        for text in part["language"] + "\n" + part["text"]
    ]
    return pl.Series("key", keys, pl.String)


@dataclass
class Shared:
    """A scorer that takes turns between its own audit and those that it gives hints to."""

    scorer: Scorer
    lock: Lock = field(default_factory=Lock)


class LoggedRoute:
    def __init__(self, own: Shared, hinter: Shared | None, hinted: Sequence[str]) -> None:
        self._own, self._hinter, self._hinted = own, hinter, hinted
        self._parts = [pl.DataFrame(schema=LOG_SCHEMA)]

    def scorer(self, dataset: str, experiment: Experiment) -> Scorer:
        return _LoggingScorer(self._own, self._parts, dataset, experiment, "own")

    def hints(self, dataset: str, experiment: Experiment) -> Scorer | None:
        if self._hinter is None or dataset not in self._hinted:
            return None
        return _LoggingScorer(self._hinter, self._parts, dataset, experiment, "hints")

    def log(self) -> pl.DataFrame:
        return pl.concat(self._parts, how="diagonal")


class ScorerView:
    """Looks like another scorer. A subclass changes how it answers."""

    def __init__(self, inner: Scorer) -> None:
        self._inner = inner
        self.name: str = inner.name
        self.traits: Traits = inner.traits
        self.settings: ModeratorSettings = inner.settings
        self.scores_new_texts: bool = inner.scores_new_texts

    @property
    def stopped(self) -> str | None:
        return self._inner.stopped

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        return self._inner.score(items, purpose)

    def stored(self, items: pl.DataFrame) -> Answers:
        return self._inner.stored(items)

    def earlier(self, items: pl.DataFrame) -> Answers:
        return self._inner.earlier(items)


class _LoggingScorer(ScorerView):
    def __init__(
        self,
        shared: Shared,
        parts: list[pl.DataFrame],
        dataset: str,
        experiment: Experiment,
        source: Source,
    ) -> None:
        super().__init__(shared.scorer)
        self._lock, self._parts = shared.lock, parts
        self._dataset, self._experiment, self._source = dataset, experiment, source

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        with self._lock:
            answers = super().score(items, f"{self._dataset}: {purpose}")
        if (self._experiment, self._source) != ("performance", "own"):
            self._keep(items, answers, self._source)
        return answers

    def earlier(self, items: pl.DataFrame) -> Answers:
        with self._lock:
            answers = super().earlier(items)
        if (answers.outcomes["status"] == "ok").any():
            self._keep(items, answers, "earlier")
        return answers

    def _keep(self, items: pl.DataFrame, answers: Answers, source: Source) -> None:
        step = {"dataset": self._dataset, "experiment": self._experiment, "source": source}
        rows = answers.outcomes.select(
            *(pl.lit(value).alias(name) for name, value in step.items()),
            keys_of(items, self._experiment),
            pl.all(),
        )
        scores = [column.alias(CATEGORY + column.name) for column in answers.categories]
        self._parts.append(rows.hstack(scores))


class LoggedEmbedder:
    """Gives each word one vector for the whole run, and keeps it."""

    def __init__(self, inner: Embedder) -> None:
        self._inner, self.name = inner, inner.name
        self._vectors: dict[str, Floats] = {}
        self._lock = Lock()

    def __call__(self, words: Sequence[str]) -> Floats | None:
        with self._lock:
            if new := [word for word in words if word not in self._vectors]:
                if (vectors := self._inner(new)) is None:
                    return None
                self._vectors.update(zip(new, vectors.astype(np.float32), strict=True))
            return np.array([self._vectors[word] for word in words], dtype=np.float64)

    def log(self) -> dict[str, pl.DataFrame]:
        if not self._vectors:
            return {}
        table = pl.DataFrame(
            {"word": list(self._vectors), "vector": np.stack([*self._vectors.values()])}
        )
        return {EMBEDDINGS: table.sort("word")}
