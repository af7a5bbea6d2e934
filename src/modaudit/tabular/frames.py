"""Typed tables: Parquet files, and pandas or Polars frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from modaudit.errors import InputError
from modaudit.tabular.columns import Place, WantedColumns
from modaudit.tabular.files import DataFile
from modaudit.tabular.guards import check_expansion, check_table_size
from modaudit.tabular.layout import ROW, Record
from modaudit.tabular.sizes import text_bytes

FRAME = "The frame"
_ROWS_AT_ONCE = 10_000


def read_parquet(file: DataFile, wanted: WantedColumns) -> pl.DataFrame:
    with _scanned(file, wanted) as frame:
        return _select(frame, wanted, file.path)


def whole_parquet(file: DataFile) -> pl.DataFrame:
    with _scanned(file, None) as frame:
        return frame.collect()


def parquet_records(file: DataFile) -> Iterator[Record]:
    yield from enumerate(whole_parquet(file).iter_rows(named=True), 1)


@contextmanager
def _scanned(file: DataFile, wanted: WantedColumns | None) -> Iterator[pl.LazyFrame]:
    """Once the columns to be read, or all of them, are known to be within the limits."""
    from pyarrow import ArrowException, parquet  # Polars does not show the footer's sizes

    path = file.path
    try:
        frame = pl.scan_parquet(file.content, glob=False)
        names = frame.collect_schema().names()
        read = {names[p.at] for p in wanted.locate(names, path).values()} if wanted else {*names}
        footer = parquet.read_metadata(file.content)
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
        yield frame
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
    for place in wanted.locate([str(name) for name in frame.columns], FRAME).values():
        column = frame.iloc[:, place.at]
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        columns.append(_texts([None if blank else cell for cell, blank in cells], place, wanted))
    return _numbered(pl.DataFrame(columns))


def _select(frame: pl.LazyFrame, wanted: WantedColumns, where: object) -> pl.DataFrame:
    places = wanted.locate(frame.collect_schema().names(), where)
    table = frame.select(pl.nth(place.at).alias(name) for name, place in places.items()).collect()
    table = pl.DataFrame([_as_text(column, places[column.name], wanted, where) for column in table])
    check_table_size(where, table.height, text_bytes(table))
    return _numbered(table)


def _as_text(column: pl.Series, place: Place, wanted: WantedColumns, where: object) -> pl.Series:
    if place.path or column.dtype.is_nested() or column.dtype == pl.Object:
        starts = range(0, len(column) or 1, _ROWS_AT_ONCE)
        parts = (column.slice(start, _ROWS_AT_ONCE).to_list() for start in starts)
        return pl.concat([_texts(cells, place, wanted) for cells in parts])
    if column.dtype.is_float():
        # Whole numbers turn into floats as soon as their column has a blank.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(
            f'{where}: the column "{column.name}" ({column.dtype}) cannot be read as text.'
        ) from None


def _texts(cells: list[object], place: Place, wanted: WantedColumns) -> pl.Series:
    alone = place._replace(at=0)
    return pl.Series(place.name, [wanted.text([cell], alone) for cell in cells], pl.String)


def _numbered(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.int_range(1, pl.len() + 1, dtype=pl.Int64).alias(ROW))
