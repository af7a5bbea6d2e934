"""The one way in for every table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.delimited import read_delimited
from modaudit.tabular.frames import FRAME, read_frame, read_parquet
from modaudit.tabular.guards import reading, too_long
from modaudit.tabular.json_lines import read_json_lines
from modaudit.tabular.layout import ROW, FileFormat, WantedColumns
from modaudit.tabular.texts import tidy
from modaudit.tabular.workbook import read_workbook

Source: TypeAlias = Path | pl.DataFrame | Any  # or a pandas frame

_READERS = {
    ".json": read_json_lines,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsm": read_workbook,
    ".xlsx": read_workbook,
}
_UNREAD = {".7z", ".bz2", ".gz", ".numbers", ".ods", ".tgz", ".xls", ".xlsb", ".xz", ".zip", ".zst"}


def read_table(
    source: Source,
    columns: Sequence[str],
    *,
    optional: Sequence[str] = (),
    form: FileFormat | None = None,
    skipped: Counter[str] | None = None,
) -> pl.DataFrame:
    """The `columns`, and those of `optional` that exist, as text under the names asked for.

    Cells are trimmed, and blank ones are null. The column `ROW` numbers the rows for messages.
    Rows that hold no data are left out and counted by reason in `skipped`.
    """
    wanted = WantedColumns(columns, optional)
    if not isinstance(source, Path):
        return _tidied(read_frame(source, wanted), FRAME)
    with reading(source):
        suffix = source.suffix.lower()
        if suffix in _UNREAD:
            raise InputError(
                f"{source}: {suffix} files are not read. Unpack or save it as CSV, TSV, "
                "JSON Lines, Parquet or xlsx."
            )
        reader = _READERS.get(suffix, read_delimited)
        counts: Counter[str] = Counter() if skipped is None else skipped
        return _tidied(reader(source, wanted, form or FileFormat(), counts), source)


def _tidied(table: pl.DataFrame, where: object) -> pl.DataFrame:
    cells = []
    for column in table.drop(ROW):
        if (over := column.str.len_chars() > limits.TEXT_CHARACTERS).any():
            raise too_long(f"{where}, row {table[ROW].filter(over)[0]:,}")
        cells.append(tidy(column))
    return pl.DataFrame([*cells, table[ROW]])
