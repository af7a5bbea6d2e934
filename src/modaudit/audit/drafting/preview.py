"""A first look at a table, with nothing known about it."""

import re
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.errors import InputError
from modaudit.moderators.base import Answer
from modaudit.moderators.reply_logs import formats, replies_in
from modaudit.tabular.columns import looks_like_data
from modaudit.tabular.layout import FileFormat, Record
from modaudit.tabular.lists import BRACKETED, split_cells
from modaudit.tabular.nested import cell_text, leaves
from modaudit.tabular.read import read_records
from modaudit.tabular.texts import fold, tidy
from modaudit.tabular.values import is_missing_mark, is_yes_or_no, lenient_numbers

ROWS = 20_000
_MOST_FIELDS = 500
_REPLIES_TRIED = 200
_FORMS: list[dict[str, Any]] = [
    {},
    {"quoted": False},
    {"encoding": "utf-16"},
    {"encoding": "cp1252"},
]
_USUAL_NAMES = ("id", "text", "label", "comment", "tweet", "post", "score")
_NO_PROSE = r"^(\S+://\S*|[\d\s:./+TZ-]+(UTC)?)$"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pl.Series  # a row each

    def is_called(self, pattern: str) -> bool:
        """By the words of its name; of a nested field's, the last part."""
        parts = self.name.removesuffix(".value").split(".")
        parts = [part for part in parts if not part.isdecimal()] or [self.name]
        words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", parts[-1]))
        return bool(re.fullmatch(pattern, words))

    @cached_property
    def filled(self) -> pl.Series:
        return self.cells.filter(self.cells.is_not_null() & ~is_missing_mark(self.cells))

    @cached_property
    def values(self) -> pl.Series:
        """The commonest first. A list in a cell counts as its entries."""
        is_list = self.filled.str.contains(BRACKETED)
        entries = split_cells(self.filled.filter(is_list), "").explode().drop_nulls()
        counts = pl.concat([self.filled.filter(~is_list), entries]).alias("value").value_counts()
        return counts.sort("count", "value", descending=[True, False])["value"]

    @cached_property
    def numbers(self) -> pl.Series | None:
        """None unless every value is one."""
        found = lenient_numbers(self.filled.filter(~is_missing_mark(self.filled, words=True)))
        return None if found.is_empty() or found.has_nulls() else found

    @cached_property
    def is_yes_or_no(self) -> bool:
        """Or a share. -1 may stand beside 0, for "not rated"."""
        values = self.values
        if (lenient_numbers(values) == 0).any():
            values = values.filter((lenient_numbers(values) != -1).fill_null(True))
        return len(values) > 0 and is_yes_or_no(values).all()

    @property
    def is_seldom_zero(self) -> bool:
        """Where no rater saw harm, their share is exactly 0. A model's score seldom is."""
        return self.numbers is not None and 20 * (self.numbers == 0).sum() < len(self.numbers)

    @property
    def has_fractions(self) -> bool:
        return self.numbers is not None and (self.numbers % 1 != 0).any()

    @cached_property
    def length(self) -> float:
        return float(self.filled.str.len_chars().sum()) / max(len(self.filled), 1)

    @cached_property
    def is_prose(self) -> bool:
        some = self.filled.head(1000)
        is_words = some.str.contains(r"\S+\s+\S+\s+\S|[\p{Han}\p{Thai}\p{Hiragana}]{3}")
        is_words &= ~some.str.contains(_NO_PROSE) & ~some.str.contains(BRACKETED)
        return 2 * is_words.sum() > len(some)


@dataclass(frozen=True)
class Preview:
    path: Path
    form: dict[str, Any]  # the settings that it took to read the file
    columns: list[Column]
    rows: int
    replies: list[tuple[str, str]]  # the kind of service, and the field

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def preview(path: Path) -> Preview:
    form, records = _any_form(path)
    if not records:
        raise InputError(f"{path} has no rows below its first line.")
    if _lacks_header(records):
        unnamed = form | {"columns": [f"column {n + 1}" for n in range(len(records[0][1]))]}
        with suppress(InputError):  # JSON objects have names, whatever they look like
            form, records = unnamed, _head(path, unnamed)
    replies = _replies(records)
    inside = tuple(f"{place}." for _, place in replies if place)
    fields: dict[str, dict[int, str]] = defaultdict(dict)
    for at, (_, record) in enumerate(records):
        for name, value in leaves(dict(record)):
            if not name.startswith(inside) and (name in fields or len(fields) < _MOST_FIELDS):
                fields[name][at] = cell_text(value)
    columns = [
        Column(name, tidy(pl.Series(list(map(cells.get, range(len(records)))), dtype=pl.String)))
        for name, cells in fields.items()
        if name.strip()
    ]
    return Preview(path, form, columns, len(records), replies)


def _any_form(path: Path) -> tuple[dict[str, Any], list[Record]]:
    errors: list[InputError] = []
    for form in _FORMS:
        # Any bytes pass for another encoding, so try one only if UTF-8 failed as such.
        if "encoding" in form and "encoding" not in str(errors[0]):
            break
        if "quoted" in form and "quoted = false" not in str(errors[0]):
            continue
        try:
            return form, _head(path, form)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _head(path: Path, form: dict[str, Any]) -> list[Record]:
    with closing(read_records(path, form=FileFormat(**form))) as records:
        return list(islice(records, ROWS))


def _lacks_header(records: list[Record]) -> bool:
    names = list(records[0][1])
    if {*map(fold, names)} & {*_USUAL_NAMES} or names == [str(n) for n in range(len(names))]:
        return False
    recurs = any(record.get(name) == name for _, record in records for name in names if name)
    return recurs or looks_like_data(names)


def _replies(records: list[Record]) -> list[tuple[str, str]]:
    """Where two services' replies have one shape, the categories tell them apart."""
    fits: dict[str, dict[str, int]] = defaultdict(dict)
    for _, record in records[:_REPLIES_TRIED]:
        for kind, service in formats().items():
            for place, results in replies_in(dict(record), service):
                names = {name for one in results if isinstance(one, Answer) for name in one.scores}
                fits[place].setdefault(kind, len(names & {*service.facts.categories}))
    return [(max(kinds, key=kinds.__getitem__), place) for place, kinds in fits.items()]
