"""A coding sheet as an Excel workbook, with a drop-down of the right codes in each row."""

from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.coding.codebook import SKIP, Codebook
from modaudit.coding.project import ERROR_NAMES
from modaudit.sampling.errors import ERRORS

_WIDTHS = {"item": 17, "error": 8, "round": 8, "text": 70, "label": 9, "score": 8}
_WIDTHS |= dict.fromkeys(("note", "codes_given", "raises_score", "lowers_score"), 28)
_GUIDE = (
    "Content warning: the texts include hate speech. Take breaks, and skip what you would "
    "rather not read.",
    "Give each text the one code that best explains the moderator's error.",
    "Round 1 is coded together. Rounds 2 and 3 are coded alone, with no conferring, and then "
    "compared. Round 4 is yours only.",
)


def write_workbook(sheet: pl.DataFrame, answer: str, codebook: Codebook, path: Path) -> None:
    """`answer` is the column to be filled in."""
    from xlsxwriter import Workbook

    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        items = book.add_worksheet("Items")
        choices = _write_codebook(book, codebook)
        heading = book.add_format({"bold": True, "bottom": 1})
        wrapped = {"text_wrap": True, "valign": "top"}
        shown = book.add_format(wrapped)
        typed = book.add_format({**wrapped, "num_format": "@", "bg_color": "#fff8dc", "border": 7})
        for column, cells in enumerate(sheet):
            style = typed if cells.name in (answer, "note") else shown
            items.set_column(column, column, _WIDTHS.get(cells.name, 13))
            items.write_string(0, column, cells.name, heading)
            # Never `write`, which would turn a text into a formula or a link.
            write = items.write_number if cells.dtype.is_numeric() else items.write_string
            for row, cell in enumerate(cells, 1):
                if cell is None:
                    items.write_blank(row, column, None, style)
                else:
                    write(row, column, cell, style)
        column = sheet.get_column_index(answer)
        for row, error in enumerate(sheet["error"], 1):
            rule = {"validate": "list", "source": choices[error], "error_type": "warning"}
            items.data_validation(row, column, row, column, rule)
        items.freeze_panes(1, 0)
        items.autofilter(0, 0, sheet.height, sheet.width - 1)
    path.write_bytes(content.getvalue())


def _write_codebook(book: Any, codebook: Codebook) -> dict[str, str]:
    """Returns the cells that hold each error type's codes."""
    page, bold = book.add_worksheet("Codebook"), book.add_format({"bold": True})
    for column, width in enumerate((12, 28, 90)):
        page.set_column(column, column, width)
    for row, line in enumerate(_GUIDE):
        page.write_string(row, 0, line)
    row, choices = len(_GUIDE), {}
    for error in ERRORS:
        page.write_string(row + 1, 0, f"Codes for a {ERROR_NAMES[error]} ({error})", bold)
        lines = [(code.code, code.name, code.definition) for code in codebook.codes(error)]
        lines.append((SKIP, "Skipped", "Leaves the item without a code."))
        choices[error] = f"=Codebook!$A${row + 3}:$A${row + 2 + len(lines)}"
        for offset, line_cells in enumerate(lines, 2):
            for column, cell in enumerate(line_cells):
                page.write_string(row + offset, column, cell)
        row += len(lines) + 2
    return choices
