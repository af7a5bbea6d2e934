"""The real engine against a scripted service, on a clock that skips every wait.

Minutes of pacing and outage then take moments, and come out the same on a loaded machine.
"""

import asyncio
import json
import selectors
import time
from types import SimpleNamespace
from typing import NamedTuple

import aiohttp
import pytest

from modaudit.moderators.services.replies import Reply
from modaudit.scoring.remote.transport import Transport
from tests.scoring.support import ask
from tests.standins import KEY, PROTOCOLS, hashed_score
from tests.standins.protocol import Call

LATENCY = 0.05
_LONGEST_RUN = 5_000  # seconds


class Arrival(NamedTuple):
    time: float
    texts: list[str]
    outcome: str


class _Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += (timeout or 0) + 1e-6
        return super().select(None if timeout is None else 0)


class SimulatedService:
    """`behaviour(time, texts)` gives None for a good call, or else what goes wrong with it:
    "rate", "text", "server", "busy" (503), "key", "quota", "timeout", "cut" or "down".
    """

    def __init__(self, behaviour=lambda now, texts: None, retry_after=None):
        self.behaviour, self.retry_after = behaviour, retry_after
        self.arrivals = []
        self._clock, self._protocol = _Clock(), PROTOCOLS["openai"](KEY)

    @property
    def seconds(self):
        return self._clock.now

    def times(self, outcome=None):
        return [each.time for each in self.arrivals if outcome in (None, each.outcome)]

    @property
    def answered(self):
        return [text for each in self.arrivals if each.outcome == "ok" for text in each.texts]

    def ask(self, texts, store=None, **settings):
        now = self._clock.now
        self._clock = _Clock()
        self._clock.now = now
        loop = asyncio.SelectorEventLoop(self._clock)
        loop.time = lambda: self._clock.now
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_API_KEY", KEY)
            patch.setattr(asyncio, "new_event_loop", lambda: loop)
            clock = SimpleNamespace(monotonic=loop.time, time=time.time)
            patch.setattr("modaudit.scoring.remote.dispatch.time", clock)
            patch.setattr(Transport, "_post", lambda _, batch: self._reply(batch.texts))
            own = {"kind": "openai", "base_url": "http://127.0.0.1:1", "batch_size": 1}
            try:
                return ask(store, own | settings, texts)
            finally:
                loop.close()

    async def _reply(self, texts):
        assert self.seconds < _LONGEST_RUN, "the run does not end"
        outcome = self.behaviour(self.seconds, texts) or "ok"
        self.arrivals.append(Arrival(self.seconds, texts, outcome))
        await asyncio.sleep(30 if outcome == "timeout" else LATENCY)
        errors = {
            "timeout": TimeoutError,
            "cut": aiohttp.ServerDisconnectedError,
            "down": aiohttp.ConnectionTimeoutError,
        }
        if outcome in errors:
            raise errors[outcome]
        if outcome == "ok":
            scores = [self._protocol.spread(hashed_score(text)) for text in texts]
            body = self._protocol.reply(Call("", {}, {}, b"{}"), scores, None)
            return Reply(200, {}, json.dumps(body).encode())
        if outcome == "busy":
            status, body, headers = 503, {}, {}
        else:
            status, body, headers = self._protocol.error(outcome, "As scripted")
        if self.retry_after is not None:
            headers["retry-after"] = str(self.retry_after)
        return Reply(status, headers, json.dumps(body).encode())


def limited(calls, seconds=1):
    """A behaviour that admits so many calls in any stretch of time."""
    admitted = []

    def behaviour(now, texts):
        if len(admitted) >= calls and admitted[-calls] > now - seconds:
            return "rate"
        return admitted.append(now)

    return behaviour
