"""One moderator's spending. A call is booked before it leaves, so no kill can hide it."""

import math
import time
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

from modaudit.moderators.base import Queried
from modaudit.moderators.services.base import Service
from modaudit.moderators.services.token_prices import TokenPrices, Tokens
from modaudit.scoring.batches import Batch
from modaudit.scoring.budget import NANO, Budget, BudgetError, CapError, nano
from modaudit.scoring.latency import Latency
from modaudit.scoring.metering import Meter
from modaudit.scoring.store.snapshots import key_of

_MINUTES_A_DAY = 1440
# A kill leaves the calls in flight booked at their most. So little of max_cost may be lost to that.
_MOST_OVERBOOKED = 0.04


class Account:
    """`key` is None for a free moderator whose answers are not stored."""

    def __init__(
        self, budget: Budget, moderator: Queried[Any], key: str | None, meter: Meter | None
    ) -> None:
        self._budget, self._key, self._name = budget, key, moderator.name
        self._moderator, self._meter = moderator, meter
        self._service = moderator if isinstance(moderator, Service) else None
        self._per_day = self._service and self._service.limits.requests_per_day
        endpoint = self._service and self._service.endpoint
        self._daily_account = key_of({"kind": moderator.settings.kind, "endpoint": endpoint})
        self._prices = self._service.token_prices if self._service else None
        self._in_flight: dict[int, tuple[int, int]] = {}  # by batch: booked, and overbooked
        self._repriced = self._warned = False
        self._nanodollars = self._unpriced = 0
        self.queries = self.requests = 0
        self.latency = Latency()

    @property
    def cost(self) -> float | None:
        """US dollars in this run; None where the price is unknown."""
        return None if self._unpriced else self._nanodollars / NANO

    def book(self, batch: Batch) -> int:
        """Book the first texts of the batch, as many as the caps allow, or raise `CapError`.

        0: wait, since the calls in flight will give some of the budget back.
        """
        with self._budget.lock:
            if self._key is None:
                with self._budget.database.reading() as connection:
                    return self._book(connection, batch)
            if not self._repriced:
                self._reprice()
            with self._budget.database.writing() as connection:
                return self._book(connection, batch)

    def refund(self, batch: Batch, *, unsent: bool) -> None:
        """Take back the price of a call that was turned away, and all of one that never left."""
        with self._budget.lock:
            booked = self._landed(batch) if self._prices else self._price(batch.texts)
            if self._key is None:
                return self._record(None, batch.texts, -unsent, -1, booked)
            with self._budget.database.writing() as connection:
                return self._record(connection, batch.texts, -unsent, -1, booked)

    def settle(self, batch: Batch, used: Tokens | None) -> None:
        """Charge what a call used in place of what was booked. Where unknown, the booking stays."""
        if self._meter is None:
            return
        with self._budget.lock:
            booked = self._landed(batch)
            if used is None:
                return
            with self._budget.database.writing() as connection:
                self._meter.add(connection, batch.texts[0], used)
                if self._prices:
                    cost = self._prices.cost(used) if used.dollars is None else used.dollars
                    self._record(connection, batch.texts, 0, 1, nano(cost) - booked)

    def first_warning(self) -> str | None:
        """What should be said as soon as a reply shows it."""
        if self._meter and self._prices and self._meter.uncounted and not self._warned:
            self._warned = True
            return self._meter.warning()
        return None

    def abandon_calls(self) -> None:
        """No reply will come for the calls in flight, so their bookings stay."""
        with self._budget.lock:
            self._budget.overbooked -= sum(over for _, over in self._in_flight.values())
            self._in_flight.clear()

    def _landed(self, batch: Batch) -> int:
        booked, overbooked = self._in_flight.pop(id(batch), (0, 0))
        self._budget.overbooked -= overbooked
        return booked

    def _book(self, connection: Connection | None, batch: Batch) -> int:
        texts = batch.texts
        if connection and self._per_day:
            self._check_day(connection, self._per_day)
        left = self._budget.left(connection)
        share = self._budget.shares.get(self._name, left)
        if (most := min(left.queries, share.queries, len(texts))) < 1:
            cap = f"max_queries = {self._budget.settings.max_queries}"
            raise self._cap_error(cap, whole=left.queries < 1)
        texts = texts[: int(most)]
        if self._meter and self._prices:
            money = min(left.nanodollars, share.nanodollars)
            booked = self._reserve(batch, self._meter, self._prices, money, left.nanodollars)
            if booked is not None:
                self._record(connection, texts, 1, 1, booked)
            return int(booked is not None)
        if (max_cost := self._budget.settings.max_cost) is not None:
            while (price := self._known_price(texts)) > min(left.nanodollars, share.nanodollars):
                if not (texts := texts[: len(texts) // 2]):
                    cap = f"max_cost = {max_cost:g}"
                    raise self._cap_error(cap, whole=price > left.nanodollars)
        self._record(connection, texts, 1, 1, self._price(texts))
        return len(texts)

    def _reserve(
        self, batch: Batch, meter: Meter, prices: TokenPrices, money: float, in_all: float
    ) -> int | None:
        """What to book for a call that is priced by its tokens. None: it must wait."""
        (text,), max_cost = batch.texts, self._budget.settings.max_cost
        most, needed = (nano(prices.cost(t)) for t in (meter.reserved(text), meter.needed(text)))
        overbooked = max(most - (self._price([text]) or 0), 0)
        if max_cost is not None and self._in_flight:
            at_risk = self._budget.overbooked + overbooked
            if most + needed > money or at_risk > _MOST_OVERBOOKED * nano(max_cost):
                return None
        elif needed > money:
            error = self._cap_error(f"max_cost = {max_cost:g}", whole=needed > in_all)
            sums = f"One more call may cost ${needed / NANO:.4f}, and ${money / NANO:.4f} is left."
            raise BudgetError(f"{error} {sums}")
        self._in_flight[id(batch)] = booked, _ = int(min(most, money)), overbooked
        self._budget.overbooked += overbooked
        return booked

    def _record(
        self,
        connection: Connection | None,
        texts: list[str],
        calls: int,
        bills: int,
        price: int | None,
    ) -> None:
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
            if self._per_day and calls:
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
        if self._service and self._meter and self._prices:
            size = sum(map(self._service.prompt_bytes, texts))
            return nano(self._prices.cost(self._meter.expected(len(texts), size)))
        cost = self._moderator.cost(texts)
        return None if cost is None else nano(cost)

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
        advice = (
            "Raise it under [budget] and run the same command again. With allocate = true there, "
            "an audit fits itself into a budget not yet spent."
        )
        if self._budget.settings.allocate:
            advice = (
                "Much of it went to retries, or to texts that this audit does not use. A larger "
                "budget alone makes a larger audit: `modaudit plan` gives the settings that finish "
                "this one."
            )
        return BudgetError(
            f'"{self._name}" has reached {what} ({cap}, over all runs in the snapshot '
            f'"{self._budget.snapshot}"). {advice}'
        )


def _minute() -> int:
    return int(time.time() // 60)


def _a_day_after(minute: int) -> str:
    return f"{datetime.fromtimestamp(60 * (minute + _MINUTES_A_DAY + 1), UTC):%Y-%m-%d %H:%M} UTC"
