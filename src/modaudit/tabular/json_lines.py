"""JSON Lines: an object a line."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.guards import Lines, check_table_size, parse_json, too_wide
from modaudit.tabular.layout import EMPTY_ROW, FileFormat, Row, WantedColumns, frame_of
from modaudit.tabular.texts import whole_characters

_MOST_KEYS_LISTED = 1000


def read_json_lines(
    path: Path, wanted: WantedColumns, form: FileFormat, skipped: Counter[str]
) -> pl.DataFrame:
    names = list(dict.fromkeys([*wanted.required, *wanted.optional]))
    seen: dict[str, None] = {}
    found: set[str] = set()

    @lru_cache(maxsize=64)
    def spelling(keys: tuple[str, ...]) -> dict[str, str]:
        """Each wanted name as a record with these keys spells it. Records may leave keys out."""
        if len(keys) > limits.TABLE_COLUMNS:
            raise too_wide(path)
        positions = WantedColumns((), names).locate(keys, path)
        found.update(positions)
        if len(seen) < _MOST_KEYS_LISTED:
            seen.update(dict.fromkeys(keys))
        return {name: keys[at] for name, at in positions.items()}

    def rows() -> Iterator[Row]:
        with path.open(encoding=form.codec) as file:
            lines = Lines(file, path)
            for number, line in enumerate(lines, 1):
                lines.end_row()
                if not line.strip():
                    check_table_size(path, number, 0)
                    skipped[EMPTY_ROW] += 1
                    continue
                record = _record(line, f"{path}, line {number:,}")
                keys = spelling(tuple(record))
                yield number, [_cell(record[keys[name]]) if name in keys else "" for name in names]

    table = frame_of(rows(), names, path)
    if table.is_empty():
        raise InputError(f"{path} is empty.")
    absent = [name for name in wanted.required if name not in found]
    WantedColumns(absent, ()).locate(list(seen), path)
    return table.drop(set(names) - found)


def _record(line: str, where: str) -> dict[str, object]:
    record = None if line.strip() in ("[", "{") else parse_json(line, where)
    if not isinstance(record, dict):
        raise InputError(
            f'{where} is not one whole JSON object. Write JSON Lines: {{"text": ...}} on each line.'
        )
    return record


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return whole_characters(text)
