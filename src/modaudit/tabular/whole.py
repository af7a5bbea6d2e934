"""A table with all its columns, read and written so that no cell changes."""

from pathlib import Path
from typing import Any

import polars as pl

from modaudit.errors import InputError, listing
from modaudit.tabular.files import JSON, PARQUET, opened
from modaudit.tabular.frames import whole_parquet
from modaudit.tabular.guards import check_table_size
from modaudit.tabular.layout import FileFormat
from modaudit.tabular.nested import cell_text
from modaudit.tabular.read import read_records

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_SEPARATORS, ".jsonl", ".parquet")


def read_whole(path: Path, columns: list[str], form: FileFormat) -> pl.DataFrame:
    """The rows of `read_table`. Known `columns` help to find the header."""
    with opened(path) as file:
        if file.suffix in PARQUET:
            return whole_parquet(file)
        is_typed = file.suffix in JSON
    cells: dict[str, list[Any]] = {}
    size = 0
    for at, (_, record) in enumerate(read_records(path, columns, form=form)):
        cells |= {name: [None] * at for name in record if name not in cells}
        for name, column in cells.items():
            column.append(record.get(name))
        size += sum(len(cell) for cell in record.values() if isinstance(cell, str))
        check_table_size(path, at, size)
    column_of = _typed if is_typed else _parsed
    return pl.DataFrame({name: column_of(name, own) for name, own in cells.items()})


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}. End its name in one of {listing(_FORMATS)}.")


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() in _SEPARATORS


def write_whole(frame: pl.DataFrame, path: Path) -> None:
    """For programs to read: a spreadsheet may take a text in it for a formula."""
    if is_delimited(path):
        flat(frame).write_csv(path, separator=_SEPARATORS[path.suffix.lower()])
    elif path.suffix.lower() == ".jsonl":
        frame.write_ndjson(path)
    else:
        frame.write_parquet(path)


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """With lists, objects and whatever else CSV has no form for as text."""
    return frame.with_columns(
        _as_text(column.name, column.to_list())
        for column in frame
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object)
    )


def _as_text(name: str, cells: list[Any]) -> pl.Series:
    return pl.Series(name, [None if c is None else cell_text(c) for c in cells], pl.String)


def _typed(name: str, cells: list[Any]) -> pl.Series:
    """A column that mixes types becomes text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    try:
        if len(kinds) <= 1 and kinds != {dict}:
            return pl.Series(name, cells)
        if kinds == {dict}:  # a series takes its fields from the first cell alone
            return pl.from_dicts([{name: cell} for cell in cells], infer_schema_length=None)[name]
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return _as_text(name, cells)


def _parsed(name: str, cells: list[str | None]) -> pl.Series:
    """Numbers become numbers only if they are written back alike: "007" stays text."""
    column = pl.Series(name, [cell or None for cell in cells], pl.String)
    for dtype in (pl.Int64, pl.Float64):
        numbers = column.cast(dtype, strict=False)
        if column.count() and numbers.cast(pl.String).equals(column):
            return numbers
    return column
