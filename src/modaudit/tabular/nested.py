"""Fields inside a cell, named with dots: `request.comment.text`, `results.0.flagged`."""

import ast
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from modaudit import limits
from modaudit.errors import InputError, listing, suggest
from modaudit.tabular.guards import nests_too_deep
from modaudit.tabular.texts import fold, whole_characters

ABSENT = object()
_MOST_PATHS = 1000  # kept for a suggestion
_MOST_SEARCHED = 100


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, dict | list | tuple | set | np.ndarray):
        return whole_characters(json.dumps(value, ensure_ascii=False, default=_plain))
    if isinstance(value, float):
        return str(value).removesuffix(".0")  # whole numbers turn into floats beside a blank
    return "" if value is None else str(value)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set) else str(value)


def structure(value: object) -> object:
    """The object or list that a cell spells in JSON or in Python, or else the value itself."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    return _parsed(value) if isinstance(value, str) and value[:1] in ("{", "[") else value


@lru_cache(maxsize=4)  # a row's fields often lie in one cell
def _parsed(cell: str) -> object:
    for parse in (json.loads, _python_literal):
        try:
            found = parse(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        deep = cell.count("[") + cell.count("{") > limits.JSON_NESTING and nests_too_deep(found)
        return cell if deep else found
    return cell


def _python_literal(cell: str) -> object:
    """As pandas writes a dict into a CSV file."""
    with warnings.catch_warnings(action="ignore"):
        return json.loads(cell_text(ast.literal_eval(cell)))


@lru_cache(maxsize=1024)
def splits(name: str) -> tuple[tuple[str, str], ...]:
    """Each way to read a name as a key and a path below it. The longest key comes first."""
    parts = name.split(".")
    return tuple((".".join(parts[:at]), ".".join(parts[at:])) for at in range(len(parts), 0, -1))


def reach(value: object, path: str) -> object:
    """In a list, a number picks an entry, and a name gathers that field from all of them."""
    if not path:
        return value
    value = structure(value)
    if isinstance(value, dict):
        for key, rest in splits(path):
            if key in value:
                return reach(value[key], rest)
        keys = {fold(str(key)): key for key in value}
        for key, rest in splits(path):
            if fold(key) in keys:
                return reach(value[keys[fold(key)]], rest)
    elif isinstance(value, list):
        key, _, rest = path.partition(".")
        if key.isdecimal() and len(key) < 10:
            return reach(value[int(key)], rest) if int(key) < len(value) else ABSENT
        if asked := [entry for entry in value if _question(entry) == key]:
            value, path = asked, rest
        found = [(entry, part) for entry in value if (part := reach(entry, path)) is not ABSENT]
        if len(questions := {name for entry, _ in found if (name := _question(entry))}) > 1:
            raise InputError(
                f'"{path}" gathers the answers to several questions: {listing(sorted(questions))}. '
                'Put the name of one before it, as in "annotations.result.NAME.value.choices".'
            )
        if found:
            return [_flat(part) for _, part in found]
    return ABSENT


def _flat(value: object) -> object:
    """One entry's part of what is gathered: a value, or a plain list."""
    if isinstance(value, dict) and _is_choices(value):
        value = value["choices"]
    if not isinstance(value, list):
        return value
    parts = [_flat(part) for part in value]
    return [each for part in parts for each in (part if isinstance(part, list) else [part])]


def _question(entry: object) -> str | None:
    """Label Studio lists a rater's answers to all questions together."""
    name = entry.get("from_name") if isinstance(entry, dict) else None
    return name if isinstance(name, str) else None


def _is_choices(value: dict[str, object]) -> bool:
    """Label Studio's form of a list."""
    return value.keys() == {"choices"}


def leaves(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    """Every innermost field, with its dotted name. A list of plain values is one field."""
    found = structure(value)
    if name.count(".") > limits.JSON_NESTING:
        return
    if isinstance(found, dict) and found and not _is_choices(found):
        for key, inner in found.items():
            yield from leaves(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(found, list) and found and all(map(_question, found)):
        for entry in found:
            yield from leaves(entry.get("value"), f"{name}.{_question(entry)}.value")
    elif isinstance(found, list) and found and isinstance(found[0], dict):
        yield from leaves(found[0], f"{name}.0")
    else:
        yield name, value


class NestedFields:
    """Reads them row by row. A row may lack one; a field that all rows lack is a mistake."""

    def __init__(self) -> None:
        self._found: set[str] = set()
        self._misses: dict[str, int] = defaultdict(int)
        self._beside: dict[str, None] = {}

    def text(self, cell: object, name: str, path: str) -> str:
        """`name` is the cell's column, a dot, and `path`."""
        if (value := reach(cell, path)) is not ABSENT:
            self._found.add(name)
            return cell_text(value)
        self._misses[name] += 1
        if self._misses[name] <= _MOST_SEARCHED and len(self._beside) < _MOST_PATHS:
            self._beside |= {key: None for key, _ in leaves(cell, name[: -len(path) - 1])}
        return ""

    def absent(self) -> list[str]:
        return [name for name in self._misses if name not in self._found]

    def error(self, name: str, where: object) -> InputError:
        return InputError(
            f'{where} has no field "{name}" in any row. {suggest(name, self._beside)}'
        )
