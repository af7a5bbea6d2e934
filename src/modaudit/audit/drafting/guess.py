"""A guessed setting, and its lines in the audit file."""

import json
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from modaudit.audit.drafting.preview import Column
from modaudit.errors import listing

_WIDTH = 98
_MOST_VALUES = 12


@dataclass(frozen=True)
class Guess:
    keys: Mapping[str, object]
    why: str = ""
    used: bool = True  # or else its lines are comments
    question: str | None = None  # what the user must decide before it can be used

    def lines(self) -> list[str]:
        said = f"{self.why} QUESTION: {self.question}" if self.question else self.why
        settings = [f"{key} = {toml(value)}" for key, value in self.keys.items()]
        return [*comment(said), *(line if self.used else f"# {line}" for line in settings)]


def comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(c if c.isprintable() else " " for c in text).strip()
    return textwrap.wrap(
        printable, _WIDTH, initial_indent=f"## {indent}", subsequent_indent=f"## {indent}"
    )


def toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {toml(part)}' for key, part in value.items())} }}"
    written = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in written)


def table_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40]


def seen(column: Column) -> str:
    """Its values in a few words. Texts are never quoted, and nor are ids."""
    blank = len(column.cells) - len(column.filled)
    rest = f"; {blank:,} blank" if blank else ""
    if column.filled.is_empty():
        return "all blank"
    if column.is_prose:
        return f"texts of about {column.length:.0f} characters{rest}"
    distinct = len(column.values)
    is_id = column.is_called(r"(.* )?(id|uuid)") or distinct > max(3, 0.9 * len(column.filled))
    if is_id and not column.has_fractions:
        return f"{distinct:,} different values{rest}"
    if column.numbers is not None and (column.has_fractions or distinct > _MOST_VALUES):
        numbers = column.numbers.sort()
        return f"numbers from {numbers[0]:g} to {numbers[-1]:g}{rest}"
    return listing(column.values, _MOST_VALUES) + rest
