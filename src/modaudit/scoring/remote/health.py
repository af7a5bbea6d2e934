"""Telling a bad text from a bad service, so that an outage never marks texts as missing."""

import math
from dataclasses import dataclass

from modaudit.moderators.services.replies import CallError, RefusedError, ThrottledError
from modaudit.scoring.remote.pacing import backoff
from modaudit.scoring.remote.transport import UnreachableError

# Seconds without any answer before the service is given up.
PATIENCE_AT_FIRST = 5.0
PATIENCE = 15.0
PATIENCE_WITH_THROTTLING = 100.0  # longer than a quota that is counted by the minute
_MOST_PATIENCE = 300.0


@dataclass(frozen=True)
class _FailedCall:
    sent: float
    problem: CallError


class Health:
    """The service is in doubt when several calls have failed and none has been answered since."""

    def __init__(self) -> None:
        self.in_doubt = False
        self.last_answer = -math.inf
        self.next_probe = 0.0  # in doubt, calls go one at a time, ever further apart
        self._first_answer = math.inf
        self._suspects: dict[object, _FailedCall] = {}
        self._tolerance = 10  # suspects
        self._probes = 0
        self._throttled_since = math.inf

    @property
    def has_answered(self) -> bool:
        return self.last_answer > -math.inf

    def answered(self, now: float) -> None:
        self._first_answer, self.last_answer = min(self._first_answer, now), now
        self.in_doubt, self._probes, self._throttled_since = False, 0, math.inf
        self._suspects.clear()

    def false_alarm(self) -> None:
        """The texts were at fault, so this data has runs of bad texts: doubt less readily."""
        self._tolerance *= 2

    def failed(self, call: object, sent: float, problem: CallError, now: float) -> None:
        if sent < self.last_answer:
            return
        if isinstance(problem, ThrottledError):
            self._throttled_since = min(self._throttled_since, now)
            if now - self._throttled_since < PATIENCE_WITH_THROTTLING:
                return
            sent = self._throttled_since
        self._suspects.setdefault(call, _FailedCall(sent, problem))
        if self.in_doubt:
            self._probes += sent >= self.next_probe
        elif not (
            isinstance(problem, UnreachableError | ThrottledError)
            or len(self._suspects) >= self._tolerance
            or (4 * len(self._suspects) >= self._tolerance and self.out_of_patience(now))
        ):
            return
        self.in_doubt = True
        self.next_probe = now + backoff(self._probes, self._patience() / 10)

    def out_of_patience(self, now: float) -> bool:
        first = min((failed.sent for failed in self._suspects.values()), default=now)
        return now - first >= self._patience()

    @property
    def only_refuses(self) -> bool:
        return all(isinstance(each.problem, RefusedError) for each in self._suspects.values())

    def _patience(self) -> float:
        """A run of days should outlast a network's bad minutes; a wrong address fails at once."""
        if not self.has_answered:
            return PATIENCE_AT_FIRST
        return min(max(PATIENCE, (self.last_answer - self._first_answer) / 20), _MOST_PATIENCE)
