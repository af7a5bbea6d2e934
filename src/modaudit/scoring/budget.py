"""The hard caps. A call is booked in the store before it leaves, so no kill can hide it."""

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from sqlite3 import Connection
from typing import Any, NamedTuple

from pydantic import NonNegativeFloat, NonNegativeInt

from modaudit.errors import StoppedError
from modaudit.moderators.base import Queried
from modaudit.moderators.services.base import Service
from modaudit.scoring.batches import Batch
from modaudit.scoring.latency import Latency
from modaudit.scoring.quotes import Quote
from modaudit.scoring.store.database import Database
from modaudit.scoring.store.snapshots import key_of
from modaudit.settings import Settings

_NANO = 10**9  # money is counted in whole nanodollars, so that sums are exact
_MINUTES_A_DAY = 1440


class BudgetSettings(Settings):
    max_cost: NonNegativeFloat | None = None  # US dollars
    max_queries: NonNegativeInt | None = None  # texts sent


class Remaining(NamedTuple):
    """None: no cap."""

    cost: float | None
    queries: int | None


class CapError(StoppedError):
    """A call would pass the budget or a daily limit."""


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
        self.shares: dict[str, _Amount] = {}

    def remaining(self) -> Remaining:
        with self.database.reading() as connection:
            left = self.left(connection)
        return Remaining(
            None if self.settings.max_cost is None else left.nanodollars / _NANO,
            None if self.settings.max_queries is None else int(left.queries),
        )

    def left(self, connection: Connection | None) -> _Amount:
        max_cost, max_queries = self.settings.max_cost, self.settings.max_queries
        queries = nanodollars = 0
        if connection and (max_cost is not None or max_queries is not None):
            queries, nanodollars = connection.execute(
                "SELECT total(queries), total(nanodollars) FROM spending WHERE snapshot = ?",
                (self.snapshot,),
            ).fetchone()
        queries += self.unstored_queries
        return _Amount(
            math.inf if max_queries is None else max(max_queries - queries, 0),
            math.inf if max_cost is None else max(_nano(max_cost) - nanodollars, 0),
        )

    def share(self, quotes: Mapping[str, Quote]) -> None:
        """Where the quotes exceed what is left, give each moderator the same part of its own."""
        with self.database.reading() as connection:
            left = self.left(connection)
        queries = _divide(left.queries, [quote.texts for quote in quotes.values()])
        money = _divide(left.nanodollars, [_nano(quote.cost or 0) for quote in quotes.values()])
        self.shares = dict(zip(quotes, map(_Amount, queries, money), strict=True))

    def unpriced_queries(self) -> int:
        with self.database.reading() as connection:
            found = connection and connection.execute(
                "SELECT total(unpriced_queries) FROM spending WHERE snapshot = ?", (self.snapshot,)
            )
            return int(found.fetchone()[0]) if found else 0


