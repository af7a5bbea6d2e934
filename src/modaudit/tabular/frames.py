"""Typed tables: Parquet files, and pandas or Polars frames."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from modaudit.errors import InputError
from modaudit.tabular.guards import check_expansion, check_table_size
from modaudit.tabular.layout import ROW, FileFormat, WantedColumns
from modaudit.tabular.sizes import text_bytes
from modaudit.tabular.texts import whole_characters

FRAME = "The frame"


def read_parquet(
    path: Path, wanted: WantedColumns, form: FileFormat, skipped: Counter[str]
) -> pl.DataFrame:
    from pyarrow import ArrowException, parquet  # Polars does not show the footer's sizes

    try:
        file = pl.scan_parquet(path, glob=False)
        names = file.collect_schema().names()
        read = {names[at] for at in wanted.locate(names, path).values()}
        footer = parquet.read_metadata(path)
        check_table_size(path, footer.num_rows, 0)
        chunks = (
            group.column(at)
            for group in map(footer.row_group, range(footer.num_row_groups))
            for at in range(group.num_columns)
        )
        sizes = (
            chunk.total_uncompressed_size
            for chunk in chunks
            if {chunk.path_in_schema, chunk.path_in_schema.partition(".")[0]} & read
        )
        check_expansion(path, sum(sizes))
        return _select(file, wanted, path)
    except (ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a readable Parquet file: {reason}") from None


def read_frame(frame: Any, wanted: WantedColumns) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _select(frame.lazy(), wanted, FRAME)
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise InputError(f"Expected a pandas or Polars DataFrame, not a {type(frame).__name__}.")
    # Cell by cell, since a pandas column may mix types.
    columns = []
    for name, at in wanted.locate([str(name) for name in frame.columns], FRAME).items():
        column = frame.iloc[:, at]
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        columns.append(
            pl.Series(name, [None if blank else _text(cell) for cell, blank in cells], pl.String)
        )
    return _numbered(pl.DataFrame(columns))


def _select(frame: pl.LazyFrame, wanted: WantedColumns, where: object) -> pl.DataFrame:
    positions = wanted.locate(frame.collect_schema().names(), where)
    table = frame.select(pl.nth(at).alias(name) for name, at in positions.items()).collect()
    table = pl.DataFrame([_as_text(column, where) for column in table])
    check_table_size(where, table.height, text_bytes(table))
    return _numbered(table)


def _as_text(column: pl.Series, where: object) -> pl.Series:
    if column.dtype.is_float():
        # Whole numbers turn into floats as soon as their column has a blank.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        cells = [None if cell is None else _text(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f'{where}: the column "{column.name}" ({column.dtype}) cannot be read as text.'
        ) from None


def _text(cell: object) -> str:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return json.dumps([str(part) for part in cell if part is not None], ensure_ascii=False)
    return str(cell).removesuffix(".0") if isinstance(cell, float) else whole_characters(str(cell))


def _numbered(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.int_range(1, pl.len() + 1, dtype=pl.Int64).alias(ROW))
