"""CSV and cells that are safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.tabular.sizes import rows_at_once

CELL_CHARACTERS = 32_767  # Excel shows no more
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


def formula_cells(frame: pl.DataFrame) -> int:
    """How many texts a spreadsheet would run."""
    texts = frame.select(pl.selectors.string(include_categorical=True).cast(pl.String))
    return sum(int(column.str.contains(_FORMULA).sum()) for column in texts)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """To an XlsxWriter sheet. Its `write` would turn a text into a formula or a link."""
    text = text[: CELL_CHARACTERS - 1]
    # It takes a text between <r> and </r> for its own XML.
    sheet.write_string(row, column, text + " " * text.endswith("</r>"), style)
