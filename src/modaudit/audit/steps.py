"""One moderator through the experiments, in their order."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from modaudit.audit.file import Analysis
from modaudit.errors import InputError, listing
from modaudit.experiments import registry
from modaudit.experiments.allowances import Allowances
from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.context import Context
from modaudit.experiments.noise import Noise
from modaudit.experiments.own_texts import OwnTexts
from modaudit.results import Results, schema
from modaudit.results.manifest import AllocationRecord
from modaudit.results.tables import COMPARISONS
from modaudit.sampling.slices import with_slices
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule

# For a dataset and step, a moderator's scorer and that of the model which gives it hints.
AnswerSource = Callable[[str, Experiment], tuple[Scorer, Scorer | None]]


@dataclass(frozen=True, kw_only=True)
class AuditData(Setup):
    experiments: Sequence[type[Experiment]]
    assigned: Mapping[str, list[str]]  # the datasets of each moderator

    @classmethod
    def of(cls, analysis: Analysis, **others: Any) -> Self:
        shared = {key: getattr(analysis, key) for key in ("seed", "precision", "hints_from")}
        chosen = registry.chosen(analysis.experiments)
        return cls(settings=dict(analysis), experiments=chosen, **shared, **others)

    def with_slices(self) -> Self:
        own = [provider for each in self.experiments for provider in each.slices]
        for corpus in self.corpora.values():
            if taken := {each.name for each in own} & set(corpus.slices):
                raise InputError(
                    f"[datasets.{corpus.name}] slices: an experiment uses the name "
                    f"{listing(taken)} itself. Rename that column."
                )
        corpora = {n: replace(c, rows=with_slices(c.rows, own)) for n, c in self.corpora.items()}
        return replace(self, corpora=corpora)

    @cached_property
    def steps(self) -> list[Experiment]:
        needed = any(each.needs_scores for each in self.experiments)
        steps: list[Experiment] = [OwnTexts(self, needed=needed), Noise(self), Context(self)]
        for each in self.experiments:
            is_possible = self.facts is None or not each.needs_texts
            steps.append(each(self) if is_possible else AsBundled(self, each))
        return steps


class AsBundled(Experiment):
    """Without the texts, an experiment's tests are taken as given: they count in the correction.

    So are the tables of its that sentences quote.
    """

    name = "as bundled"
    tables = (COMPARISONS, *(table for each in registry.EXPERIMENTS for table in each.quoted))

    def __init__(self, setup: Setup, experiment: type[Experiment]) -> None:
        super().__init__(setup)
        self.experiment = experiment

    def run(self, task: Task) -> Tables:
        bundle, kinds = self.setup.bundle, self.experiment.finding_kinds
        if not (bundle and kinds and "comparisons" in bundle.tables):
            return {}
        tests = bundle["comparisons"].filter(pl.col("kind").is_in(kinds), **task.names)
        quoted = (each.name for each in self.experiment.quoted if each.name in bundle.tables)
        return {"comparisons": tests} | {n: bundle[n].filter(**task.names) for n in quoted}

    def conclude(self, results: Results, picked: Mapping[str, str]) -> Tables:
        if (bundle := self.setup.bundle) is None or self.experiment.finding_kinds:
            return {}
        return {t.name: bundle[t.name] for t in self.experiment.quoted if t.name in bundle.tables}


@dataclass
class Outcome:
    tables: defaultdict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    rules: dict[str, Rule] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    nearly_done: bool = False  # it had most of the answers that an allocated budget was to buy


def tasks(
    name: str, source: AnswerSource, data: AuditData, allowances: Allowances | None = None
) -> Iterator[tuple[Experiment, Task]]:
    """Each step covers all datasets before the next one draws on the budget."""
    own = [Task(data.corpora[dataset]) for dataset in data.assigned[name]]
    if allowances:
        allowances.ask_in_rounds(allowances.spending(own, lambda *at: source(*at)[0]))
    for step in data.steps:
        for task in own:
            task.scorer, task.hints = source(task.corpus.name, step)
            task.allowance = None
            if step.applies_to(task):
                if allowances:
                    allowances.grant(step, task)
                yield step, task


def audit_moderator(
    name: str, source: AnswerSource, data: AuditData, allocation: AllocationRecord | None = None
) -> Outcome:
    outcome = Outcome()
    allowances = Allowances(allocation, data, data.steps) if allocation else None
    for step, task in tasks(name, source, data, allowances):
        for table, rows in step.run(task).items():
            if schema.definition(table) not in step.tables:
                raise TypeError(f'"{table}" is not among the tables of "{step.name}".')
            outcome.tables[table].append(schema.checked(table, rows))
        if isinstance(step, OwnTexts):
            dataset = task.corpus.name
            outcome.rules[dataset] = task.scored.rule
            outcome.notes += [f'"{name}" on "{dataset}": {note}' for note in task.scored.notes]
    outcome.nearly_done = bool(allowances and allowances.nearly_done)
    return outcome
