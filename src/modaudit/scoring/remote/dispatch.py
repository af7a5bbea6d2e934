"""Sending a job's calls: each when the pace, the window and the budget allow it."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from modaudit.moderators.services.base import CallError, Service, StopError
from modaudit.scoring.batches import service_batches
from modaudit.scoring.budget import CapError
from modaudit.scoring.job import Job
from modaudit.scoring.remote.health import Health
from modaudit.scoring.remote.pacing import LONGEST_PAUSE, Pacer, Window
from modaudit.scoring.remote.queue import Backlog, Call, Losses
from modaudit.scoring.remote.transport import Transport, UnreachableError, WaitError
from modaudit.scoring.store.blocks import pack

GRACE = 3.0  # seconds that calls in flight get after a stop
_YEAR = 365 * 86_400
_POLL = 0.05  # seconds within which a stop from another thread is noticed
_THROTTLED_FOR_LONG = 2.0  # seconds without an answer, after which the user is told


@dataclass
class Link:
    """What lasts from one job to the next."""

    service: Service[Any]
    transport: Transport
    pacer: Pacer
    window: Window
    health: Health = field(default_factory=Health)
    losses: Losses = field(default_factory=Losses)
    warned_of_throttling: bool = False


class Dispatch:
    def __init__(self, link: Link, job: Job) -> None:
        self._link, self._job = link, job
        self._backlog = Backlog(
            service_batches(job.queries, link.service),
            link.health,
            link.losses,
            known_good=job.shelf.has_answers,
        )
        self._counts_tokens = link.service.limits.tokens_per_minute is not None
        self._in_flight: set[asyncio.Task[None]] = set()
        self._news = asyncio.Event()
        self._error: Exception | None = None
        self._throttled: tuple[float, WaitError] | None = None  # the first since the last answer

    async def run(self) -> None:
        try:
            await self._send_all()
        except Exception as error:
            self._error = self._error or error
        try:
            await self._drain()
        finally:
            for task in self._in_flight:
                task.cancel()
            await asyncio.gather(*self._in_flight, return_exceptions=True)
        if self._error:
            raise self._error

    async def _send_all(self) -> None:
        while not (self._error or self._job.halt.reason):
            self._commit()
            if (seconds := self._launch()) is None:
                return
            self._job.note = self._note(seconds)
            await self._wait(seconds)

    def _note(self, seconds: float) -> str | None:
        """What the job is waiting for, with so many seconds to go."""
        if self._throttled and time.monotonic() - self._throttled[0] > _THROTTLED_FOR_LONG:
            self._warn_of(self._throttled[1])
            return "throttled by the service; waiting"
        if self._link.health.in_doubt:
            return "the service is not answering; trying again"
        return "waiting for the rate limit" if 2 < seconds < math.inf else None

    def _warn_of(self, problem: WaitError) -> None:
        if not self._link.warned_of_throttling:
            self._link.warned_of_throttling = True
            asked = f" It asks for a pause of {problem.seconds:.0f} s." if problem.seconds else ""
            self._job.warning = (
                f'"{self._job.name}" is throttling every call ({problem}).{asked} The run waits '
                'and tries again. If it goes on, check the account\'s quota and "rate".'
            )

    async def _drain(self) -> None:
        """Calls in flight are paid for, so their answers are still taken."""
        deadline = math.inf
        while self._in_flight and time.monotonic() < deadline:
            if self._job.halt.reason or not isinstance(self._error, CapError):
                deadline = min(deadline, time.monotonic() + GRACE)
            self._commit()
            await self._wait(_POLL)
        if self._job.halt.reason or isinstance(self._error, CapError):
            self._backlog.settle_if_proven()
        self._commit()

    def _launch(self) -> float | None:
        """Start every call that may leave. Gives the seconds to wait, or None at the end."""
        link = self._link
        while len(self._in_flight) < link.window.size:
            call = self._backlog.peek(time.monotonic(), len(self._in_flight))
            if not isinstance(call, Call):
                return call
            tokens = link.service.tokens(call.batch.texts) if self._counts_tokens else 0
            if (seconds := link.pacer.wait(tokens, time.monotonic())) > 0:
                return seconds
            booked = self._job.account.book(call.batch)
            self._backlog.take(call, booked, now := time.monotonic())
            link.pacer.sent(tokens, now)
            self._in_flight.add(asyncio.create_task(self._attempt(call)))
        return math.inf

    async def _attempt(self, call: Call) -> None:
        try:
            outcome = await self._link.transport.call(call.batch)
            now = time.monotonic()
            if isinstance(outcome, CallError):
                self._failed(call, outcome, now)
            else:
                if self._throttled and call.sent > self._throttled[0]:
                    self._throttled = None
                self._link.pacer.answered(now)
                self._link.window.answered(now - call.sent)
                self._backlog.answered(call, outcome, now)
        except Exception as error:
            self._error = self._error or error
        self._in_flight.discard(asyncio.current_task())
        self._news.set()

    def _failed(self, call: Call, problem: CallError, now: float) -> None:
        pacer = self._link.pacer
        if isinstance(problem, UnreachableError | WaitError):
            self._job.account.refund(call.batch, unsent=isinstance(problem, UnreachableError))
        if isinstance(problem, StopError):
            raise problem
        if isinstance(problem, WaitError) and (problem.seconds or 0) > LONGEST_PAUSE:
            raise StopError(_too_long_to_wait(problem))
        if isinstance(problem, WaitError) and not self._backlog.throttled_alone(call):
            self._throttled = self._throttled or (now, problem)
            pacer.throttled(call.sent, problem.seconds, now)
        self._backlog.failed(call, problem, now, pacer.interval)

    def _commit(self) -> None:
        backlog = self._backlog
        if backlog.results:
            self._job.commit(pack(backlog.digests, backlog.results, time.time()))
            backlog.digests, backlog.results = [], []

    async def _wait(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(min(seconds, _POLL), self._news.set)
        await self._news.wait()
        self._news.clear()
        timer.cancel()


def _too_long_to_wait(problem: WaitError) -> str:
    seconds = min(problem.seconds or 0, _YEAR)
    until = datetime.now(UTC) + timedelta(seconds=seconds + 60)
    return (
        f"The service asks for a pause of {seconds / 60:,.0f} minutes ({problem}). Run the same "
        f"command again after {until:%Y-%m-%d %H:%M} UTC."
    )
