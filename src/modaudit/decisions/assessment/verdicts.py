"""The rows of `assessment`: which figures got better, which worse, and which only seem to."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from modaudit.decisions.assessment.figure import GAPS, RATES, Change, Figure
from modaudit.decisions.assessment.footing import Footing
from modaudit.decisions.assessment.measuring import Measured
from modaudit.decisions.rows import ALL, Row
from modaudit.results.tables import BETTER, MIXED, SHIFTED, WORSE
from modaudit.stats.multiplicity import holm, with_half_for

ALPHA = 0.05

# Smaller changes are trifles, however sure. Error rates have no such size, as in `changes`.
_LEAST = {"auc": 0.005, "ctf": 0.02, **dict.fromkeys(RATES, 0.0)}
_LEAST_SHARE = 0.02
_OPPOSITE = {"fpr": "fnr", "fnr": "fpr"}
_TRADED = "errors of another kind rose, and there is no equal flag rate to compare at"
_UNMATCHED = "the flag rate differs, and there is no equal one to compare at"
_SWITCHED = "it changes sides and is about as far from zero"


def assess(measured: Mapping[str, Measured], changes: Sequence[Row]) -> Iterator[Row]:
    """For one moderator, by dataset. The error rates keep their tests from its `changes`."""
    tested = {
        (row["dataset"], row["paired"], row["slice_by"], row["slice"], row["metric"]): row
        for row in changes
    }
    figures = [(dataset, each) for dataset, own in measured.items() for each in own.figures]
    rows = []
    for (dataset, figure), (p, equal_p) in zip(figures, _corrected(measured), strict=True):
        key = dataset, figure.paired, figure.slice_by, figure.slice, figure.metric
        if figure.metric in RATES:
            p = tested[key]["p_adjusted"]
        is_shown = tested[key]["notable"] if figure.metric in RATES else _is_shown(figure, p)
        rows.append((dataset, figure, p, equal_p, bool(is_shown), tested.get(key, {})))
    risen = {
        (dataset, figure.slice_by, figure.slice, figure.metric)
        for dataset, figure, _, _, is_shown, _ in rows
        if figure.metric in RATES and is_shown and figure.own and figure.harm(figure.own) > 0
    }
    with_rates = {dataset for dataset, figure in figures if figure.metric in RATES}
    for dataset, figure, p, equal_p, is_shown, change in rows:
        footing, verdict, why = measured[dataset].footing, None, None
        if is_shown:
            verdict, why = _verdict(figure, footing)
        if verdict == BETTER and figure.metric != "auc" and not figure.equal:
            # Flagging less closes every gap, so a gain counts only if it cost nothing else.
            place = (figure.slice_by, figure.slice) if figure.metric in RATES else (ALL, ALL)
            costs = [_OPPOSITE[figure.metric]] if figure.metric in RATES else RATES
            if any((dataset, *at, rate) in risen for rate in costs for at in (place, (ALL, ALL))):
                verdict, why = MIXED, _TRADED
            elif dataset not in with_rates and not (footing and footing.is_matched):
                verdict, why = MIXED, _UNMATCHED
        if _is_hidden_harm(figure, footing, equal_p):
            verdict, why = WORSE, None
        elif verdict is None and _switches_sides(figure):
            verdict, why = MIXED, _SWITCHED
        yield _row(figure) | {
            "dataset": dataset,
            "verdict": verdict,
            "reason": why,
            "p_adjusted": p,
            "explained": figure.is_echo or bool(change.get("explained")),
        }


def _corrected(measured: Mapping[str, Measured]) -> list[list[float | None]]:
    """For each figure, Holm's p-value as it is and, for a CTF, on the earlier scale."""
    p, foremost = [], []
    for figures, footing in measured.values():
        for figure in figures:
            own = None if figure.metric in RATES else figure.own
            equal = figure.equal if stands_alone(figure, footing) else None
            p += [each.p if each else np.nan for each in (own, equal)]
            foremost += [figure.slice_by == ALL or figure.metric == "ctf"] * 2
    # Groups times rewrites make many tests, which must not drown the few main ones.
    weights = with_half_for(np.array(foremost, dtype=bool), np.isfinite(p) * 1.0).clip(min=1)
    adjusted = holm(p, weights).reshape(-1, 2).tolist()
    return [[None if np.isnan(each) else each for each in both] for both in adjusted]


def stands_alone(figure: Figure, footing: Footing | None) -> bool:
    """Whether the second form can show a harm that the first does not.

    Not at an equal flag rate: what one group is rightly spared there falls on the others.
    """
    return figure.metric == "ctf" and bool(figure.equal and footing and footing.trusts_scale)


def can_excuse(figure: Figure, footing: Footing | None) -> bool:
    """Whether the second form can put a harm down to the scale."""
    if not (figure.equal and footing and footing.has_shifted):
        return False
    return figure.metric != "ctf" or footing.trusts_scale


def _least(figure: Figure) -> float:
    return _LEAST.get(figure.metric, _LEAST_SHARE) * figure.scale


def _is_shown(figure: Figure, p: float | None) -> bool:
    if figure.own is None or p is None:
        return False
    return p < ALPHA and abs(figure.harm(figure.own)) >= _least(figure)


def _verdict(figure: Figure, footing: Footing | None) -> tuple[str, str | None]:
    assert figure.own, "it is shown"
    is_harm = figure.harm(figure.own) > 0
    if figure.equal and (can_excuse(figure, footing) or not is_harm):
        kept = figure.harm(figure.equal) * (1 if is_harm else -1)
        if not (figure.equal.p < ALPHA and kept > _least(figure) / 2):
            return SHIFTED, None
    if figure.caveat:
        return MIXED, figure.caveat
    return WORSE if is_harm else BETTER, None


def _is_hidden_harm(figure: Figure, footing: Footing | None, p: float | None) -> bool:
    """Scores that are pressed together hide a CTF that grew."""
    if not (figure.equal and p is not None and stands_alone(figure, footing)):
        return False
    return p < ALPHA and figure.harm(figure.equal) >= _least(figure)


def _switches_sides(figure: Figure) -> bool:
    if figure.metric not in ("ctf", *GAPS) or not figure.own or figure.is_echo:
        return False
    before, after, evidence, _ = figure.own
    # Each side must be further from zero than the change in size is uncertain, twice over.
    reach = max(evidence.high() - evidence.low(), 2.5 * _least(figure))
    return before * after < 0 and min(abs(before), abs(after)) > reach


def _row(figure: Figure) -> Row:
    names = ("slice_by", "slice", "metric", "label", "rewrite", "missing", "paired", "note")
    row = {name: getattr(figure, name) for name in names}
    row["n"] = figure.own.evidence.n if figure.own else 0
    return row | _values(figure.own, "") | _values(figure.equal, "equal_")


def _values(change: Change | None, prefix: str) -> Row:
    if change is None:
        return {}
    before, after, evidence, _ = change
    values = {"before": before, "after": after, "estimate": evidence.estimate}
    values |= {"low": max(evidence.low(), -1.0), "high": min(evidence.high(), 1.0)}
    return {prefix + name: round(value, 12) for name, value in values.items()}
