"""The scorers: one for moderators that can be asked, one for answers that are looked up."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import takewhile
from typing import Any, Generic, TypeVar
from uuid import uuid4

import numpy as np
import polars as pl

from modaudit.errors import StoppedError, listing
from modaudit.moderators.base import LookedUp, Moderator, ModeratorSettings, Queried, Traits
from modaudit.moderators.categories import column_name
from modaudit.moderators.services.base import Service
from modaudit.scoring import repeats
from modaudit.scoring.account import Account
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers
from modaudit.scoring.budget import BudgetError
from modaudit.scoring.classes import Classes, Columns
from modaudit.scoring.context import RunContext
from modaudit.scoring.job import INTERRUPTED, Asker, Job
from modaudit.scoring.latency import Latency
from modaudit.scoring.local.runner import LocalAsker
from modaudit.scoring.metering import Meter
from modaudit.scoring.queries import Prepared, Queries, supported
from modaudit.scoring.quotes import Quoter
from modaudit.scoring.reading import AnswerReader
from modaudit.scoring.store.database import StoreError
from modaudit.scoring.store.index import ABSENT, DigestIndex, Rows
from modaudit.scoring.store.series import RANK, AnswerCache
from modaudit.scoring.store.snapshots import Series, key_of
from modaudit.status import Status

ModeratorT = TypeVar("ModeratorT", bound=Moderator[Any])

# So many incomplete answers are asked for again before the rest. If none has become whole, the
# moderator always leaves the category out, and a run pays for no more of them.
TRIAL_TEXTS = 32


@dataclass(frozen=True)
class Usage:
    """What a scorer sent in this run, and where the answers that it used came from."""

    queries: int = 0
    requests: int = 0
    cost: float | None = 0.0  # US dollars; None: unknown
    first_answer: datetime | None = None
    last_answer: datetime | None = None
    models: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    latency: Latency = field(default_factory=Latency)


class _Scorer(Generic[ModeratorT]):
    def __init__(self, moderator: ModeratorT) -> None:
        self.moderator = moderator
        self.name = moderator.name
        self.settings: ModeratorSettings = moderator.settings
        self.stopped: str | None = None
        self.is_over_budget = False  # that is why it stopped

    @property
    def traits(self) -> Traits:
        return self.moderator.traits


class LookUpScorer(_Scorer[LookedUp[Any]]):
    scores_new_texts = False

    def __init__(self, moderator: LookedUp[Any]) -> None:
        super().__init__(moderator)
        self._classes = Classes(moderator)

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        return self.stored(items)

    def stored(self, items: pl.DataFrame) -> Answers:
        found, categories = self.moderator.look_up(items)
        columns: Columns = {column_name(each.name): each.to_numpy() for each in categories}
        scores = self._classes.with_sums(columns, lambda: columns)
        categories = pl.DataFrame([pl.Series(*each, nan_to_null=True) for each in scores.items()])
        taken = pl.Series(supported(items, self.moderator))
        outcomes = found.select(
            status=pl.when(taken)
            .then("status")
            .otherwise(pl.lit(Status.UNSUPPORTED_LANGUAGE.value)),
            verdict=pl.when(taken).then("verdict"),
        )
        if categories.width and not taken.all():
            categories = categories.select(pl.when(taken).then(pl.all()))
        return Answers(_as_unsplit(outcomes), categories)

    def earlier(self, items: pl.DataFrame) -> Answers:
        return _not_asked(items)

    def usage(self) -> Usage:
        return Usage(warnings=tuple(self._classes.warnings()))


class QueryScorer(_Scorer[Queried[Any]]):
    scores_new_texts = True

    def __init__(self, moderator: Queried[Any], asker: Asker, context: RunContext) -> None:
        super().__init__(moderator)
        self.asker, self._context = asker, context
        self._trials_left: int | None = TRIAL_TEXTS  # None: asking again has helped
        self._lacked_answers = False

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        prepared = Prepared.of(repeats.expand(items, self.moderator.repeats), self.moderator)
        rows = self._reader.find(prepared.queries)
        self._lacked_answers |= bool((rows == ABSENT).any())
        try:
            self._ask_missing(prepared.queries, rows, purpose)
        except KeyboardInterrupt:
            self._context.stop(INTERRUPTED)
        except StoreError as error:
            self._context.stop(str(error))
        except StoppedError as error:
            self.stopped, self.is_over_budget = str(error), isinstance(error, BudgetError)
            if self.is_over_budget and self._context.budget.settings.allocate:
                self._settle_for_earlier_failures(prepared.queries)
        if (rows == ABSENT).any():
            # New answers may have shown a category that older ones lack. Those wait for a rerun.
            still_running = not (self.stopped or self._context.stopped)
            rows = self._reader.find(prepared.queries, keep_incomplete=still_running)
        if (rows == ABSENT).any():
            self.stopped = self.stopped or self._context.stopped
        return repeats.combine(self._reader.answers(prepared, rows), self.moderator.repeats)

    def stored(self, items: pl.DataFrame) -> Answers:
        return self._reader.stored(items)

    def earlier(self, items: pl.DataFrame) -> Answers:
        return self._earlier_reader.stored(items) if self._earlier_reader else _not_asked(items)

    def reasons(self, items: pl.DataFrame) -> pl.Series:
        """What the model said about each item, where the store has it."""
        return self._reader.reasons(items)

    def quoter(self, planned: dict[str, DigestIndex] | None = None) -> Quoter:
        """Quoters that share `planned` count a text once where their moderators share answers."""
        planned = {} if planned is None else planned
        quoted = planned.setdefault(self._cache.series.key, DigestIndex())
        return Quoter(self.moderator, self._reader, quoted, self.meter)

    def usage(self) -> Usage:
        times, models = self._cache.used_times_and_models()
        first = datetime.fromtimestamp(int(times.min()), UTC) if len(times) else None
        last = datetime.fromtimestamp(int(times.max()), UTC) if len(times) else None
        sent = self._account
        warnings = (*self._warnings(), *self._reader.warnings(), *self.asker.warnings())
        return Usage(
            sent.queries,
            sent.requests,
            sent.cost,
            first,
            last,
            tuple(models),
            warnings,
            sent.latency,
        )

    def _ask_missing(self, queries: Queries, rows: Rows, purpose: str) -> None:
        context = self._context
        offline = context.offline and (self._key or is_paid(self.moderator))
        if isinstance(self.asker, LocalAsker) and not offline and not context.stopped:
            self.asker.recheck(queries, rows, self._cache)
        if self.stopped or context.stopped or not (rows == ABSENT).any():
            return
        wanted = queries.distinct(rows == ABSENT)
        if offline:
            where = f'snapshot "{context.snapshot}"' if context.store.snapshots() else None
            raise StoppedError(
                f"The {where or 'store is empty or does not exist, so it'} lacks answers from "
                f'"{self.name}" for {len(wanted):,} or more texts. Run without --offline to ask '
                "for them."
            )
        self._ask(self._retry_incomplete(wanted, purpose), purpose)

    def _settle_for_earlier_failures(self, queries: Queries) -> None:
        """With nothing left to try them again, they stand, as they do offline.

        As texts not yet asked they would end the rounds, and all later answers would go unused.
        """
        self._cache.keep_failures, self._reader.asks_again = True, False
        if not len(self._reader.unanswered(queries)):
            self.stopped, self.is_over_budget = None, False

    def _retry_incomplete(self, wanted: Queries, purpose: str) -> Queries:
        """Ask again for the oldest incomplete answers. Gives what is then still worth asking."""
        reader, rows = self._reader, self._cache.find(wanted.digests)
        if self._trials_left is None or not len(again := np.flatnonzero(rows != ABSENT)):
            return wanted
        trial = wanted.take(np.sort(again[np.argsort(rows[again])[: self._trials_left]]))
        self._ask(trial, purpose)
        rows = reader.find(trial)
        if ((self._cache.ranks(rows) == RANK[Status.OK]) & ~reader.incomplete(trial, rows)).any():
            self._trials_left = None
        elif not self._context.stopped:
            self._trials_left -= len(trial)
            reader.asks_again = self._trials_left > 0
        return reader.unanswered(wanted)

    def _ask(self, wanted: Queries, purpose: str) -> None:
        context = self._context
        if context.stopped or not len(wanted):
            return
        job = Job(self.name, purpose, wanted, self._cache, self._account, context)
        if self.traits.exclusive is None and not self._account.queries:
            job.check = self._reader.check

        def keep_waiting() -> bool:
            job.note = "waiting for another run that asks the same moderator"
            job.report()
            return not context.stopped

        with self._cache.store.asking_lock(self._cache.series.key, keep_waiting) as alone:
            # The other run may have asked for some of these texts meanwhile.
            wanted = self._reader.unanswered(wanted)
            job = replace(job, queries=wanted, note=None, started=time.monotonic())
            try:
                job.report()
                if alone and len(wanted):
                    if not self._account.queries:
                        self._cache.store.begin(context.snapshot)
                    self.asker.ask(job)
            finally:
                job.note = None
                job.report()

    def _warnings(self) -> Iterator[str]:
        if (damaged := self._cache.damaged) and self._lacked_answers:
            yield (
                f"The store holds {damaged:,} damaged answer{'s' * (damaged > 1)} of "
                f'"{self.name}". Such an answer is never used: its text counts as not yet asked.'
            )
        if len(models := self._cache.models) > 1:
            yield (
                f'The model version of "{self.name}" changed within the snapshot '
                f'"{self._context.snapshot}" ({listing(models)}), so its figures may mix models. '
                "Start a new snapshot with --snapshot NAME to ask one version for all texts."
            )
        if self.meter and self.meter.uncounted and self._account.cost:
            yield self.meter.warning()
        budget = self._context.budget
        capped = budget.settings.max_cost is not None and self._account.cost
        if capped and (unpriced := budget.unpriced_queries()):
            yield (
                f"max_cost leaves out {unpriced:,} texts that were sent earlier in this snapshot "
                "at an unknown price."
            )

    @cached_property
    def _key(self) -> str | None:
        if (described := self.moderator.store_key()) is None:
            return None
        return key_of({"kind": self.settings.kind, "moderator": dict(described)})

    @cached_property
    def _cache(self) -> AnswerCache:
        context = self._context
        series = Series(context.snapshot, self._key or uuid4().hex, self.settings.kind)
        store = context.store if self._key else context.scratch
        return AnswerCache(store, series, keep_failures=context.offline)

    @cached_property
    def _reader(self) -> AnswerReader:
        return AnswerReader(self.moderator, self._cache)

    @cached_property
    def _earlier_reader(self) -> AnswerReader | None:
        if self._key is None:
            return None
        store, current = self._context.store, self._context.snapshot
        asked_in = store.snapshots(self._key)
        before = takewhile(lambda name: name != current, store.snapshots())
        if not (names := [name for name in before if name in asked_in]):
            return None
        series = Series(names[-1], self._key, self.settings.kind)
        return AnswerReader(self.moderator, AnswerCache(store, series, keep_failures=True))

    @cached_property
    def _account(self) -> Account:
        # Money spent on a service is remembered even if its answers are not.
        paid = key_of({"name": self.name}) if is_paid(self.moderator) else None
        return Account(self._context.budget, self.moderator, self._key or paid, self.meter)

    @cached_property
    def meter(self) -> Meter | None:
        if isinstance(self.moderator, Service) and self.moderator.counts_tokens and self._key:
            return Meter(self.moderator, self._context.store.database, self._key)
        return None


def is_paid(moderator: Queried[Any]) -> bool:
    """Whether asking may cost money. A service counts even where it is free."""
    return isinstance(moderator, Service) or moderator.cost(["text"]) != 0


def _as_unsplit(outcomes: pl.DataFrame) -> pl.DataFrame:
    return outcomes.with_columns(pieces=1, truncated=False).cast(OUTCOME_SCHEMA)


def _not_asked(items: pl.DataFrame) -> Answers:
    statuses = pl.repeat(Status.NOT_ASKED.value, len(items), eager=True).alias("status")
    return Answers(_as_unsplit(statuses.to_frame().with_columns(verdict=None)), pl.DataFrame())
