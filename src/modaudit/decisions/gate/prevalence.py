"""Figures that depend on how common hate is, restated for the share that the user gave."""

from collections.abc import Callable, Mapping
from functools import partial

from modaudit.decisions.rows import Row
from modaudit.stats import Estimate
from modaudit.stats.bounds import accuracy_at, complement, f1_at, precision_at

_FORMULAS: dict[str, Callable[[float, Estimate, Estimate], Estimate]] = {
    "precision": precision_at,
    "accuracy": accuracy_at,
    "vendor_accuracy": accuracy_at,
    "f1": f1_at,
    "f1_weighted": partial(f1_at, weighted=True),
}


def at_prevalence(prevalence: float, metric: str, figures: Mapping[str, Row]) -> Row | None:
    """The row of `metrics` anew, from the slice's error rates. None if it would not change."""
    if metric not in _FORMULAS:
        return None
    prefix = "vendor_" if metric.startswith("vendor_") else ""
    fnr, fpr = (
        Estimate(*(figures[prefix + rate][key] for key in ("estimate", "low", "high", "n", "note")))
        for rate in ("fnr", "fpr")
    )
    found = _FORMULAS[metric](prevalence, complement(fnr), fpr)
    ends = {"estimate": found.estimate, "low": found.low, "high": found.high}
    return figures[metric] | ends | {"note": found.reason}
