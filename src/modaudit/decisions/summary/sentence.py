"""A sentence of the summary, which knows the figures that it quotes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from modaudit.decisions.rows import Row

ERRORS = {"fpr": "fp", "fnr": "fn"}
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Quote(NamedTuple):
    words: str
    figure: Row  # of `metrics`


Piece = str | Quote


@dataclass
class Sentence:
    kind: str
    pieces: Sequence[Piece]
    about: Row = field(default_factory=dict)  # moderator, slice_by, slice and error
    brief: str | None = None  # in its place, where the summary would outgrow the first screen


def number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else f"{count:,}"


def and_list(names: Iterable[str], most: int = 3, word: str = "and") -> str:
    *others, last = every = list(names)
    if len(every) > most + 1:
        others, last = every[:most], f"{number(len(every) - most)} others"
    return f"{', '.join(others)} {word} {last}" if others else last


def quoted(noun: str, names: Sequence[str]) -> str:
    """Such as: the groups "A" and "B"."""
    if len(names) > 3:
        return f"{number(len(names))} {noun}s"
    return f"the {noun}{'s' * (len(names) > 1)} " + and_list(f'"{name}"' for name in names)


def joined(clauses: Iterable[Sequence[Piece]], separator: str = "; ") -> list[Piece]:
    return [piece for clause in clauses for piece in (separator, *clause)][1:]


def only(names: Sequence[str]) -> Row:
    """A sentence's moderator, if it has just one."""
    return {"moderator": names[0]} if len(names) == 1 else {}
