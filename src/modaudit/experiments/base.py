"""The protocol of an experiment. A plan, a run and the check of a bundle all go through it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from modaudit.datasets.corpus import Corpus
from modaudit.experiments.planning import DryRun, Planned
from modaudit.identity import Lexicon
from modaudit.results import Results
from modaudit.results.schema import Table
from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.errors import CodedError
from modaudit.sampling.labels.design import LabelDesign
from modaudit.sampling.rounds.cells import RowSample
from modaudit.sampling.rounds.spending import Sampler
from modaudit.sampling.slices import SliceProvider
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.store.cache import Cache
from modaudit.settings import ExperimentSettings

Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Scored:
    """`rows` are the corpus rows, in order, with the columns of `Rule.apply` and `evaluated`.

    `evaluated` is false for rows that chose the "best" categories. `design` also covers
    early stopping, and `weight` is its weight.
    """

    moderator: str
    corpus: Corpus
    rule: Rule
    answers: Answers
    rows: pl.DataFrame
    design: SamplingDesign
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What is settled before the first query, the same for every moderator."""

    settings: Mapping[str, Any]  # the audit file's tables, by name
    seed: int
    precision: float | None
    hints_from: str | None
    lexicon: Lexicon
    corpora: Mapping[str, Corpus]
    offline: bool
    coded: Collection[CodedError] = ()  # the errors that people have coded after earlier runs
    cache: Cache = field(default_factory=Cache)  # starts empty where a bundle is checked
    bundle: Results | None = None  # the one that is being checked
    facts: Mapping[str, Any] | None = None  # from `without_texts`, if that bundle has no texts


@dataclass
class Task:
    """One moderator on one dataset. It goes from one experiment to the next."""

    corpus: Corpus
    scorer: Scorer = field(init=False)
    hints: Scorer | None = None  # a free model, to make early stopping go further
    scored: Scored = field(init=False)  # the dataset's own texts; only with `needs_scores`
    rule: Rule | None = None  # theirs, if they were scored
    scores_complete: bool = True  # false in a plan, while some of them are still to be asked
    allowance: int | None = None  # the queries that this step may send, if the budget is allocated
    samplers: dict[str, Sampler] = field(default_factory=dict)  # by step, after the rounds

    @property
    def names(self) -> dict[str, str]:
        return {"moderator": self.scorer.name, "dataset": self.corpus.name}


class Experiment:
    """A subclass gives `name`, `tables` and `run`, and overrides what differs for it."""

    name: ClassVar[str]
    tables: ClassVar[tuple[Table, ...]]
    settings_types: ClassVar[Mapping[str, type[ExperimentSettings]]] = {}
    slices: ClassVar[tuple[SliceProvider, ...]] = ()
    finding_kinds: ClassVar[tuple[str, ...]] = ()  # the values of `kind` in its `comparisons`
    by_default: ClassVar[bool] = False
    needs_scores: ClassVar[bool] = False
    sends_texts: ClassVar[bool] = True  # so it has a line in the plan
    runs_on_recorded: ClassVar[bool] = False  # even so; it handles answers that cannot be had
    reads_twins: ClassVar[bool] = False  # those that a dataset brings
    expensive: ClassVar[bool] = False  # a plan over budget proposes to leave it out
    asks_in_rounds: ClassVar[bool] = False  # of an allocated budget, through its `sampler`
    budget_share: float = 0  # or else its weight there; it then keeps to `task.allowance`
    by_item: ClassVar[bool] = False  # it asks about a dataset's own rows, so logs go by their ids
    needs_texts: ClassVar[bool] = True  # a bundle without texts cannot recompute it
    quoted: ClassVar[tuple[Table, ...]] = ()  # its public tables that the summary or caveats read

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def needs_new_texts(cls) -> bool:
        """Whether recorded answers can give none of its figures."""
        return cls.sends_texts

    @staticmethod
    def remarks(settings: Any, corpus: Corpus) -> list[str]:
        """What to know before paying for it on a dataset. `settings` is its own table, if any."""
        return []

    def applies_to(self, task: Task) -> bool:
        if self.sends_texts and not (task.scorer.scores_new_texts or self.runs_on_recorded):
            return False
        wanted = getattr(self.setup.settings.get(self.name), "datasets", None)
        return wanted is None or task.corpus.name in wanted

    def run(self, task: Task) -> Tables:
        """Must follow from the setup and the answers alone. May run in several threads at once."""
        raise NotImplementedError

    def sampler(self, task: Task, sample: RowSample) -> Sampler | None:
        """How it takes part in the rounds. `run` then finds that in `task.samplers`."""
        return None

    def finish(self, tables: Mapping[str, pl.DataFrame]) -> Tables:
        """Tables about no one moderator, from the joined tables of all."""
        return {}

    def conclude(self, results: Results, picked: Mapping[str, str]) -> Tables:
        """Tables that need all other figures first. `picked`: datasets with unfit labels."""
        return {}

    @staticmethod
    def claim(row: Mapping[str, Any], titles: Mapping[str, str]) -> str:
        """A finding in words, to follow "In DATASET, MODERATOR". `titles` name the variations."""
        raise NotImplementedError

    @staticmethod
    def from_label_sample(
        results: Results, dataset: str, design: LabelDesign
    ) -> list[tuple[str, pl.DataFrame]]:
        """Rows by table, in place of the dataset's own. Runs again when labels come."""
        return []

    def plan(self, task: Task, dry_run: DryRun) -> Planned:
        """What `run` would ask. `dry_run` is the task's scorer."""
        self.run(task)
        known = dry_run.complete and (task.scores_complete or not self.needs_scores)
        hinted = self.setup.precision and self.setup.hints_from  # a plan has no hints
        if (hinted or not known) and (items := self.all_items(task)) is not None:
            return Planned([items], ceiling=True)
        return Planned(dry_run.calls)

    def all_items(self, task: Task) -> pl.DataFrame | None:
        """All that `run` could ask about, if its choice depends on answers still to come."""
        return None

    # The rest matters only to an experiment that needs more than the answers to be recomputed.

    def evidence(self) -> Tables:
        """What else the run used."""
        return {}

    @staticmethod
    def evidence_names(datasets: int, *, with_texts: bool) -> dict[str, bool]:
        """The evidence that a bundle may hold, and whether it must."""
        return {}

    def without_texts(
        self, clusters: Mapping[str, Mapping[str, str]], *, stopped: bool
    ) -> tuple[Tables, dict[str, Any]]:
        """Evidence and facts in place of the texts. `clusters` has their new names by dataset."""
        return {}, {}

    def unconfirmed(self, *, lacks_answers: bool) -> dict[str, str]:
        """By table, why an honest bundle's rows for a task could not be recomputed here."""
        return {}

    @staticmethod
    def withhold(tables: Mapping[str, pl.DataFrame], *, with_texts: bool) -> Tables:
        """Those of its tables that repeat a private setting, without it."""
        return {}
