"""Excel workbooks, streamed row by row so that a far-away cell costs no memory."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from modaudit.errors import InputError, listing, suggest
from modaudit.tabular.columns import WantedColumns
from modaudit.tabular.files import DataFile
from modaudit.tabular.guards import check_expansion
from modaudit.tabular.layout import FileFormat, Row, header_among
from modaudit.tabular.texts import fold

_SHEET_ROWS = 1_048_576
_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how Excel stores a carriage return and the like


def workbook_rows(
    file: DataFile, wanted: WantedColumns, form: FileFormat
) -> Generator[Row, None, None]:
    """The header, and then every row."""
    from openpyxl import load_workbook

    path = file.path
    try:
        with ZipFile(file.content) as archive:
            check_expansion(path, sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and other unread parts
            file.content.open("rb") as data,
            closing(load_workbook(data, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            sheet, header = _choose_sheet(book.worksheets, wanted, form, path)
            yield header
            width = len(header[1])
            # A sheet leaves out trailing blanks, and a note beside the table shifts nothing.
            for number, cells in _rows(sheet, path):
                yield number, cells and [*cells, *[""] * (width - len(cells))][:width]
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged file can fail in any part of the zip and XML readers
        raise InputError(
            f"{path} is not a readable xlsx workbook ({type(error).__name__}). Save it again as "
            "xlsx without a password, or as CSV."
        ) from None


def _choose_sheet(
    sheets: list[Any], wanted: WantedColumns, form: FileFormat, path: Path
) -> tuple[Any, Row]:
    if (name := form.sheet) is not None:
        titles = [sheet.title for sheet in sheets]
        sheets = [sheet for sheet in sheets if fold(sheet.title) == fold(name)]
        if not sheets:
            raise InputError(f'{path} has no sheet "{name}". {suggest(name, titles)}')
    found = {sheet: header_among(_rows(sheet, path), wanted, form) for sheet in sheets}
    headers = {sheet: header for sheet, (_, header) in found.items() if header[1]}
    fitting = [s.title for s in headers if wanted.required and wanted.all_in(headers[s][1])]
    if len(fitting) > 1:
        raise InputError(
            f'{path} has these columns on the sheets {listing(fitting)}. Choose one: sheet = "...".'
        )
    if not headers:
        raise InputError(f"{path} is empty.")
    sheet = max(headers, key=lambda sheet: found[sheet][0])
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
