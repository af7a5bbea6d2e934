"""The rows of `assessment`: which figures got better, which worse, and which only seem to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from modaudit.decisions.assessment.dullness import hollow_gain
from modaudit.decisions.assessment.figure import GAPS, RATES, Change, Figure
from modaudit.decisions.assessment.footing import Footing
from modaudit.decisions.assessment.measuring import Measured
from modaudit.decisions.changes import MISSING
from modaudit.decisions.rows import ALL, Row
from modaudit.results.tables import BETTER, MIXED, SHIFTED, WORSE
from modaudit.stats.multiplicity import holm, with_half_for

Lines = Mapping[tuple[str, str, str], Row]  # rows of `changes`, by slice_by, slice and metric

ALPHA = 0.05

# Smaller changes are trifles, however sure. Error rates have no such size, as in `changes`.
_LEAST = {"auc": 0.005, "ctf": 0.02, **dict.fromkeys(RATES, 0.0)}
_LEAST_SHARE = 0.02
_OPPOSITE = {"fpr": "fnr", "fnr": "fpr"}
_TRADED = "errors of another kind rose, and there is no equal flag rate to compare at"
_UNMATCHED = "there is no equal flag rate to compare at, nor labels to show that it cost nothing"
_UNPAIRED = "without paired texts, a squeezed or shifted scale cannot be ruled out"
_SWITCHED = "it changes sides and is about as far from zero"


class _Tests(NamedTuple):
    p: float | None  # of the change as run, corrected
    is_shown: bool  # beyond chance, and no trifle
    confirming: float  # the p-value of its second form
    alone: float | None  # the same, corrected with all others, where it `stands_alone`


def assess(measured: Mapping[str, Measured], changes: Sequence[Row]) -> Iterator[Row]:
    """For one moderator, by dataset. The error rates keep their tests from its `changes`."""
    adjusted = iter(_corrected(measured))
    for dataset, (figures, footing) in measured.items():
        lines = {
            (line["slice_by"], line["slice"], line["metric"]): line
            for line in changes
            if line["dataset"] == dataset and line["paired"] == bool(footing)
        }
        tests = [_tests(figure, lines, *next(adjusted)) for figure in figures]
        if footing and footing.has_shifted:
            # A shift moves every figure beyond chance, which leaves the second tests to decide.
            second = holm([each.confirming if each.is_shown else np.nan for each in tests])
            tests = [each._replace(confirming=p) for each, p in zip(tests, second, strict=True)]
        rows = [_judged(*both, footing, lines) for both in zip(figures, tests, strict=True)]
        rows = list(_without_hollow_gains(rows, figures, footing))
        rows += _unanswered(lines) if figures else ()
        yield from (row | {"dataset": dataset} for row in rows)


def _tests(figure: Figure, lines: Lines, p: float | None, alone: float | None) -> _Tests:
    confirming = figure.equal.p if figure.equal else np.nan
    if line := lines.get(figure.key):
        return _Tests(line["p_adjusted"], bool(line["notable"]), confirming, alone)
    return _Tests(p, _is_shown(figure, p), confirming, alone)


def _judged(figure: Figure, tests: _Tests, footing: Footing | None, lines: Lines) -> Row:
    verdict = why = None
    if _is_hidden_harm(figure, footing, tests.alone):
        verdict = WORSE
    elif tests.is_shown:
        verdict, why = _verdict(figure, footing, tests.confirming)
        if verdict == BETTER and (why := _doubt(figure, lines)):
            verdict = MIXED
    if verdict is None and _switches_sides(figure):
        verdict, why = MIXED, _SWITCHED
    return _row(figure) | {
        "verdict": verdict,
        "reason": why,
        "p_adjusted": tests.p,
        "explained": figure.is_echo or bool(lines.get(figure.key, {}).get("explained")),
    }


def _without_hollow_gains(
    rows: Sequence[Row], figures: Sequence[Figure], footing: Footing | None
) -> Iterator[Row]:
    both = list(zip(figures, rows, strict=True))
    overall = ((f.own, row["verdict"] == WORSE) for f, row in both if f.key == (ALL, ALL, "auc"))
    auc, fell = next(overall, (None, False))
    for figure, row in both:
        # This cause says more than the want of an equal flag rate, which it may have brought about.
        is_gain = row["verdict"] == BETTER or row["reason"] in (_TRADED, _UNMATCHED)
        why = is_gain and hollow_gain(figure, footing, auc, auc_fell=fell)
        yield row | {"verdict": MIXED, "reason": why} if why else row


def _doubt(figure: Figure, lines: Lines) -> str | None:
    """Flagging less closes every gap. Without an equal flag rate, a gain must have cost nothing."""
    if figure.equal or figure.metric == "auc":
        return None
    if not figure.paired and figure.metric not in RATES:
        return _UNPAIRED
    if figure.metric in RATES:
        places = (figure.slice_by, figure.slice), (ALL, ALL)
        costs = [lines.get((*place, _OPPOSITE[figure.metric])) for place in places]
    else:
        costs = [lines.get((ALL, ALL, rate)) for rate in RATES]
    known = [line for line in costs if line and line["estimate"] is not None]
    if not known or (figure.metric not in RATES and len(known) < len(RATES)):
        return _UNMATCHED
    return _TRADED if any(line["low"] > 0 for line in known) else None


def _unanswered(lines: Lines) -> Iterator[Row]:
    """All other figures leave these texts out."""
    kept = ("slice_by", "slice", "metric", "before", "after", "estimate", "low", "high")
    for (slice_by, _, metric), line in lines.items():
        if metric == MISSING and slice_by in (ALL, "group") and line["notable"]:
            row = {key: line[key] for key in (*kept, "n", "missing", "p_adjusted", "paired")}
            yield row | {"verdict": WORSE if line["estimate"] > 0 else BETTER, "explained": False}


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


def _verdict(figure: Figure, footing: Footing | None, confirming: float) -> tuple[str, str | None]:
    assert figure.own, "it is shown"
    is_harm = figure.harm(figure.own) > 0
    if figure.equal and (can_excuse(figure, footing) or not is_harm):
        kept = figure.harm(figure.equal) * (1 if is_harm else -1)
        if not (confirming < ALPHA and kept > _least(figure) / 2):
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
