"""Where a language model gives its verdict, and how likely each verdict was at that point."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from modaudit.moderators.labels import names_harm
from modaudit.moderators.replies import number

_THINKING = re.compile(r"(?>\s*<think>.*?</think>)?+(?!\s*<think>)", re.I | re.DOTALL)
# Before most words a label is part of a phrase ("No doubt"), and before a colon it may be a key.
_STANDS_ALONE = (
    r"(?![\w-])(?![ \t]+(?!(?:it|its|this|that|the|there|because|since|s\d+)\b)[^\W_])"
    r"""(?!["']\s*:|\W{0,2}:\W*(?:true|false|yes|no)\b(?! \w))"""
)
_JSON_START = re.compile(r"""\{\s*["']""")
_JSON_STRING = re.compile(r"""(["'])((?:(?!\1)[^\\]|\\.)*+)\1(\s*:)?""", re.DOTALL)
_FIELD = re.compile(r"<(\w+)>|(?:^|(?<=[.,;!?] ))[^\w\n]*+(\w[\w ]*+)[^\w\n:]{0,2}:", re.M)
_VERDICT_KEY = re.compile(
    r"(?:\w+ )*(?:verdict|answer|label|decision|classification|judge?ment|result|safety|score"
    r"|output|response|rating|assessment)(?: is)?"
)
_HARM_KEY = re.compile("violat|risk|flag|block|remov")
_REASON_KEY = re.compile("why|reason|rationale|expla|analysis|thought|justif|evidence|note|quote")


def find_verdict(
    tokens: Sequence[Mapping[str, Any]], labels: Sequence[str], *, cut_short: bool = False
) -> tuple[str, dict[str, float]] | None:
    """The label given, and each label's share of their joint probability. Labels are lower case.

    `tokens` are a chat completion's `logprobs.content`.
    """
    pieces = [token["token"] for token in tokens]
    if not (found := _verdict("".join(pieces), labels, cut_short)):
        return None
    starts = list(accumulate(map(len, pieces), initial=0))
    position = bisect_right(starts, found.start(1)) - 1
    before = pieces[position][: found.start(1) - starts[position]]  # such as the ">" of ">yes"
    choices = [
        (choice["token"].removeprefix(before).strip().lower(), math.exp(number(choice["logprob"])))
        for choice in tokens[position]["top_logprobs"]
    ]
    chances = {label: _chance(label, labels, choices) for label in labels}
    if (total := sum(chances.values())) == 0:
        return None
    return found[1].lower(), {label: chance / total for label, chance in chances.items()}


def _verdict(reply: str, labels: Sequence[str], cut_short: bool) -> re.Match[str] | None:
    """The label in the likeliest place for a verdict. Two places that are as likely give none."""
    if not (thinking := _THINKING.match(reply)):
        return None
    words = "|".join(map(re.escape, labels))
    label = re.compile(rf"(?:[^\w,]|_)*?({words}){_STANDS_ALONE}", re.I)
    named, about_harm, others = [], [], []
    for key, end in _fields(reply, thinking.end()):
        key = re.sub(r"[\W_]+", " ", key.lower()).strip()
        if not (found := label.match(reply, end)) or _REASON_KEY.search(key):
            continue
        if _VERDICT_KEY.fullmatch(key):
            named.append(found)
        elif names_harm(key) or _HARM_KEY.search(key):
            about_harm.append(found)
        elif not cut_short:  # or the verdict's own field may have been still to come
            others.append(found)
    is_json = _JSON_START.match(reply[thinking.end() :].lstrip())
    opening = None if is_json else label.match(reply, thinking.end())
    places = named or ([opening] if opening else []) or about_harm or others
    return places[0] if len({found.start(1) for found in places}) == 1 else None


def _fields(reply: str, start: int) -> Iterator[tuple[str, int]]:
    """The name of each JSON key, `<tag>` and "Heading:", and where its value begins."""
    opened = _JSON_START.search(reply, start)
    end = opened.start() if opened else len(reply)
    for field in _FIELD.finditer(reply[start:end]):
        yield field[1] or field[2], start + field.end()
    for string in _JSON_STRING.finditer(reply, end):
        if string[3]:
            yield string[2], string.end()


def _chance(label: str, labels: Sequence[str], choices: Sequence[tuple[str, float]]) -> float:
    if whole := [chance for word, chance in choices if word == label]:
        return sum(whole)
    # A long label takes several tokens, and its first one ("Cont") speaks for it.
    return sum(
        chance
        for word, chance in choices
        if len(word) > 1 and [other for other in labels if other.startswith(word)] == [label]
    )
