"""Where a table's header is, and gathering the rows below into a frame."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Annotated, Any

import polars as pl
from pydantic import Field, field_validator

from modaudit import limits
from modaudit.errors import InputError
from modaudit.settings import Settings
from modaudit.tabular.columns import WantedColumns
from modaudit.tabular.guards import check_table_size
from modaudit.tabular.texts import fold

ROW = "__row__"  # the row's number as a spreadsheet shows it; in JSON Lines, its line
HEAD_ROWS = 50  # the header is among these
EMPTY_ROW = "empty row"
_TOTALS = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt):? *\t[-\d\s.,%]+")

Row = tuple[int, Sequence[str]]  # its number and its cells
Rank = tuple[int, ...]
Record = tuple[int, Mapping[str, Any]]  # its number and its values by name


class FileFormat(Settings):
    """What a file cannot say about itself."""

    encoding: str = "utf-8"
    quoted: bool = True
    sheet: str | None = None
    columns: Annotated[list[str], Field(min_length=1)] | None = None  # if it has no header row

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError('is not an encoding, such as "utf-8", "cp1252" or "utf-16"') from None
        return encoding

    @property
    def codec(self) -> str:
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding


def distinct_names(header: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for name in map(str.strip, header):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def header_among(rows: Iterable[Row], wanted: WantedColumns, form: FileFormat) -> tuple[Rank, Row]:
    """The header, and how well these rows fit: for the choice of a separator or a sheet."""
    head = [row for row in islice(rows, HEAD_ROWS) if _filled(row)]
    if not head:
        return (-1,), (0, [])
    if form.columns:
        return (sum(len(cells) == len(form.columns) for _, cells in head),), (0, form.columns)
    if not wanted.required:  # no name to go by, but a table's rows are equally long
        width, count = Counter(len(cells) for _, cells in head).most_common(1)[0]
        fullest = max(_filled(row) for row in head if len(row[1]) == width)
        first = next(r for r in head if len(r[1]) == width and 2 * _filled(r) > fullest)
        header = next((_with_row_names(r) for r in head if _lacks_row_names(r, head)), first)
        return (width > 1 and 2 * count > len(head), count, width), header

    def rank(row: Row) -> Rank:
        return wanted.found_in(row[1]), _filled(row) > 1, -row[0]  # a title fills one cell

    best = max(head, key=rank)
    if wanted.found_in(best[1]) <= 1 and _filled(best) > 1:
        # One name can match a cell of data by chance; a full row above it is then the header.
        best = next(row for row in head if _filled(row) >= _filled(best))
    return rank(best), _with_row_names(best) if _lacks_row_names(best, head) else best


def _with_row_names(header: Row) -> Row:
    return header[0], ["", *header[1]]


def _lacks_row_names(header: Row, head: Sequence[Row]) -> bool:
    """R writes a number before each row, and no name above it."""
    below = [cells for number, cells in head if number > header[0]]
    longer = all(len(cells) == len(header[1]) + 1 and cells[0].isdecimal() for cells in below)
    # If the header begins with the ids, it is the texts that hold a separator.
    is_named = longer and len(header[1]) > 1 and not fold(header[1][0]).endswith("id")
    return (
        is_named
        and len({cells[0] for cells in below}) == len(below) > 1
        and any(c[-1] for c in below)
    )


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def frame_below_header(
    rows: Iterator[Row], wanted: WantedColumns, where: object, skipped: Counter[str]
) -> pl.DataFrame:
    """The wanted cells. `rows` gives the header, and then every row of the file."""
    header = next(rows)
    places = wanted.locate(header[1], where)
    found = body(rows, header, where, skipped)
    if any(place.path for place in places.values()):
        picked = ((n, [wanted.text(cells, at) for at in places.values()]) for n, cells in found)
        return frame_of(picked, list(places), where)
    # The extra cell makes it a tuple for one column too.
    pick = itemgetter(*(place.at for place in places.values()), 0)
    return frame_of(((number, pick(cells)) for number, cells in found), list(places), where)


def body(rows: Iterable[Row], header: Row, where: object, skipped: Counter[str]) -> Iterator[Row]:
    start, names = header
    named = max((at for at, name in enumerate(names) if name.strip()), default=0) + 1
    last: Row | None = None
    for number, cells in rows:
        if not any(map(str.strip, cells)):
            check_table_size(where, number, 0)
            skipped[EMPTY_ROW] += 1
        elif number < start:
            skipped["above the header"] += 1
        elif number == start:
            continue
        elif (cells == names and named > 1) or (
            not (start or last) and [*map(fold, cells)] == [*map(fold, names)]
        ):
            skipped["repeated header"] += 1
        elif len(cells) < named or any(map(str.strip, cells[len(names) :])):
            source = "the header" if start else 'the setting "columns"'
            raise InputError(
                f"{where}, row {number:,} has {len(cells):,} cells where {source} has "
                f"{named:,}. Put quotes around a cell that holds the separator or a line break, "
                "give empty cells their separators, and remove notes from between or below rows."
            )
        else:
            last = number, cells
            yield last
    if last and _TOTALS.fullmatch("\t".join(last[1]).strip()):
        raise InputError(f"{where}, row {last[0]:,} looks like a row of totals. Remove it.")


def frame_of(rows: Iterable[Row], names: Sequence[str], where: object) -> pl.DataFrame:
    """Built in parts, so that neither a large table nor an oversized one fills the memory."""
    parts: list[pl.DataFrame] = []
    pending: list[Row] = []
    count = size = flushed = 0

    def flush() -> None:
        check_table_size(where, count, size)
        cells = list(zip(*(row[1] for row in pending), strict=True)) or [()] * len(names)
        columns = [pl.Series(name, cells[at], pl.String) for at, name in enumerate(names)]
        parts.append(pl.DataFrame([*columns, pl.Series(ROW, [n for n, _ in pending], pl.Int64)]))
        pending.clear()

    for row in rows:
        pending.append(row)
        count += 1
        size += sum(map(len, row[1]))
        if len(pending) == 20_000 or size - flushed > 16 * limits.MIB:
            flush()
            flushed = size
    flush()
    return pl.concat(parts)
