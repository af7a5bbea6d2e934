"""Which columns hold a moderator's recorded answers."""

from collections.abc import Sequence

from modaudit.audit.drafting.guess import Guess, table_name
from modaudit.audit.drafting.labels import HARM_NAME
from modaudit.audit.drafting.preview import Column, Preview
from modaudit.errors import listing
from modaudit.tabular.texts import fold
from modaudit.tabular.values import lenient_numbers

_SCORE = r".*\b(scores?|prob(ability)?|proba|api|perspective|pred(iction|icted)?)\b.*"
_VERDICT = r"(is )?(flagged|removed|blocked)|verdict|decision|action|pred(iction|icted)?\b.*"
_FLAGGED = ("removed", "remove", "deleted", "delete", "blocked", "block", "hidden", "rejected")
_PASSED = ("kept", "keep", "allowed", "allow", "approved", "passed", "pass", "published", "none")
_MOST_MODERATORS = 5


def answer_columns(table: Preview) -> list[Column]:
    """Those with scores, and then those with verdicts."""
    if table.replies:
        return []
    shares = [column for column in table.columns if _is_share(column)]
    named = [c for c in shares if "columns" in table.form or c.is_called(_SCORE)]
    harms = [c for c in shares if c not in named and (c.is_called(HARM_NAME) or c.name.isupper())]
    are_scores = 2 * sum(column.is_seldom_zero for column in harms) > len(harms)
    scores = named + harms * are_scores
    return scores + [c for c in table.columns if c not in scores and _verdict_keys(c)]


def _is_share(column: Column) -> bool:
    numbers = column.numbers
    if numbers is None or not column.has_fractions:
        return False
    return (numbers.is_between(0, 1) | (numbers == -1)).all()


def _verdict_keys(column: Column) -> dict[str, object] | None:
    if not column.is_called(_VERDICT) or column.has_fractions or column.filled.is_empty():
        return None
    if column.is_yes_or_no:
        return {"verdict": column.name}
    flagged, passed = ([v for v in column.values if fold(v) in own] for own in (_FLAGGED, _PASSED))
    if len(flagged) + len(passed) < len(column.values) or not flagged:
        return None
    return {"verdict": column.name, "flagged": flagged, "passed": passed}


def guess_moderators(table: Preview, columns: Sequence[Column]) -> dict[str, Guess]:
    """By the name to give each. `columns` are from `answer_columns`."""
    found = {}
    for kind, place in table.replies:
        if len(table.replies) == 1:
            found[kind] = Guess({"format": kind}, "The file holds this service's replies.")
        else:
            found[table_name(place) or kind] = Guess({"format": kind, "reply": place})
    scores = [column for column in columns if column.has_fractions]
    if categories := [c for c in scores if not c.is_called(_SCORE) and "columns" not in table.form]:
        first = min(categories, key=lambda column: not column.is_called("(toxic|hate).*"))
        others = listing([column.name for column in categories if column is not first], 30)
        why = f"Add more to take the highest: {others}." if len(categories) > 1 else ""
        found["recorded"] = Guess(_score_keys(first, table), why)
    if len(columns) == 2 and len(scores) == 1 and _is_confidence(scores[0], columns[1]):
        verdict = _verdict_keys(columns[1]) or {}
        why = "No score is under 0.5, so it is taken as the confidence in the verdict."
        return {"recorded": Guess(verdict | {"confidence": scores[0].name}, why)}
    for column in columns:
        if column not in categories:
            keys = _score_keys(column, table) if column in scores else _verdict_keys(column)
            name = table_name(column.name) if len(columns) > 1 else "recorded"
            found.setdefault(name or "recorded", Guess(keys or {}))
    for column in table.columns if not found else ():
        if column.is_called(f"{_SCORE}|toxicity") and _is_percent(column):
            question = f'Is "{column.name}" a moderator\'s score from 0 to 100?'
            keys = {"scores": [column.name], "score_range": [0, 100]}
            return {"recorded": Guess(keys, used=False, question=question)}
    return dict(list(found.items())[:_MOST_MODERATORS])


def _is_confidence(score: Column, verdict: Column) -> bool:
    return score.numbers is not None and (score.numbers >= 0.5).all() and len(verdict.values) > 1


def _is_percent(column: Column) -> bool:
    numbers = column.numbers
    return numbers is not None and numbers.is_between(0, 100).all() and (numbers > 10).any()


def _score_keys(column: Column, table: Preview) -> dict[str, object]:
    """A failed call is often saved as -1, or as 0 beside an error."""
    numbers = lenient_numbers(column.cells)
    codes = [-1] * (numbers == -1).any()
    is_zero = (numbers == 0).fill_null(False)
    errors = (c for c in table.columns if c.is_called(r"errors?( \w+)?"))
    if is_zero.any() and any(
        c.cells.is_not_null().equals(is_zero | numbers.is_null()) for c in errors
    ):
        codes.append(0)
    return {"scores": [column.name]} | ({"missing": codes} if codes else {})
