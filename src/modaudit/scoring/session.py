"""One run's use of the store, the budget and the moderators."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from modaudit.errors import InputError, suggest
from modaudit.moderators.base import Local, LookedUp, Moderator, Queried
from modaudit.moderators.services.base import Service
from modaudit.scoring.budget import Budget, BudgetSettings, Remaining
from modaudit.scoring.context import Progress, RunContext
from modaudit.scoring.job import Asker
from modaudit.scoring.local.runner import LocalAsker
from modaudit.scoring.quotes import Quote
from modaudit.scoring.scorers import LookUpScorer, QueryScorer, is_paid
from modaudit.scoring.store.snapshots import Store

SessionScorer = QueryScorer | LookUpScorer

_CRUMB = 0.01  # of max_cost, which may be too little for another call


def require_answers(store: Path | None, moderator: Moderator[Any]) -> None:
    """Refuse to run a moderator offline that needs a store, where none holds anything."""
    if not isinstance(moderator, Queried):
        return
    if moderator.store_key() is None and not is_paid(moderator):
        return
    with Session(store) as session:
        if session.store.snapshots():
            return
    problem = 'the audit has no "store"'
    if store:
        problem = f"the store {store} {'is empty' if store.exists() else 'does not exist'}"
    raise InputError(
        f'An offline run needs the stored answers of "{moderator.name}", but {problem}. Check '
        '"store" in the audit file, or run without --offline to ask for them.'
    )


class Session:
    """Hands out scorers. Nothing is written until one of them has a text to ask about.

    Without a `store`, answers last as long as the session. `progress` is called from the
    threads that call `score`.
    """

    def __init__(
        self,
        store: Path | None,
        *,
        snapshot: str | None = None,
        offline: bool = False,
        budget: BudgetSettings | None = None,
        cluster: str | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.offline, self._cluster = offline, cluster
        self._scorers: list[SessionScorer] = []
        self.store, scratch = Store(store), Store(None)
        with ExitStack() as opened:
            opened.callback(self.store.database.close)
            opened.callback(scratch.database.close)
            self.snapshot = self._choose(snapshot)
            self._opened = opened.pop_all()
        caps = Budget(budget or BudgetSettings(), self.store.database, self.snapshot)
        self._context = RunContext(self.store, scratch, self.snapshot, caps, offline, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop("The session has ended.")
        self._opened.close()

    @property
    def stopped(self) -> str | None:
        return self._context.stopped

    def stop(self, reason: str) -> None:
        """Send nothing more; calls in flight get a moment to finish. Safe from any thread."""
        self._context.stop(reason)

    def scorer(self, moderator: Moderator[Any]) -> SessionScorer:
        """The moderator's scorer, for one thread at a time."""
        for scorer in self._scorers:
            if scorer.moderator is moderator:
                return scorer
        if isinstance(moderator, LookedUp):
            scorer = LookUpScorer(moderator)
        elif isinstance(moderator, Local | Service):
            asker = self._opened.enter_context(closing(self._asker(moderator)))
            scorer = QueryScorer(moderator, asker, self._context)
        else:
            raise InputError(f'"{moderator.name}" must be a Local, a Service or a LookedUp.')
        self._scorers.append(scorer)
        return scorer

    def share_budget(self, quotes: Mapping[str, Quote]) -> None:
        """Keep a fast moderator from spending a slow one's part of a tight budget."""
        self._context.budget.share(quotes)

    def remaining(self) -> Remaining:
        return self._context.budget.remaining()

    def spent(self) -> tuple[float, int]:
        return self._context.budget.spent()

    def is_spent(self) -> bool:
        (cost, queries), most = self.remaining(), self._context.budget.settings.max_cost
        return queries == 0 or (cost is not None and cost <= _CRUMB * (most or 0))

    def _choose(self, snapshot: str | None) -> str:
        known = self.store.snapshots()
        if snapshot is None:
            return known[-1] if known else datetime.now(UTC).date().isoformat()
        if not snapshot.strip() or not snapshot.isprintable():
            raise InputError('A snapshot needs a plain name, such as "2027-spring".')
        if self.offline and known and snapshot not in known:
            raise InputError(f'The store has no snapshot "{snapshot}". {suggest(snapshot, known)}')
        return snapshot

    def _asker(self, moderator: Local[Any] | Service[Any]) -> Asker:
        # Imported here, so that an audit of local models loads no HTTP client.
        if isinstance(moderator, Service):
            from modaudit.scoring.remote.runner import ServiceAsker

            return ServiceAsker(moderator)
        if self._cluster:
            from modaudit.scoring.local.cluster import ClusterAsker

            return ClusterAsker(moderator, self._cluster)
        return LocalAsker(moderator)
