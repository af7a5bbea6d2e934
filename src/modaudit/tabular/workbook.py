"""Excel workbooks, streamed row by row so that a far-away cell costs no memory."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import polars as pl

from modaudit.errors import InputError, listing, suggest
from modaudit.tabular.guards import check_expansion
from modaudit.tabular.layout import FileFormat, Row, WantedColumns, fold, frame_below_header

_SHEET_ROWS = 1_048_576
_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores a carriage return and the like


def read_workbook(
    path: Path, wanted: WantedColumns, form: FileFormat, skipped: Counter[str]
) -> pl.DataFrame:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            check_expansion(path, sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and other unread parts
            closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            sheet, header = _choose_sheet(book.worksheets, wanted, form.sheet, path)
            width = len(header[1])
            # A sheet leaves out trailing blanks, and a note beside the table shifts nothing.
            rows = (
                (number, cells and [*cells, *[""] * (width - len(cells))][:width])
                for number, cells in _rows(sheet, path)
            )
            return frame_below_header(rows, header, wanted, path, skipped)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged file can fail in any part of the zip and XML readers
        raise InputError(
            f"{path} is not a readable xlsx workbook ({type(error).__name__}). Save it again as "
            "xlsx without a password, or as CSV."
        ) from None


def _choose_sheet(
    sheets: list[Any], wanted: WantedColumns, name: str | None, path: Path
) -> tuple[Any, Row]:
    if name is not None:
        titles = [sheet.title for sheet in sheets]
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(name)]
        if not sheets:
            raise InputError(f'{path} has no sheet "{name}". {suggest(name, titles)}')
    headers = {sheet: wanted.header_among(_rows(sheet, path)) for sheet in sheets}
    fitting = [sheet.title for sheet in sheets if wanted.all_in(headers[sheet][1])]
    if len(fitting) > 1:
        raise InputError(
            f'{path} has these columns on the sheets {listing(fitting)}. Choose one: sheet = "...".'
        )
    sheet = max(sheets, key=lambda sheet: wanted.header_rank(headers[sheet]))
    if not any(map(str.strip, headers[sheet][1])):
        raise InputError(f"{path} is empty.")
    return sheet, headers[sheet]


def _rows(sheet: Any, path: Path) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _SHEET_ROWS:
            raise InputError(f"{path} has a row past {_SHEET_ROWS:,}, the limit of a sheet.")
        cells = ["" if value is None else str(value) for value in values]
        size += len(cells) + sum(map(len, cells))
        check_expansion(path, size)  # a text is stored once, however many cells show it
        yield number, [_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell) for cell in cells]
