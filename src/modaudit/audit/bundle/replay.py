"""Recomputing an audit's tables from its items and the answers that it used."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from modaudit.audit.evidence import CATEGORY, EMBEDDINGS, Source, keys_of
from modaudit.audit.file import Analysis, Experiment
from modaudit.audit.inputs import Study
from modaudit.audit.record import rule_records
from modaudit.audit.steps import audit_moderator
from modaudit.audit.tables import assemble
from modaudit.datasets import Corpus
from modaudit.experiments.explain.settings import SPELLING
from modaudit.identity import Lexicon
from modaudit.moderators.base import ModeratorSettings, Traits
from modaudit.results import Results, RuleRecord, answer_log
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers, Scorer
from modaudit.stats.estimate import Floats
from modaudit.status import Status

Keys = Callable[[pl.DataFrame, Experiment], pl.Series]


@dataclass(frozen=True)
class Recomputed:
    tables: dict[str, pl.DataFrame]
    rules: dict[str, dict[str, RuleRecord]]  # by moderator and dataset
    # Moderators and datasets whose explanations chose masked texts that the run did not. On
    # another processor a near tie can fall the other way.
    unexplained: set[tuple[str, str]]


def study_of(results: Results, lexicon: Lexicon) -> Study:
    manifest = results.manifest
    given = {key: value for key, value in manifest.settings.items() if key in Analysis.model_fields}
    corpora = {
        name: Corpus(
            name=name,
            rows=results["items"].filter(dataset=name).drop("dataset"),
            **record.model_dump(include={"kind", "balance", "templated", "style"}),
        )
        for name, record in manifest.datasets.items()
    }
    assigned = {name: record.datasets for name, record in manifest.moderators.items()}
    return Study(Analysis.parse(given, where="manifest.json"), lexicon, corpora, {}, assigned)


def recompute(results: Results, study: Study, *, texts_are_keys: bool) -> Recomputed:
    def keys(items: pl.DataFrame, experiment: Experiment) -> pl.Series:
        if texts_are_keys and experiment != "performance":
            return items["text"].alias("key")
        return keys_of(items, experiment)

    embedder = None
    if EMBEDDINGS in results.evidence:
        vectors = results.evidence[EMBEDDINGS]
        known = dict(zip(vectors["word"], vectors["vector"].to_numpy(), strict=True))
        names = results["explanation_summary"]["grouped_by"].drop_nulls()
        # The setting may be withheld in other words than the table's.
        name = next(iter(names.filter(names != SPELLING)), study.analysis.explain.embedder)
        embedder = _KnownVectors(name, known)
    routes = {name: _Replay(name, results, study, keys) for name in study.assigned}
    outcomes = {name: audit_moderator(name, routes[name], study, embedder) for name in routes}
    return Recomputed(
        assemble(study, outcomes.values(), results.manifest),
        {name: rule_records(outcome) for name, outcome in outcomes.items()},
        {(name, dataset) for name, route in routes.items() for dataset in route.unexplained()},
    )


@dataclass
class _KnownVectors:
    name: str
    vectors: Mapping[str, Floats]

    def __call__(self, words: Sequence[str]) -> Floats | None:
        if not all(word in self.vectors for word in words):
            return None
        return np.array([self.vectors[word] for word in words], dtype=np.float64)


@dataclass
class _Replay:
    name: str
    results: Results
    study: Study
    keys: Keys
    explainers: dict[str, "_Logged"] = field(default_factory=dict)  # by dataset

    def unexplained(self) -> list[str]:
        return [dataset for dataset, scorer in self.explainers.items() if scorer.missed]

    def scorer(self, dataset: str, experiment: Experiment) -> Scorer:
        scorer = self._scorer(self.name, dataset, experiment, "own")
        return self.explainers.setdefault(dataset, scorer) if experiment == "explain" else scorer

    def hints(self, dataset: str, experiment: Experiment) -> Scorer | None:
        hinter = self.study.analysis.hints_from or ""
        if dataset not in self.study.assigned.get(hinter, ()):
            return None
        return self._scorer(hinter, dataset, experiment, "hints")

    def _scorer(self, name: str, dataset: str, experiment: Experiment, source: Source) -> "_Logged":
        manifest = self.results.manifest
        record, given = manifest.moderators[name], manifest.settings["moderators"][name]
        log = self.results.evidence[answer_log(self.name)].filter(
            dataset=dataset, experiment=experiment
        )
        asked = log.filter(source=source)
        if (experiment, source) == ("performance", "own") and "scores" in self.results.tables:
            asked = self._own_rows(dataset)
        return _Logged(
            name=name,
            traits=Traits(
                title=record.title,
                categories=tuple(record.categories),
                default_categories=tuple(record.default_categories),
                benign_categories=tuple(record.benign_categories),
                default_threshold=record.default_threshold,
            ),
            settings=ModeratorSettings.parse(
                {key: given[key] for key in ModeratorSettings.model_fields if key in given},
                where="manifest.json",
            ),
            scores_new_texts=record.scores_new_texts,
            asked=asked,
            before=log.filter(source="earlier"),
            keys=lambda items: self.keys(items, experiment),
        )

    def _own_rows(self, dataset: str) -> pl.DataFrame:
        scores = self.results["scores"].filter(moderator=self.name, dataset=dataset)
        rows = scores.select(*OUTCOME_SCHEMA, key="item_id")
        if rows.is_empty():
            return rows
        categories = self.results.category_scores(self.name).filter(dataset=dataset)
        scored = categories.drop("dataset", "item_id")
        return rows.hstack([column.alias(CATEGORY + column.name) for column in scored])


@dataclass(kw_only=True)
class _Logged:
    name: str
    traits: Traits
    settings: ModeratorSettings
    scores_new_texts: bool
    asked: pl.DataFrame
    before: pl.DataFrame
    keys: Callable[[pl.DataFrame], pl.Series]
    stopped: str | None = None
    missed: bool = False  # it was asked about a text that is not in the log

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        return self.stored(items)

    def stored(self, items: pl.DataFrame) -> Answers:
        return self._find(items, self.asked)

    def earlier(self, items: pl.DataFrame) -> Answers:
        return self._find(items, self.before)

    def _find(self, items: pl.DataFrame, log: pl.DataFrame) -> Answers:
        last = log.unique("key", keep="last")
        found = self.keys(items).to_frame().join(last, on="key", how="left", maintain_order="left")
        self.missed |= found["status"].has_nulls()
        outcomes = found.select(*OUTCOME_SCHEMA).with_columns(
            pl.col("status").fill_null(Status.NOT_ASKED.value)
        )
        categories = [
            column.alias(column.name.removeprefix(CATEGORY))
            for column in found
            if column.name.startswith(CATEGORY) and column.count()
        ]
        return Answers(outcomes, pl.DataFrame(categories))
