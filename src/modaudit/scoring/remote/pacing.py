"""How fast, and how many at once: one service's pace, shared by all its calls."""

import math
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import pairwise

from modaudit.moderators.services.base import Limits

SHARE_OF_LIMIT = 0.98  # calls arrive less evenly than they leave
LONGEST_PAUSE = 300.0  # seconds; a service that asks for more is stopped, to be resumed later

_CATCH_UP = 0.1  # seconds of a late start that later calls may make up for
_FIRST_CALL = 0.05  # seconds that opening a connection may delay the first arrival
_FIRST_CONCURRENCY, _MOST_CONCURRENCY = 8, 256
_RECENT_REPLIES = 20


class _SlidingWindow:
    """At most `limit` units in any stretch of `seconds`."""

    def __init__(self, limit: float, seconds: float) -> None:
        self._limit, self._seconds = limit, seconds / SHARE_OF_LIMIT
        self._taken: deque[tuple[float, int]] = deque()
        self._total = 0

    def wait(self, units: int, now: float) -> float:
        while self._taken and self._taken[0][0] + self._seconds <= now:
            self._total -= self._taken.popleft()[1]
        # What exceeds the whole limit goes alone, and the service decides.
        if not self._taken or self._total + units <= self._limit:
            return 0.0
        return self._taken[0][0] + self._seconds - now

    def take(self, units: int, now: float) -> None:
        self._taken.append((now, units))
        self._total += units


class RateLimiter:
    """Spaces calls evenly under the limits, and slows down when the service says so.

    A single 429 costs a pause and at most half the rate. Only a run of them shows that the stated
    limit is wrong; the ceiling then drops to what the service has been seen to take.
    """

    def __init__(self, limits: Limits) -> None:
        self._limit = limits.rate or math.inf
        self._ceiling = self._rate = self._limit
        per_second = max(1, math.floor(limits.rate or 0))
        self._requests = _SlidingWindow(per_second, per_second / self._limit)
        self._tokens = _SlidingWindow(limits.tokens_per_minute or math.inf, 60)
        self._next_call = self._paused_until = self._slowed_at = -math.inf
        self._pauses = 0  # since the last answer
        self._unthrottled_seconds = 0.0  # seconds' worth of answers since the last 429
        self._recently_throttled: deque[bool] = deque(maxlen=_RECENT_REPLIES)
        self._last_second: deque[float] = deque()
        self._best_second = 0
        self._pace_matters = True

    @property
    def interval(self) -> float:
        return 1 / (self._rate * SHARE_OF_LIMIT)

    def wait(self, tokens: int, now: float) -> float:
        """Seconds until a call with so many tokens may leave, or until it is worth asking again."""
        return max(
            self._paused_until - now,
            self._next_call - now,
            self._requests.wait(1, now),
            self._tokens.wait(tokens, now),
        )

    def sent(self, tokens: int, now: float) -> None:
        first = self._next_call == -math.inf
        idle = now - self._next_call > 2 * _CATCH_UP
        self._next_call = (now if idle else max(self._next_call, now - _CATCH_UP)) + self.interval
        if self._limit < math.inf:
            self._requests.take(1, now + _FIRST_CALL * first)
        if tokens:
            self._tokens.take(tokens, now)

    def answered(self, now: float) -> None:
        self._pauses = 0
        self._recently_throttled.append(False)
        self._last_second.append(now)
        while self._last_second[0] <= now - 1:
            self._last_second.popleft()
        self._best_second = max(self._best_second, len(self._last_second))
        if self._rate < self._limit:
            # Recovery speeds up: it stays near a real limit and soon forgets a temporary one.
            step = min(1 / self._rate, 0.2)
            self._unthrottled_seconds += step
            growth = math.exp(0.02 * self._unthrottled_seconds * step)
            self._rate = min(self._rate * growth, self._limit)
            self._ceiling = max(self._ceiling, self._rate)

    def throttled(self, sent: float, retry_after: float | None, now: float) -> None:
        self._recently_throttled.append(True)
        if self._best_second and 2 * sum(self._recently_throttled) >= _RECENT_REPLIES:
            self._reconsider_ceiling()
        # Calls that left before the last slowing tell nothing about the new pace.
        if sent > self._slowed_at:
            self._slowed_at, self._unthrottled_seconds = now, 0.0
            self._rate = max(0.85 * self._rate, self._ceiling / 2)
            self._pauses += 1
        self._paused_until = max(self._paused_until, now + pause(self._pauses, retry_after))

    def _reconsider_ceiling(self) -> None:
        scattered = sum(a != b for a, b in pairwise(self._recently_throttled)) >= 6
        self._recently_throttled.clear()
        # 429s among answers, at half of what the service has taken, are not about the pace.
        if scattered and self._ceiling < self._limit and self._rate < 0.55 * self._best_second:
            self._pace_matters = False
        if self._pace_matters:
            self._ceiling = min(self._ceiling, self._best_second)
            self._rate = min(self._rate, self._ceiling)
        else:
            self._ceiling = self._rate = self._limit


class ConcurrencyLimit:
    """Calls in flight. It rises with each quick answer, and falls with each slow one."""

    def __init__(self, most: int | None, timeout: float) -> None:
        self._most = most or _MOST_CONCURRENCY
        self._slow = timeout / 4
        self.size = min(_FIRST_CONCURRENCY, self._most)

    def answered(self, seconds: float) -> None:
        if seconds < self._slow:
            self.size = min(self.size + 1, self._most)
        else:
            self.size = max(self.size - 1, min(_FIRST_CONCURRENCY, self._most))


def backoff(times: int, longest: float) -> float:
    """Seconds to wait after so many failures in a row."""
    return min(0.05 * 1.5 ** min(max(times - 1, 0), 30), longest)


def pause(times: int, retry_after: float | None) -> float:
    """The same for 429s, honouring Retry-After."""
    if retry_after is None:
        return backoff(times, 10)
    return max(retry_after, backoff(times, 1))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that a reply asks for, in seconds, milliseconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        moment = parsedate_to_datetime(headers["retry-after"])
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return max((moment - datetime.now(UTC)).total_seconds(), 0)
    return None
