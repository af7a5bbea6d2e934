"""JSON: an object a line, or an array of rows. Neither is held in memory whole."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TextIO

import polars as pl

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.columns import Place, WantedColumns
from modaudit.tabular.files import DataFile
from modaudit.tabular.guards import (
    AS_WRITTEN,
    Lines,
    check_nesting,
    check_table_size,
    parse_json,
    too_deep,
    too_wide,
    wrong_encoding,
)
from modaudit.tabular.layout import EMPTY_ROW, FileFormat, Record, Row, distinct_names, frame_of
from modaudit.tabular.nested import cell_text

_MOST_KEYS_LISTED = 1000
_CHUNK = limits.MIB
_SPACE = re.compile(r"\s*")
_ROWS = 'Save the rows as an array of objects, or one a line (in pandas, orient="records").'


def read_json(
    file: DataFile, wanted: WantedColumns, form: FileFormat, skipped: Counter[str]
) -> pl.DataFrame:
    path, names = file.path, list(dict.fromkeys([*wanted.required, *wanted.optional]))
    seen: dict[str, None] = {}
    found: set[str] = set()

    @lru_cache(maxsize=64)
    def places(keys: tuple[str, ...]) -> list[Place | None]:
        """Where a record with these keys has each wanted name. Records may leave keys out."""
        located = WantedColumns((), names).locate(keys, path)
        found.update(located)
        if len(seen) < _MOST_KEYS_LISTED:
            seen.update(dict.fromkeys(keys))
        return [located.get(name) for name in names]

    def rows() -> Iterator[Row]:
        for number, record in json_records(file, wanted, form, skipped, AS_WRITTEN):
            cells = list(record.values())
            yield number, [wanted.text(cells, at) if at else "" for at in places(tuple(record))]

    table = frame_of(rows(), names, path)
    absent = [name for name in wanted.required if name not in found]
    WantedColumns(absent, ()).locate(list(seen), path)
    return table.drop(set(names) - found)


def json_records(
    file: DataFile,
    wanted: WantedColumns,
    form: FileFormat,
    skipped: Counter[str],
    decoder: json.JSONDecoder,
) -> Iterator[Record]:
    with file.content.open(encoding=form.codec) as text:
        start = text.read(_CHUNK).lstrip()
        text.seek(0)
        if "\0" in start[:2]:
            raise wrong_encoding(file.path)
        first, _, others = start.partition("\n")
        if first.rstrip()[-1:] in ("}", "]") and others.lstrip()[:1] == first[0]:
            values = _lines(text, file, skipped, decoder)
        else:
            values = _Document(text, file, decoder).values()
        head = list(islice(values, 2))
        if len(head) == 1 and isinstance(head[0][1], dict):
            head = _unwrapped(head[0], wanted, file)
        if not head:
            raise InputError(f"{file.path} is empty.")
        yield from _named(chain(head, values), form, file)


def _lines(
    text: TextIO, file: DataFile, skipped: Counter[str], decoder: json.JSONDecoder
) -> Iterator[tuple[int, Any]]:
    lines = Lines(text, file.path)
    for number, line in enumerate(lines, 1):
        lines.end_row()
        if line.strip():
            yield number, parse_json(line, f"{file.path}, line {number:,}", decoder)
        else:
            check_table_size(file.path, number, 0)
            skipped[EMPTY_ROW] += 1


class _Document:
    """The entries of an array, or objects that follow each other, however they are indented."""

    def __init__(self, text: TextIO, file: DataFile, decoder: json.JSONDecoder) -> None:
        self._text, self._path, self._decoder = text, file.path, decoder
        self._buffer, self._at, self._number = "", 0, 0

    def values(self) -> Iterator[tuple[int, Any]]:
        if not self._takes("["):
            while self._peek():
                yield self._value(limits.JSON_DOCUMENT_BYTES)
                self._takes(",")
            return
        while not self._takes("]"):
            yield self._value(limits.ROW_CHARACTERS)
            if not self._takes(",") and self._peek() != "]":
                raise self._invalid("a comma or the closing ] should follow it")
        if self._peek():
            raise self._invalid("more follows the closing ]")

    def _read_on(self) -> bool:
        part = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        self._buffer, self._at = self._buffer[self._at :] + part, 0
        return bool(part)

    def _peek(self) -> str:
        while True:
            self._at = space.end() if (space := _SPACE.match(self._buffer, self._at)) else self._at
            if self._at < len(self._buffer) or not self._read_on():
                return self._buffer[self._at : self._at + 1]

    def _takes(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _value(self, most: int) -> tuple[int, Any]:
        self._number += 1
        self._peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._buffer, self._at)
                break
            except RecursionError:
                raise too_deep(self._where) from None
            except ValueError as error:
                problem = getattr(error, "msg", "a number is too long").removesuffix(" at")
                if len(self._buffer) - self._at > most:
                    size = f"it has over {most:,} characters, the limit"
                    raise self._invalid(f"{problem}; or {size}") from None
                if not self._read_on():
                    raise self._invalid(problem) from None
        check_nesting(value, self._buffer[self._at : end], self._where)
        self._at = end
        return self._number, value

    @property
    def _where(self) -> str:
        return f"{self._path}, row {self._number:,}"

    def _invalid(self, problem: str) -> InputError:
        return InputError(f"{self._where} is not valid JSON: {problem}. Is the file cut short?")


def _unwrapped(only: Record, wanted: WantedColumns, file: DataFile) -> list[tuple[int, Any]]:
    """A file's only object is a row, or an envelope such as {"data": [...]}."""
    values = list(only[1].values())
    lists = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1 and not wanted.found_in(list(only[1])):
        return list(enumerate(lists[0], 1))
    is_nested = [isinstance(value, dict | list) for value in values]
    if all(is_nested) and not any("." in name for name in wanted.required):
        raise InputError(f"{file.path} is one JSON object, not a list of rows. {_ROWS}")
    return [only]


def _named(values: Iterator[tuple[int, Any]], form: FileFormat, file: DataFile) -> Iterator[Record]:
    """Rows that are lists, or bare texts, take their names from `columns` or from the first."""
    names = form.columns
    for number, value in values:
        if isinstance(value, Mapping):
            if form.columns:
                raise InputError(f'{file.path} names its own fields. Leave "columns" out.')
        else:
            cells = value if isinstance(value, list) else [value]
            if names is None and number == 1:
                names = distinct_names(list(map(cell_text, cells)))
                continue
            if names is None or len(cells) != len(names):
                shape = f"a list of {len(names):,} cells" if names else "a JSON object"
                raise InputError(f"{file.path}, row {number:,} is not {shape}. {_ROWS}")
            value = dict(zip(names, cells, strict=True))
        if len(value) > limits.TABLE_COLUMNS:
            raise too_wide(file.path)
        yield number, value
