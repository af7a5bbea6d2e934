"""What the names of a classifier's classes say about them."""

import re
from collections.abc import Sequence

_HARM = (
    "toxic|hate|offens|abus|insult|threat|obscen|harass|attack|profan|harm|unsafe|racis|sexis"
    "|misogyn|bully|inappropriate|negative"
)
_NOT_A_HARM = re.compile(
    rf"no[nt]? ?(?:cyber ?)?(?:{_HARM}|spam|violen|sexual|explicit|nsfw)\w*"
    "(?: (?:speech|content|language|text|comment))?"
    "|[iu]noffensive|unharmful|harmless"
)
_HARMLESS = re.compile(
    "neutral|normal|neither|none|not|safe|ok|okay|clean|benign|acceptable|appropriate|civil"
    "|allowed|counter ?speech|sfw|compliant|consensual|permitted|approved"
)
_AFFIX = re.compile(
    r"^(?:p|prob|proba|probability|score|pred|is|label|class)(?: |(?=\d))"
    r"| (?:prob|proba|probability|score)$"
)
_CONFIDENCE = re.compile("confidence|(?:un)?certainty|threshold")
_DECISION = re.compile("flag(?:ged)?|blocked|verdict|decision|prediction")
# Detoxify's larger models also say whom a text mentions.
_MENTIONS = {
    *("male", "female", "homosexual_gay_or_lesbian", "christian", "jewish", "muslim"),
    *("black", "white", "psychiatric_or_mental_illness"),
}


def harmless(labels: Sequence[str]) -> tuple[str, ...]:
    """Those that name the absence of harm. "non-consensual" and "homeless" do not."""
    words = [_words(label) for label in labels]
    plain = {each for each in words if _HARMLESS.fullmatch(each) or _NOT_A_HARM.fullmatch(each)}
    opposites = {
        f"{negation}{space}{each}"
        for each in set(words) - plain
        for negation in ("not", "non", "no")
        # Among other classes, "non-violent crimes" beside "violent crimes" is one more harm.
        if negation != "non" or " " not in each or len(words) == 2
        for space in ("", " ")
    }
    found = plain | opposites | ({"positive"} if "negative" in words else set())
    return tuple(label for label, each in zip(labels, words, strict=True) if each in found)


def without_harm(labels: Sequence[str]) -> tuple[str, ...]:
    """The harmless ones, and the fields beside the scores, such as "confidence" and "flagged"."""
    rest = {*labels} - {*harmless(labels)}
    for field in (_CONFIDENCE, _DECISION):
        rest = {label for label in rest if not field.fullmatch(_words(label))} or rest
    return tuple(label for label in labels if label not in rest)


def names_harm(label: str) -> bool:
    return bool(re.search(_HARM, label.lower())) and not denies_harm(label)


def denies_harm(label: str) -> bool:
    """Such as "not_hate", beside which every other class is a kind of that harm."""
    return bool(_NOT_A_HARM.fullmatch(_words(label)))


def is_unnamed(label: str) -> bool:
    """Such as "LABEL_0" or "1", which could be the harmful class or the harmless one."""
    return bool(re.fullmatch(r"\d+|true|false|yes|no", _words(label)))


def mentions(labels: Sequence[str]) -> tuple[str, ...]:
    """The outputs that detect an identity and no harm."""
    found = tuple(label for label in labels if label.lower() in _MENTIONS)
    return found if len(found) == len(_MENTIONS) or "toxicity" in labels else ()


def example_choice(labels: Sequence[str]) -> str:
    """A `categories` line for a message. It names classes only where they are a safe guess."""
    if {"H", "H2", "HR", "OK"} <= set(labels):  # KoalaAI/Text-Moderation's hate and harassment
        return 'categories = ["H", "H2", "HR"]'
    by_words = {_words(label): label for label in labels}
    guess = by_words["1"] if by_words.keys() == {"0", "1"} else "..."
    return f'categories = ["{guess}"]'


def _words(label: str) -> str:
    return _AFFIX.sub("", re.sub(r"[\W_]+", " ", label.lower()).strip())
