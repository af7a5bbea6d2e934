"""CSV and TSV.

The standard library reads them, since it streams any encoding and shows a row with a cell too
many or too few, where a columnar reader would shift or pad it silently.
"""

import csv
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.columns import WantedColumns
from modaudit.tabular.files import TABBED, DataFile
from modaudit.tabular.guards import Lines, too_long, too_wide
from modaudit.tabular.layout import HEAD_ROWS, FileFormat, Row, header_among


class _QuoteError(InputError):
    pass


def delimited_rows(
    file: DataFile, wanted: WantedColumns, form: FileFormat
) -> Generator[Row, None, None]:
    """The header, and then every row."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    # The separator is the one that splits a row near the top into the wanted names.
    separators = "\t,;|" if file.suffix in TABBED else ",;\t|"
    found = {
        separator: header_among(_until_error(_rows(file, separator, form)), wanted, form)
        for separator in separators
    }
    separator = max(separators, key=lambda separator: found[separator][0])
    header = found[separator][1]
    if not wanted.found_in(header[1]):
        # An error that hid the header is the better message.
        for other in separators:
            with suppress(_QuoteError):
                next(_rows(file, other, form), None)
        head = list(islice(_rows(file, separator, form), HEAD_ROWS))
        if not any(cell.strip() for _, cells in head for cell in cells):
            raise InputError(f"{file.path} is empty.")
    yield header
    yield from _rows(file, separator, form)


def _until_error(rows: Iterator[Row]) -> Iterator[Row]:
    with suppress(InputError):  # quotes look broken under the wrong separator
        yield from rows


def _rows(file: DataFile, separator: str, form: FileFormat) -> Iterator[Row]:
    number, line, path = 0, 0, file.path
    is_stated = "quoted" in form.model_fields_set
    with file.content.open(encoding=form.codec) as text:
        lines = Lines(text, path)
        reader = csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if form.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for number, cells in enumerate(reader, 1):
                lines.end_row()
                if reader.line_num > line + 1 and separator == "\t" and not is_stated:
                    _refuse_joined_rows(cells, f"{path}, row {number:,}")
                line = reader.line_num
                if len(cells) > limits.TABLE_COLUMNS:
                    raise too_wide(path)
                yield number, cells
        except csv.Error as error:
            where = f"{path}, row {number + 1:,}"
            if "field limit" in str(error):
                raise too_long(where) from None
            raise _QuoteError(
                f"{where}: a quote is left open, or text follows a closing quote. Inside a quoted "
                'cell, write a quote twice (""). If quotes are plain text in this file, set '
                "quoted = false."
            ) from None


def _refuse_joined_rows(cells: list[str], where: str) -> None:
    """Many TSV files do not quote. Two stray quotes then make one cell of the rows between them."""
    lines = [line.split("\t") for line in "\t".join(cells).split("\n")]
    if len(cells) > 1 and all(len(line) == len(cells) and line[0] and line[-1] for line in lines):
        raise _QuoteError(
            f"{where}: a quote opens a cell that holds {len(lines):,} whole rows. If quotes are "
            "plain text in this file, set quoted = false; if it is one cell, quoted = true."
        )
