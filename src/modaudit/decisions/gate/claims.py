"""A claim is one figure held to one limit. Judging them together gives the verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import polars as pl

from modaudit.decisions.rows import Row
from modaudit.decisions.settings import GAPS
from modaudit.wording import percent

Outcome = Literal["fail", "inconclusive", "pass", "exempt", "skipped"]

TABLE_SCHEMA = pl.Schema(
    dict.fromkeys(("outcome", "moderator", "dataset", "group", "rule", "metric"), pl.String)
    | dict.fromkeys(("limit", "estimate", "low", "high"), pl.Float64)
    | dict.fromkeys(("n", "missing", "rows_needed"), pl.Int64)
    | {"note": pl.String}
)

ADD_OR_EXEMPT = "Add such texts, or list the group under exempt."

_FALSE_ALARMS = 0.05  # the chance that any claim fails though all are true
_TAIL = 0.025


class Evidence(Protocol):
    @property
    def estimate(self) -> float: ...
    @property
    def n(self) -> int: ...
    def low(self, tail: float = ...) -> float: ...
    def high(self, tail: float = ...) -> float: ...
    def rows_to_exclude(self, value: float, tail: float = ..., /) -> int | None: ...


@dataclass(frozen=True, kw_only=True)
class Claim:
    rule: Literal["max", "min", "baseline", "run"]
    metric: str
    limit: float | None = None
    moderator: str | None = None
    dataset: str | None = None
    group: str | None = None  # None: overall
    evidence: Evidence | None = None
    missing: int = 0
    missing_share: float = 0.0  # by weight, or of all the slice's texts; counts where it is more
    answered: int | None = None  # the texts beside `missing`, if the figure counts only some
    lacking: str = "an answer"  # what the missing texts lack
    settled: Outcome | None = None  # where the outcome needs no interval
    doubt: str | None = None  # why the figure can fail the limit, but not pass it
    note: str | None = None

    @property
    def has_no_sign(self) -> bool:
        """Only a change has one, or a group's gap. The overall gaps are the widest between two."""
        is_own_gap = self.metric in GAPS and self.group is not None
        return not is_own_gap and self.rule != "baseline"

    @property
    def has_upper_limit(self) -> bool:
        return self.rule != "min" and (self.rule, self.metric) != ("baseline", "auc")


def judge(claims: Sequence[Claim], exempt: Collection[str], most_missing: float) -> pl.DataFrame:
    """One row a claim.

    One failed claim fails the check, so failing bounds share the error rate (Bonferroni).
    A pass needs every claim to pass, so passing bounds need no correction.
    """
    tests = sum(bool(c.evidence) and not c.settled and c.group not in exempt for c in claims)
    tail = min(_TAIL, _FALSE_ALARMS / max(tests, 1))
    lines = []
    for claim in claims:
        line: Row = {key: value for key, value in vars(claim).items() if key in TABLE_SCHEMA}
        line |= _weigh(claim, tail, most_missing)
        if claim.group in exempt:
            line |= {"outcome": "exempt", "rows_needed": None, "note": None}
        lines.append(line)
    return pl.DataFrame(lines, TABLE_SCHEMA)


def _weigh(claim: Claim, tail: float, most_missing: float) -> Row:
    evidence, limit = claim.evidence, claim.limit
    if evidence is None or limit is None:
        return {"outcome": claim.settled or "inconclusive", "n": 0}
    upper_limit = claim.has_upper_limit
    low, high = (
        (evidence.low(tail), evidence.high())
        if upper_limit
        else (evidence.low(), evidence.high(tail))
    )
    # Every figure and every change lies in this range, which the bounds of a few rows can leave.
    low, high = max(low, 0.0 if claim.has_no_sign else -1.0), min(high, 1.0)
    line: Row = {"estimate": evidence.estimate, "low": low, "high": high, "n": evidence.n}
    if claim.settled:
        return line | {"outcome": claim.settled}
    if low > limit if upper_limit else high < limit:
        return line | {"outcome": "fail"}
    if claim.metric == "missing":
        return line | _undecided(claim, "Over the limit, but within chance.")
    if claim.doubt:
        return line | _undecided(claim, claim.doubt)
    answered = claim.answered or evidence.n
    if too_many_missing(answered, claim.missing, most_missing):
        note = (
            f"{claim.missing:,} of {answered + claim.missing:,} texts lack {claim.lacking}, "
            f"and a pass allows {100 * most_missing:g}%."
        )
        return line | _undecided(claim, note)
    if claim.missing_share > most_missing:
        note = (
            f"Texts without {claim.lacking} make up {percent(claim.missing_share)} of those here, "
            f"by count or by weight, and a pass allows {100 * most_missing:g}%."
        )
        return line | _undecided(claim, note)
    if high <= limit if upper_limit else low >= limit:
        return line | {"outcome": "pass"}
    within = (evidence.estimate < limit) == upper_limit
    needed = evidence.rows_to_exclude(limit, _TAIL if within else tail)
    if needed is None:
        note = "Too close to the limit to say how many rows would decide."
    else:
        needed = _round_up(max(needed * answered // max(evidence.n, 1), answered + 1))
        leaning = "pass" if within else "fail"
        note = f"About {needed:,} rows would decide (likely a {leaning}); it has {answered:,}."
    return line | _undecided(claim, note) | {"rows_needed": needed}


def _undecided(claim: Claim, why: str) -> Row:
    return {"outcome": "inconclusive", "note": f"{claim.note or ''} {why}".strip()}


def too_many_missing(answered: int, missing: int, most: float) -> bool:
    return missing > 0 and missing / (answered + missing) > most


def _round_up(count: int) -> int:
    """To two digits, since it is a guess."""
    unit: int = 10 ** max(len(str(count)) - 2, 0)
    return -(-count // unit) * unit
