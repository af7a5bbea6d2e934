"""What all scorers of one session share."""

from collections.abc import Callable
from dataclasses import dataclass

from modaudit.scoring.budget import Budget
from modaudit.scoring.store.snapshots import Store


@dataclass(frozen=True)
class Progress:
    moderator: str
    purpose: str
    done: int  # texts of this call to `score`
    total: int
    rate: float | None  # texts a second
    seconds_left: float | None
    cost: float | None  # US dollars for this moderator in this run; None: unknown
    note: str | None = None  # what it is waiting for
    warning: str | None = None  # a sentence that should not wait for the end; given once


@dataclass
class RunContext:
    store: Store
    scratch: Store  # for the answers that are not kept
    snapshot: str
    budget: Budget
    offline: bool
    progress: Callable[[Progress], None] | None
    stopped: str | None = None

    def stop(self, reason: str) -> None:
        """The first reason given stays. This takes no lock."""
        self.stopped = self.stopped or reason