class Account:
    """One moderator's spending. `key` is None for one whose answers are not stored."""

    def __init__(self, budget: Budget, moderator: Queried[Any], key: str | None) -> None:
        self._budget, self._key, self._name = budget, key, moderator.name
        self._service = moderator if isinstance(moderator, Service) else None
        self._per_day = self._service and self._service.limits.requests_per_day
        endpoint = self._service and self._service.endpoint
        self._daily_account = key_of({"kind": moderator.settings.kind, "endpoint": endpoint})
        self._repriced = False
        self._nanodollars = self._unpriced = 0
        self.queries = self.requests = 0
        self.latency = Latency()

    @property
    def cost(self) -> float | None:
        """US dollars in this run; None where the price is unknown."""
        return None if self._unpriced else self._nanodollars / _NANO

    def book(self, batch: Batch) -> int:
        """Book the first texts of the batch, as many as the caps allow, or raise `CapError`."""
        with self._budget.lock:
            if self._key is None:
                with self._budget.database.reading() as connection:
                    return self._book(connection, batch.texts)
            if not self._repriced:
                self._reprice()
            with self._budget.database.writing() as connection:
                return self._book(connection, batch.texts)

    def refund(self, batch: Batch, *, unsent: bool) -> None:
        """Take back the price of a call that was turned away, and all of one that never left."""
        with self._budget.lock:
            if self._key is None:
                return self._record(None, batch.texts, -unsent, -1)
            with self._budget.database.writing() as connection:
                return self._record(connection, batch.texts, -unsent, -1)

    def _book(self, connection: Connection | None, texts: list[str]) -> int:
        if connection and self._per_day:
            self._check_day(connection, self._per_day)
        left = self._budget.left(connection)
        share = self._budget.shares.get(self._name, left)
        if (most := min(left.queries, share.queries, len(texts))) < 1:
            cap = f"max_queries = {self._budget.settings.max_queries}"
            raise self._cap_error(cap, whole=left.queries < 1)
        texts = texts[: int(most)]
        if (max_cost := self._budget.settings.max_cost) is not None:
            while (price := self._known_price(texts)) > min(left.nanodollars, share.nanodollars):
                if not (texts := texts[: len(texts) // 2]):
                    cap = f"max_cost = {max_cost:g}"
                    raise self._cap_error(cap, whole=price > left.nanodollars)
        self._record(connection, texts, 1, 1)
        return len(texts)

    def _record(
        self, connection: Connection | None, texts: list[str], calls: int, bills: int
    ) -> None:
        price = self._price(texts)
        queries, nanodollars = calls * len(texts), bills * (price or 0)
        unpriced = bills * len(texts) if price is None else 0
        if self._key is None or connection is None:
            self._budget.unstored_queries += queries
        else:
            characters = bills * sum(map(len, texts)) if price is None else 0
            connection.execute(
                "INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (snapshot, key) DO "
                "UPDATE SET queries = queries + excluded.queries, "
                "nanodollars = nanodollars + excluded.nanodollars, "
                "unpriced_queries = unpriced_queries + excluded.unpriced_queries, "
                "unpriced_characters = unpriced_characters + excluded.unpriced_characters",
                (self._budget.snapshot, self._key, queries, nanodollars, unpriced, characters),
            )
            if self._per_day:
                connection.execute(
                    "INSERT INTO daily_requests VALUES (?, ?, ?) ON CONFLICT (account, minute) DO "
                    "UPDATE SET requests = requests + excluded.requests",
                    (self._daily_account, _minute(), calls),
                )
        if share := self._budget.shares.get(self._name):
            share.queries -= queries
            share.nanodollars -= nanodollars
        self.queries += queries
        self.requests += calls if self._service else 0
        self._nanodollars += nanodollars
        self._unpriced += unpriced

    def _price(self, texts: list[str]) -> int | None:
        cost = self._service.cost(texts) if self._service else 0
        return None if cost is None else _nano(cost)

    def _known_price(self, texts: list[str]) -> int:
        if (price := self._price(texts)) is None:
            raise CapError(
                f'The price of "{self._name}" is unknown, so max_cost cannot cap it. Set "price" '
                f"under [moderators.{self._name}] (0 if it is free), or cap max_queries instead."
            )
        return price

    def _reprice(self) -> None:
        """Charge the texts that were sent before the price was set, at their mean length."""
        mine = (self._budget.snapshot, self._key)
        with self._budget.database.writing() as connection:
            queries, characters = connection.execute(
                "SELECT total(unpriced_queries), total(unpriced_characters) FROM spending "
                "WHERE snapshot = ? AND key = ?",
                mine,
            ).fetchone()
            each = self._price(["x" * math.ceil(characters / queries)]) if queries else None
            if each is not None:
                connection.execute(
                    "UPDATE spending SET nanodollars = nanodollars + ?, unpriced_queries = 0, "
                    "unpriced_characters = 0 WHERE snapshot = ? AND key = ?",
                    (each * int(queries), *mine),
                )
        self._repriced = True

    def _check_day(self, connection: Connection, per_day: int) -> None:
        """Any 24 hours count as a day, which holds whenever the vendor's own day begins."""
        used, first, last = connection.execute(
            "SELECT total(requests), min(minute), max(minute) FROM daily_requests "
            "WHERE account = ? AND minute >= ?",
            (self._daily_account, _minute() - _MINUTES_A_DAY),
        ).fetchone()
        if used >= per_day:
            whole = f" (all of it by {_a_day_after(last)})" if last - first > 1 else ""
            raise CapError(
                f'"{self._name}" has used its daily limit of {per_day:,} requests. Run the same '
                f"command again after {_a_day_after(first)}, when the limit frees up{whole}."
            )

    def _cap_error(self, cap: str, *, whole: bool) -> CapError:
        what = "the budget" if whole else "its share of the budget"
        return CapError(
            f'"{self._name}" has reached {what} ({cap}, over all runs in the snapshot '
            f'"{self._budget.snapshot}"). Raise it under [budget] and run the same command again.'
        )


def _divide(left: float, needs: list[int]) -> list[float]:
    """Whole shares in proportion to the needs; no limit where all of them fit."""
    if sum(needs) <= left:
        return [math.inf] * len(needs)
    edges = [int(left) * running // sum(needs) for running in accumulate(needs, initial=0)]
    return [after - before for before, after in pairwise(edges)]


def _nano(dollars: float) -> int:
    return round(dollars * _NANO)


def _minute() -> int:
    return int(time.time() // 60)


def _a_day_after(minute: int) -> str:
    return f"{datetime.fromtimestamp(60 * (minute + _MINUTES_A_DAY + 1), UTC):%Y-%m-%d %H:%M} UTC"
