"""One moderator through the experiments, in their order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import polars as pl

from modaudit.audit.file import Analysis
from modaudit.datasets import Corpus
from modaudit.experiments import registry
from modaudit.experiments.as_bundled import AsBundled
from modaudit.experiments.base import Experiment, Setup, Task
from modaudit.experiments.own_texts import OwnTexts
from modaudit.identity import Lexicon
from modaudit.results import Results, schema
from modaudit.sampling.slices import with_slices
from modaudit.scoring.answers import Scorer
from modaudit.scoring.rule import Rule


@dataclass(frozen=True)
class AuditData:
    """What the experiments work on."""

    analysis: Analysis
    lexicon: Lexicon
    corpora: Mapping[str, Corpus]
    assigned: Mapping[str, list[str]]  # the datasets of each moderator
    offline: bool = True
    bundle: Results | None = None  # as in `Setup`
    facts: Mapping[str, Any] | None = None

    @cached_property
    def setup(self) -> Setup:
        analysis, corpora = self.analysis, self.corpora
        if self.facts is None:  # a bundle without texts brings its slices
            slices = [s for each in registry.chosen(analysis.experiments) for s in each.slices]
            corpora = {n: replace(c, rows=with_slices(c.rows, slices)) for n, c in corpora.items()}
        return Setup(
            settings=analysis.model_extra or {},
            seed=analysis.seed,
            precision=analysis.precision,
            hinted=bool(analysis.hints_from),
            lexicon=self.lexicon,
            corpora=corpora,
            offline=self.offline,
            bundle=self.bundle,
            facts=self.facts,
        )

    @cached_property
    def steps(self) -> list[Experiment]:
        chosen, setup = registry.chosen(self.analysis.experiments), self.setup
        steps: list[Experiment] = [
            OwnTexts(setup, needed=any(each.needs_scores for each in chosen))
        ]
        for each in chosen:
            is_possible = self.facts is None or not each.needs_texts
            steps.append(each(setup) if is_possible else AsBundled(setup, each))
        return steps


class AnswerSource(Protocol):
    """Where one moderator's answers come from: a run, the store alone, or a bundle."""

    def scorers(self, dataset: str, step: Experiment) -> tuple[Scorer, Scorer | None]:
        """Its own, and that of the model which gives it hints."""


@dataclass
class Outcome:
    tables: defaultdict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    rules: dict[str, Rule] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def tasks(name: str, source: AnswerSource, data: AuditData) -> Iterator[tuple[Experiment, Task]]:
    """Each step covers all datasets before the next one draws on the budget."""
    own = [Task(data.setup.corpora[dataset]) for dataset in data.assigned[name]]
    for step in data.steps:
        for task in own:
            task.scorer, task.hints = source.scorers(task.corpus.name, step)
            if step.applies_to(task):
                yield step, task


def audit_moderator(name: str, source: AnswerSource, data: AuditData) -> Outcome:
    outcome = Outcome()
    for step, task in tasks(name, source, data):
        for table, rows in step.run(task).items():
            if schema.definition(table) not in step.tables:
                raise TypeError(f'"{table}" is not among the tables of "{step.name}".')
            outcome.tables[table].append(schema.checked(table, rows))
        if isinstance(step, OwnTexts):
            dataset = task.corpus.name
            outcome.rules[dataset] = task.scored.rule
            outcome.notes += [f'"{name}" on "{dataset}": {note}' for note in task.scored.notes]
    return outcome
