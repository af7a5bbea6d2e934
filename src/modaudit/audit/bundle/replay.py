"""Recomputing an audit's tables from its items and the answers that it used."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

from modaudit.audit.answer_log import CATEGORY, Source, keys_of
from modaudit.audit.file import Analysis
from modaudit.audit.label_tables import LABEL_EVIDENCE
from modaudit.audit.record import rule_records
from modaudit.audit.steps import AuditData, audit_moderator
from modaudit.audit.tables import assemble
from modaudit.datasets import Corpus
from modaudit.datasets.corpus import CORPUS_SCHEMA, FURTHER_COLUMNS
from modaudit.experiments import registry
from modaudit.experiments.base import Experiment
from modaudit.experiments.own_texts import OwnTexts
from modaudit.identity import Lexicon
from modaudit.moderators.base import ModeratorSettings, Traits
from modaudit.results import Manifest, Results, RuleRecord, answer_log
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers, Scorer
from modaudit.status import Status

_WITH_LANGUAGES = 5  # the first method version whose lexicons have several


@dataclass(frozen=True)
class Recomputed:
    tables: dict[str, pl.DataFrame]
    rules: dict[str, dict[str, RuleRecord]]  # by moderator and dataset
    # By table, and then by moderator and dataset, why those rows could not be recomputed.
    unconfirmed: dict[str, dict[tuple[str, str], str]]


def data_of(results: Results, lexicon: Lexicon) -> AuditData:
    manifest = results.manifest
    keys = {*Analysis.model_fields, *registry.settings_types()}
    given = {key: value for key, value in manifest.settings.items() if key in keys}
    corpora = {
        name: Corpus(
            name=name,
            rows=results["items"].filter(dataset=name).select(*CORPUS_SCHEMA, FURTHER_COLUMNS),
            **record.model_dump(include={"kind", "balance", "templated", "style", "dropped"}),
        )
        for name, record in manifest.datasets.items()
    }
    assigned = {name: record.datasets for name, record in manifest.moderators.items()}
    if manifest.method_version < _WITH_LANGUAGES:
        lexicon = lexicon.alone()
    analysis = Analysis.parse(given, where="manifest.json")
    return AuditData.of(analysis, lexicon=lexicon, corpora=corpora, assigned=assigned, offline=True)


def recompute(results: Results, data: AuditData) -> Recomputed:
    data = replace(data, bundle=results)
    sources = {name: _Replay(name, results, data) for name in data.assigned}
    outcomes = {
        name: audit_moderator(name, sources[name].scorers, data, record.allocation)
        for name, record in results.manifest.moderators.items()
    }
    unconfirmed: dict[str, dict[tuple[str, str], str]] = {}
    for name, source in sources.items():
        for dataset, step, scorer in source.used:
            for table, why in step.unconfirmed(lacks_answers=scorer.missed).items():
                unconfirmed.setdefault(table, {})[name, dataset] = why
    rules = {name: rule_records(outcome) for name, outcome in outcomes.items()}
    tables = assemble(data, outcomes.values(), results.manifest, results.evidence)
    return Recomputed(tables, rules, unconfirmed)


def evidence_names(manifest: Manifest, *, with_texts: bool) -> dict[str, bool]:
    """The evidence that a bundle may hold, and whether it must."""
    count = len(manifest.datasets)
    names = dict.fromkeys(map(answer_log, manifest.moderators), True)
    names |= {f"order_{number}": False for number in range(count) if not with_texts}
    names |= dict.fromkeys(LABEL_EVIDENCE, False)
    for experiment in registry.chosen(manifest.settings["experiments"]):
        names |= experiment.evidence_names(count, with_texts=with_texts)
    return names


@dataclass
class _Replay:
    name: str
    results: Results
    data: AuditData
    used: list[tuple[str, Experiment, "_Logged"]] = field(default_factory=list)

    def scorers(self, dataset: str, step: Experiment) -> tuple[Scorer, Scorer | None]:
        own = self._scorer(self.name, dataset, step, "own")
        self.used.append((dataset, step, own))
        hinter = self.data.hints_from or ""
        is_hinted = dataset in self.data.assigned.get(hinter, ())
        return own, self._scorer(hinter, dataset, step, "hints") if is_hinted else None

    def _scorer(self, name: str, dataset: str, step: Experiment, source: Source) -> "_Logged":
        manifest = self.results.manifest
        record, given = manifest.moderators[name], manifest.settings["moderators"][name]
        log = self.results.evidence[answer_log(self.name)].filter(
            dataset=dataset, experiment=step.name
        )
        asked = log.filter(source=source)
        if isinstance(step, OwnTexts) and source == "own" and "scores" in self.results.tables:
            asked = self._own_rows(dataset)
        has_keys = self.data.facts is not None and not step.by_item  # in place of the texts
        return _Logged(
            name=name,
            traits=Traits(
                title=record.title,
                takes_context=record.takes_context,
                categories=tuple(record.categories),
                default_categories=tuple(record.default_categories),
                benign_categories=tuple(record.benign_categories),
                default_threshold=record.default_threshold,
                varies=record.varies,
            ),
            settings=ModeratorSettings.parse(
                {key: given[key] for key in ModeratorSettings.model_fields if key in given},
                where="manifest.json",
            ),
            scores_new_texts=record.scores_new_texts,
            asked=asked,
            before=log.filter(source="earlier"),
            keys=lambda items: items["text"].alias("key") if has_keys else keys_of(items, step),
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
