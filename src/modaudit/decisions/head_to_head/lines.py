"""Rows of `head_to_head`, before they are corrected."""

from collections.abc import Iterable

from modaudit.decisions.rows import Row
from modaudit.stats import Estimate

Pair = tuple[str, str]

NO_SHARED_TEXT = "no such text has an answer from both"


def line(pair: Pair, metric: str, found: Estimate, values: Iterable[float] = ()) -> Row:
    """`found` is the first's value less the second's."""
    return {
        "first": pair[0],
        "second": pair[1],
        "metric": metric,
        "estimate": found.estimate,
        "low": found.low,
        "high": found.high,
        "p": found.p,
        "n": found.n,
        "note": found.reason,
    } | dict(zip(("first_value", "second_value"), values, strict=False))


def blank(pair: Pair, metric: str, reason: str) -> Row:
    return line(pair, metric, Estimate.blank(reason))
