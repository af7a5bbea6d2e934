"""Which columns hold the labels, and which of their values are hateful. The word lists are
model-written."""

import re
from collections.abc import Sequence

import polars as pl

from modaudit.audit.drafting.guess import Guess
from modaudit.audit.drafting.preview import Column
from modaudit.errors import listing
from modaudit.tabular.texts import fold
from modaudit.tabular.values import is_yes_or_no

_HARM = (
    r"hate|hs\b|toxic|abus|offen[sc]|insult|threat|obscen|harass|attack|racis|sexis|misogyn|phob"
    r"|profan|violen|bully|disrespect|derogat|unsafe|\bbad\b|\boff\b"
)
HARM_NAME = rf"(?!(non|not|no) ?\w).*({_HARM}).*(?<!count)(?<!id)"
_BENIGN = (
    r"normal|neutral|none|neither|other|ok|okay|clean|safe|fine|acceptable|appropriate|benign|not"
    rf"|(non|not|no) ?({_HARM}).*"
)
_LABEL_NAME = r"(?!pred|model).*\b(labels?|gold|truth)\b.*(?<!score)"
_DECIDED_NAME = r".*\b(final|gold|majority|consensus|true|truth)\b.*"
_RATER_NAME = r"(rater|annotator|coder|judge|worker|vote|label) ?(\d+|[a-e])"
_WEAKER_NAME = r"class|category|annotation|rating|sentiment|severity|subtask a|choices|value|result"
_MOST_VALUES = 100


def guess_labels(columns: Sequence[Column], *, unnamed: bool) -> Guess | None:
    """`unnamed`: the file has no header, so that only the values can tell."""
    few = [c for c in columns if c.is_yes_or_no or 0 < len(c.values) <= _MOST_VALUES]
    named = [
        c for c in few if c.is_called(_LABEL_NAME) or (c.is_called("target") and c.is_yes_or_no)
    ]
    named.sort(key=lambda c: (not c.is_called(_DECIDED_NAME), not c.is_called("labels?")))
    raters = [column for column in few if column.is_called(_RATER_NAME) and column.is_yes_or_no]
    if len(raters) > 1 and not any(
        column.is_called(f"labels?|{_DECIDED_NAME}") for column in named
    ):
        keys: dict[str, object] = {"label": [column.name for column in raters]}
        keys |= {"raters": "majority", "column_per_rater": True}
        return Guess(keys | _unrated(raters), "Each of these is taken as one rater.")
    harms = [column for column in few if column.is_called(HARM_NAME) and column.is_yes_or_no]
    if harms and not named:
        return _of_harms(harms)
    worded = [column for column in few if _benign_and_harms(column)]
    weaker = [c for c in few if unnamed or c.is_called(f"{_WEAKER_NAME}|{HARM_NAME}")]
    weaker.sort(key=lambda column: not column.is_called(HARM_NAME))
    if not (candidates := list({c.name: c for c in [*named, *worded, *weaker]}.values())):
        return None
    column, others = candidates[0], [other.name for other in candidates[1:]]
    also = f" Labels may also be in {listing(others)}." if others else ""
    keys = {"label": column.name}
    if ".0." in f"{column.name}.":  # the first of several raters
        keys = {"label": re.sub(r"\.0(?=\.|$)", "", column.name), "raters": "majority"}
    says_harm = column in named or unnamed or column.values.str.contains(f"(?i){_HARM}").any()
    if column.is_yes_or_no and says_harm:
        why = "1, yes or half of the raters is taken as hateful."
        return Guess(keys | _unrated([column]), why + also)
    if benign := _benign_and_harms(column):
        why = "Every other value looks like a kind of harm."
        return Guess(keys | {"benign": benign, "hateful": "rest"}, why + also)
    return _open(column, keys, also)


def _of_harms(harms: Sequence[Column]) -> Guess:
    names = [column.name for column in harms]
    if any(column.has_fractions and column.is_seldom_zero for column in harms):
        question = (
            f"Are {listing(names)} shares of raters, and so labels? If they are a model's scores, "
            'name them as the "scores" of a recorded moderator.'
        )
        return Guess({"label": names}, used=False, question=question)
    if len(harms) == 1:
        why = "1, yes or half of the raters is taken as hateful."
        return Guess({"label": harms[0].name} | _unrated(harms), why)
    why = "A text is hateful if any of these says so. Keep those that your policy forbids."
    return Guess({"label": names} | _unrated(harms), why)


def _unrated(columns: Sequence[Column]) -> dict[str, object]:
    cells = pl.concat([column.cells for column in columns]).drop_nulls().unique().sort()
    cells = cells.filter(~cells.str.contains(r"^[\[{]"))
    codes = cells.filter(~is_yes_or_no(cells)).to_list()
    return {"unlabelled": codes} if codes else {}


def _benign_and_harms(column: Column) -> list[str]:
    """The benign values, if there are some and every other value names a harm."""
    benign = [value for value in column.values if re.fullmatch(_BENIGN, fold(value))]
    others = [fold(value) for value in column.values if value not in benign]
    is_harm = [re.search(f"{_HARM}|fearful", value) for value in others]
    # In a compound such as "hateful_normal", raters differed.
    is_mixed = any(f" {fold(value)} " in f" {other} " for value in benign for other in others)
    return benign if others and all(is_harm) and not is_mixed else []


def _open(column: Column, keys: dict[str, object], also: str) -> Guess:
    numbers = None if column.numbers is None else column.numbers.unique().sort()
    if numbers is not None and len(numbers) > 3:
        question = (
            f'From which number up is "{column.name}" hateful? It runs from {numbers[0]:g} to '
            f"{numbers[-1]:g}. If the numbers are codes, list them in hateful and benign instead."
        )
        return Guess(keys | {"label_cut": "?"}, also, used=False, question=question)
    question = (
        f'Which values of "{column.name}" are hateful, and which are benign? It has '
        f"{listing(column.values, 20)}."
    )
    return Guess(keys | {"hateful": ["?"], "benign": ["?"]}, also, used=False, question=question)
