"""CSV that is safe to open in a spreadsheet."""

import re
from pathlib import Path

import polars as pl

from modaudit.tabular.sizes import rows_at_once

# A spreadsheet runs a cell that starts like this as a formula; an apostrophe keeps it text.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Stream `frame` to `path`, lists joined by "; ". Excel needs the byte-order mark."""
    columns = []
    for at, (name, dtype) in enumerate(frame.schema.items()):
        column = pl.nth(at)
        if isinstance(dtype, pl.List):
            column = column.cast(pl.List(pl.String)).list.join("; ")
        if isinstance(dtype, pl.List | pl.String | pl.Categorical | pl.Enum):
            column = column.cast(pl.String).str.replace(_FORMULA, "'${1}")
        columns.append(column.alias(re.sub(_FORMULA, r"'\1", name)))
    with path.open("wb") as file:
        for start in range(0, max(frame.height, 1), step := rows_at_once(frame)):
            part = frame.slice(start, step).lazy().select(columns)
            part.sink_csv(file, include_bom=not start, include_header=not start)
