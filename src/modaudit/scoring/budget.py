"""The hard caps, and each moderator's share of them."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from sqlite3 import Connection
from typing import Annotated, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from modaudit.errors import StoppedError
from modaudit.scoring.quotes import Quote
from modaudit.scoring.store.database import Database
from modaudit.settings import Settings

NANO = 10**9  # money is counted in whole nanodollars, so that sums are exact


class BudgetSettings(Settings):
    max_cost: NonNegativeFloat | None = None  # US dollars
    max_queries: NonNegativeInt | None = None  # texts sent
    allocate: bool = False  # fit the audit into the caps, rather than stop at them
    reserve: Annotated[float, Field(ge=0, lt=1)] = 0.02  # the share not allocated, for retries

    @model_validator(mode="after")
    def _has_something_to_allocate(self) -> Self:
        if self.allocate and self.max_cost is None and self.max_queries is None:
            raise ValueError("allocate needs max_queries or max_cost beside it")
        return self

    @property
    def more_room(self) -> str:
        """How to leave more for retries, and yet allocate the same texts."""
        reserve = 1 - (1 - self.reserve) / 1.25
        return f"raise the budget by a quarter and set reserve = {reserve:.6g}"

    def with_room_for(self, cost: float, queries: float) -> str:
        """The keys that allocate the same texts, under caps of at least so much."""
        caps = {"max_cost": (self.max_cost, cost), "max_queries": (self.max_queries, queries)}
        least = max(need / cap for cap, need in caps.values() if cap)
        # These factors leave nothing to round, which could allocate other texts.
        factors = (2**power * step for power in count() for step in (1.25, 1.6, 2))
        times = next(f for f in factors if f >= least and (f * (self.max_queries or 0)) % 1 == 0)
        keys = [f"{key} = {cap * times:.12g}" for key, (cap, _) in caps.items() if cap]
        return f"{', '.join(keys)} and reserve = {1 - (1 - self.reserve) / times:.12g}"


class Remaining(NamedTuple):
    """None: no cap."""

    cost: float | None
    queries: int | None


class CapError(StoppedError):
    """A call would pass the budget or a daily limit."""


class BudgetError(CapError):
    """A call would pass the budget."""


@dataclass
class _Amount:
    queries: float = 0
    nanodollars: float = 0


class Budget:
    """What all moderators may still spend in one snapshot."""

    def __init__(self, settings: BudgetSettings, database: Database, snapshot: str) -> None:
        self.settings, self.database, self.snapshot = settings, database, snapshot
        self.lock = threading.RLock()
        self.unstored_queries = 0
        self.overbooked = 0  # nanodollars that calls in flight will probably give back
        self.shares: dict[str, _Amount] = {}

    def remaining(self) -> Remaining:
        with self.database.reading() as connection:
            left = self.left(connection)
        return Remaining(
            None if self.settings.max_cost is None else left.nanodollars / NANO,
            None if self.settings.max_queries is None else int(left.queries),
        )

    def left(self, connection: Connection | None) -> _Amount:
        max_cost, max_queries = self.settings.max_cost, self.settings.max_queries
        spent = self._spent(None if max_cost is None and max_queries is None else connection)
        return _Amount(
            math.inf if max_queries is None else max(max_queries - spent.queries, 0),
            math.inf if max_cost is None else max(nano(max_cost) - spent.nanodollars, 0),
        )

    def spent(self) -> tuple[float, int]:
        """US dollars and texts, which can be more than caps that were lowered since."""
        with self.database.reading() as connection:
            spent = self._spent(connection)
        return spent.nanodollars / NANO, int(spent.queries)

    def _spent(self, connection: Connection | None) -> _Amount:
        queries = nanodollars = 0
        if connection:
            queries, nanodollars = connection.execute(
                "SELECT total(queries), total(nanodollars) FROM spending WHERE snapshot = ?",
                (self.snapshot,),
            ).fetchone()
        return _Amount(queries + self.unstored_queries, nanodollars)

    def share(self, quotes: Mapping[str, Quote]) -> None:
        """Where the quotes exceed what is left, give each moderator the same part of its own."""
        with self.database.reading() as connection:
            left = self.left(connection)
        queries = _divide(left.queries, [quote.texts for quote in quotes.values()])
        money = _divide(left.nanodollars, [nano(q.least_cost or 0) for q in quotes.values()])
        self.shares = dict(zip(quotes, map(_Amount, queries, money), strict=True))

    def unpriced_queries(self) -> int:
        with self.database.reading() as connection:
            found = connection and connection.execute(
                "SELECT total(unpriced_queries) FROM spending WHERE snapshot = ?", (self.snapshot,)
            )
            return int(found.fetchone()[0]) if found else 0


def _divide(left: float, needs: list[int]) -> list[float]:
    """Whole shares in proportion to the needs; no limit where all of them fit."""
    if sum(needs) <= left:
        return [math.inf] * len(needs)
    edges = [int(left) * running // sum(needs) for running in accumulate(needs, initial=0)]
    return [after - before for before, after in pairwise(edges)]


def nano(dollars: float) -> int:
    return round(dollars * NANO)
