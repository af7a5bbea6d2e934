"""One figure of two audits, as they ran and with their scales made alike."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from modaudit.decisions.gate.claims import Evidence
from modaudit.decisions.rows import ALL
from modaudit.stats import Estimate
from modaudit.stats.bounds import Interval
from modaudit.stats.paired_means import Mean, SizeChange

RATES = ("fpr", "fnr")
GAPS = ("fpr_gap", "fnr_gap")


class Change(NamedTuple):
    before: float
    after: float
    evidence: Evidence  # after less before; for a gap or a CTF, in size
    p: float

    @classmethod
    def of(
        cls, before: float, after: float, found: Estimate, clusters: float | None = None
    ) -> Self | None:
        interval = interval_of(found, clusters)
        p = 1.0 if found.p is None else found.p
        return cls(before, after, interval, p) if interval else None

    @classmethod
    def in_size(cls, before: Mean, after: Mean, n: int) -> Self:
        (difference, p), (total, other_p) = (after.plus(before, s).tested(n) for s in (-1, 1))
        return cls(before.value, after.value, SizeChange(difference, total), max(p, other_p))


@dataclass(frozen=True, kw_only=True)
class Figure:
    metric: str
    slice_by: str = ALL
    slice: str = ALL
    group: str | None = None  # the one that `exempt` would name
    label: str | None = None
    rewrite: str | None = None
    own: Change | None = None  # by each audit's own scores and threshold
    equal: Change | None = None  # at an equal flag rate; for CTF, on the earlier scale
    missing: int = 0
    paired: bool = True
    unchanged: bool = False  # every answer behind it is the same
    scale: float = 1.0  # how far the earlier scores reach, for a figure in their units
    caveat: str | None = None  # why its change is no gain or loss, whichever way it goes
    is_echo: bool = False  # it moves only because other slices do, which have their own rows
    note: str | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.slice_by, self.slice, self.metric

    def harm(self, change: Change) -> float:
        """Positive for the worse."""
        return change.evidence.estimate * (-1 if self.metric == "auc" else 1)


def interval_of(found: Estimate, clusters: float | None = None) -> Interval | None:
    if found.estimate is None or found.low is None or found.high is None:
        return None
    return Interval(found.estimate, found.low, found.high, found.n, clusters)
