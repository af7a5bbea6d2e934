"""The one way in for every table."""

import json
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.columns import WantedColumns
from modaudit.tabular.delimited import delimited_rows
from modaudit.tabular.files import JSON, PARQUET, WORKBOOK, DataFile, opened
from modaudit.tabular.frames import FRAME, parquet_records, read_frame, read_parquet
from modaudit.tabular.guards import too_long
from modaudit.tabular.json_rows import json_records, read_json
from modaudit.tabular.layout import (
    ROW,
    FileFormat,
    Record,
    Row,
    body,
    distinct_names,
    frame_below_header,
)
from modaudit.tabular.texts import tidy
from modaudit.tabular.workbook import workbook_rows

Source: TypeAlias = Path | pl.DataFrame | Any  # or a pandas frame


def read_table(
    source: Source,
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    form: FileFormat | None = None,
    skipped: Counter[str] | None = None,
) -> pl.DataFrame:
    """The `columns`, and those of `optional` that exist, as text under the names asked for.

    Dots in a name reach into nested fields.
    Cells are trimmed, and blank ones are null. The column `ROW` numbers the rows for messages.
    Rows that hold no data are left out and counted by reason in `skipped`.
    """
    wanted, form = WantedColumns(columns, optional), form or FileFormat()
    skipped = Counter() if skipped is None else skipped
    if not isinstance(source, Path):
        _refuse_names(form, FRAME)
        return _tidied(read_frame(source, wanted), wanted, FRAME)
    with opened(source) as file:
        if file.suffix in JSON:
            table = read_json(file, wanted, form, skipped)
        elif file.suffix in PARQUET:
            _refuse_names(form, source)
            table = read_parquet(file, wanted)
        else:
            with closing(_rows(file, wanted, form)) as rows:
                table = frame_below_header(rows, wanted, source, skipped)
    return _tidied(table, wanted, source)


def read_records(
    path: Path, columns: Sequence[str] = (), *, form: FileFormat
) -> Generator[Record, None, None]:
    """Whole rows, numbered as by `read_table`. Known `columns` help to find the header."""
    wanted = WantedColumns(columns, ())
    with opened(path) as file:
        if file.suffix in JSON:
            yield from json_records(file, wanted, form, Counter(), json.JSONDecoder())
        elif file.suffix in PARQUET:
            yield from parquet_records(file)
        else:
            with closing(_rows(file, wanted, form)) as rows:
                header = next(rows)
                names = distinct_names(header[1])
                for number, cells in body(rows, header, path, Counter()):
                    yield number, dict(zip(names, cells, strict=False))


def _rows(file: DataFile, wanted: WantedColumns, form: FileFormat) -> Generator[Row, None, None]:
    return (workbook_rows if file.suffix in WORKBOOK else delimited_rows)(file, wanted, form)


def _refuse_names(form: FileFormat, where: object) -> None:
    if form.columns:
        raise InputError(f'{where} names its own columns. Leave "columns" out.')


def _tidied(table: pl.DataFrame, wanted: WantedColumns, where: object) -> pl.DataFrame:
    for name in wanted.nested.absent():
        if name in wanted.required:
            raise wanted.nested.error(name, where)
        table = table.drop(name)
    cells = []
    for column in table.drop(ROW):
        if (over := column.str.len_chars() > limits.TEXT_CHARACTERS).any():
            raise too_long(f"{where}, row {table[ROW].filter(over)[0]:,}")
        cells.append(tidy(column))
    return pl.DataFrame([*cells, table[ROW]])
