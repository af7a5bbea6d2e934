"""What asking would take, worked out without asking."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from modaudit.moderators.base import Queried
from modaudit.moderators.services.base import Limits, Service
from modaudit.scoring.batches import service_batches
from modaudit.scoring.metering import Meter
from modaudit.scoring.queries import Prepared
from modaudit.scoring.reading import AnswerReader
from modaudit.scoring.remote.pacing import SHARE_OF_LIMIT
from modaudit.scoring.repeats import expand
from modaudit.scoring.store.index import ABSENT, DigestIndex

_DAY = 86_400
_TEXTS_TO_PRICE = 10_000


@dataclass(frozen=True)
class Quote:
    texts: int = 0  # to be sent; a piece of a split text is a text
    requests: int = 0  # over HTTP, so 0 for a local moderator
    cost: float | None = 0.0  # US dollars; None: unknown
    seconds: float | None = 0.0  # None: no limit sets the pace
    stored: int = 0  # texts that need no asking
    spread: float = 0.0  # for a price by the token: how far below `cost` the range reaches

    @property
    def least_cost(self) -> float | None:
        return None if self.cost is None else self.cost - self.spread

    def times(self, factor: float) -> "Quote":
        cost, seconds = (None if v is None else v * factor for v in (self.cost, self.seconds))
        texts, requests = (round(count * factor) for count in (self.texts, self.requests))
        return Quote(texts, requests, cost, seconds, spread=self.spread * factor)

    def __add__(self, other: "Quote") -> "Quote":
        return Quote(
            self.texts + other.texts,
            self.requests + other.requests,
            _sum(self.cost, other.cost),
            _sum(self.seconds, other.seconds),
            self.stored + other.stored,
            self.spread + other.spread,
        )


class Quoter:
    """Quotes calls to `score`, in order."""

    def __init__(
        self,
        moderator: Queried[Any],
        reader: AnswerReader,
        quoted: DigestIndex,
        meter: Meter | None,
    ) -> None:
        self._meter = meter
        self._moderator, self._reader, self._quoted = moderator, reader, quoted
        self._requests = self._tokens = 0

    def add(self, items: pl.DataFrame) -> Quote:
        """What `score(items)` would send, net of the store and of earlier adds."""
        items = expand(items, self._moderator.repeats)
        queries = Prepared.of(items, self._moderator).queries
        fresh = queries.distinct(self._quoted.find(queries.digests) == ABSENT)
        self._quoted.add(fresh.digests)
        wanted = self._reader.unanswered(fresh)
        stored = Quote(stored=len(fresh) - len(wanted))
        if not isinstance(service := self._moderator, Service):
            return stored + self._local(len(wanted))
        requests = tokens = size = 0
        cost: float | None = 0.0
        counts_tokens = service.limits.tokens_per_minute is not None
        for batch in service_batches(wanted, service):
            requests += 1
            cost = _sum(cost, service.cost(batch.texts))
            tokens += service.tokens(batch.texts) if counts_tokens else 0
            size += sum(map(service.prompt_bytes, batch.texts)) if self._meter else 0
        quote = Quote(len(wanted), requests, cost, self._seconds(service, requests, tokens))
        return stored + self._by_token(service, quote, size)

    def add_unseen(self, items: pl.DataFrame) -> Quote:
        """The same for texts not yet known: `times` of them as long as each item's text."""
        items = expand(items.filter(pl.col("times") > 0), self._moderator.repeats)
        prepared = Prepared.of(items, self._moderator)
        times = np.repeat(items["times"].cast(pl.Int64).to_numpy(), prepared.counts)
        if not isinstance(service := self._moderator, Service):
            return self._local(int(times.sum()))
        requests = tokens = size = 0
        cost: float | None = 0.0
        for position, count in enumerate(times.tolist()):
            copies = prepared.queries.take(np.full(min(count, service.limits.batch_size), position))
            full = next(service_batches(copies, service)).texts
            calls, rest = divmod(count, len(full))
            for texts, repeats in [(full, calls), *([(full[:rest], 1)] if rest else [])]:
                price = service.cost(texts)
                requests += repeats
                cost = _sum(cost, None if price is None else price * repeats)
                tokens += service.tokens(texts) * repeats
                size += sum(map(service.prompt_bytes, texts)) * repeats if self._meter else 0
        quote = Quote(int(times.sum()), requests, cost, self._seconds(service, requests, tokens))
        return self._by_token(service, quote, size)

    def _by_token(self, service: Service[Any], quote: Quote, size: int) -> Quote:
        if not (self._meter and (prices := service.token_prices)):
            return quote
        low, high = map(prices.cost, self._meter.between(quote.requests, size))
        return replace(quote, cost=high, spread=high - low)

    def _local(self, texts: int) -> Quote:
        each = self._moderator.cost(["text"])
        return Quote(texts, cost=each and each * texts, seconds=None if texts else 0.0)

    def _seconds(self, service: Service[Any], requests: int, tokens: int) -> float | None:
        if not requests:
            return 0.0
        before = _duration(service.limits, self._requests, self._tokens)
        self._requests += requests
        self._tokens += tokens
        added = _duration(service.limits, self._requests, self._tokens) - before
        return added if added or service.limits.rate else None


def cost_per_1000(
    moderator: Queried[Any], meter: Meter | None, items: pl.DataFrame
) -> float | None:
    """US dollars for 1,000 texts like those of `items` that it takes, were none of them stored."""
    if items.height > _TEXTS_TO_PRICE:
        lengths = items.select(pl.col("text").str.len_chars(), "language")
        order = lengths.select(pl.arg_sort_by(pl.all())).to_series()
        middles = (np.arange(_TEXTS_TO_PRICE) + 0.5) * items.height / _TEXTS_TO_PRICE
        items = items[order.gather(middles.astype(np.int64))]
    prepared = Prepared.of(items, moderator)
    texts, taken = prepared.queries.sent(), int(np.count_nonzero(prepared.counts))
    cost = moderator.cost(texts)
    if isinstance(moderator, Service) and moderator.token_prices and meter and meter.has_measured:
        size = sum(map(moderator.prompt_bytes, texts))
        cost = moderator.token_prices.cost(meter.expected(len(texts), size))
    return None if cost is None or not taken else round(1000 * moderator.repeats * cost / taken, 9)


def _duration(limits: Limits, requests: int, tokens: int) -> float:
    """Seconds under the tightest limit. The first minute's tokens and day's requests are free."""
    interval = 1 / (limits.rate * SHARE_OF_LIMIT) if limits.rate else 0.0
    bounds = [requests * interval]
    if limits.tokens_per_minute:
        bounds.append(60 * (tokens / limits.tokens_per_minute - 1) / SHARE_OF_LIMIT)
    if limits.requests_per_day and requests:
        days, rest = divmod(requests - 1, limits.requests_per_day)
        bounds.append(days * _DAY + rest * interval)
    return max(bounds)


def _sum(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
