"""CSV and TSV.

The standard library reads them, since it streams any encoding and shows a row with a cell too
many or too few, where a columnar reader would shift or pad it silently.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.guards import Lines, too_long, too_wide
from modaudit.tabular.layout import HEAD_ROWS, FileFormat, Row, WantedColumns, frame_below_header


def read_delimited(
    path: Path, wanted: WantedColumns, form: FileFormat, skipped: Counter[str]
) -> pl.DataFrame:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_CHARACTERS))
    # The separator is the one that splits a row near the top into the wanted names.
    separators = "\t,;|" if path.suffix.lower() in (".tsv", ".tab") else ",;\t|"
    headers = {
        separator: wanted.header_among(_until_error(_rows(path, separator, form)))
        for separator in separators
    }
    separator = max(separators, key=lambda separator: wanted.header_rank(headers[separator]))
    rows = _rows(path, separator, form)
    if not wanted.found_in(headers[separator][1]):
        # An error that hid the header is the better message.
        filled = [any(map(str.strip, cells)) for _, cells in islice(rows, HEAD_ROWS)]
        if not any(filled):
            raise InputError(f"{path} is empty.")
    return frame_below_header(rows, headers[separator], wanted, path, skipped)


def _until_error(rows: Iterator[Row]) -> Iterator[Row]:
    with suppress(InputError):  # quotes look broken under the wrong separator
        yield from rows


def _rows(path: Path, separator: str, form: FileFormat) -> Iterator[Row]:
    number = 0
    with path.open(encoding=form.codec) as file:
        lines = Lines(file, path)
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
                if len(cells) > limits.TABLE_COLUMNS:
                    raise too_wide(path)
                yield number, cells
        except csv.Error as error:
            where = f"{path}, row {number + 1:,}"
            if "field limit" in str(error):
                raise too_long(where) from None
            raise InputError(
                f"{where}: a quote is left open, or text follows a closing quote. Inside a quoted "
                'cell, write a quote twice (""). If quotes are plain text in this file, set '
                "quoted = false."
            ) from None
