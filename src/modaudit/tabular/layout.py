"""Where a table's header and columns are, and gathering the rows below into a frame."""

import codecs
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import polars as pl
from pydantic import field_validator

from modaudit import limits
from modaudit.errors import InputError, suggest
from modaudit.settings import Settings
from modaudit.tabular.guards import check_table_size

ROW = "__row__"  # the row's number as a spreadsheet shows it; in JSON Lines, its line
HEAD_ROWS = 50  # the header is among these
EMPTY_ROW = "empty row"
_TOTALS = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt):? *\t[-\d\s.,%]+")

Row = tuple[int, Sequence[str]]  # its number and its cells


class FileFormat(Settings):
    """What a file cannot say about itself."""

    encoding: str = "utf-8"
    quoted: bool = True
    sheet: str | None = None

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


def fold(name: str) -> str:
    """A name without the differences of case, spacing and joining that people do not mean."""
    plain = unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold()
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]+", " ", plain).strip()


@dataclass(frozen=True)
class WantedColumns:
    required: Sequence[str]
    optional: Sequence[str]

    def found_in(self, header: Sequence[str]) -> int:
        return len({fold(cell[:200]) for cell in header} & set(map(fold, self.required)))

    def all_in(self, header: Sequence[str]) -> bool:
        return self.found_in(header) == len(set(map(fold, self.required)))

    def locate(self, header: Sequence[str], where: object) -> dict[str, int]:
        """The position of each wanted column. An exact name goes before a similar one."""
        folded = [fold(cell[:200]) for cell in header]
        positions = {}
        for name in [*self.required, *self.optional]:
            key = fold(name)
            same = [at for at, cell in enumerate(header) if cell == name]
            same = same or [at for at, cell in enumerate(folded) if cell == key]
            if len(same) > 1:
                raise InputError(f'{where} has {len(same)} columns named "{name}". Rename one.')
            if same:
                positions[name] = same[0]
            elif name in self.required:
                known = [cell.strip()[:60] for cell in header if cell.strip()]
                raise InputError(f'{where} has no column "{name}". {suggest(name, known)}')
        return positions

    def header_rank(self, row: Row) -> tuple[int, bool, int]:
        """Orders rows by how much they look like the header; a title fills one cell."""
        filled = _filled(row)
        return (self.found_in(row[1]) if filled else -1, filled > 1, -row[0])

    def header_among(self, rows: Iterable[Row]) -> Row:
        head = list(islice(rows, HEAD_ROWS))
        best = max(head, key=self.header_rank, default=(0, []))
        if self.found_in(best[1]) > 1 or _filled(best) < 2:
            return best
        # One name can match a cell of data by chance; a full row above it is then the header.
        return next(row for row in head if _filled(row) >= _filled(best))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[1])


def frame_below_header(
    rows: Iterable[Row], header: Row, wanted: WantedColumns, where: object, skipped: Counter[str]
) -> pl.DataFrame:
    """The wanted cells of the rows below `header`."""
    positions = wanted.locate(header[1], where)
    pick = itemgetter(*positions.values(), 0)  # the extra cell makes it a tuple for one column too
    body = _body(rows, header, where, skipped)
    return frame_of(((number, pick(cells)) for number, cells in body), list(positions), where)


def _body(rows: Iterable[Row], header: Row, where: object, skipped: Counter[str]) -> Iterator[Row]:
    start, names = header
    named = max(at for at, name in enumerate(names) if name.strip()) + 1
    last: Row | None = None
    for number, cells in rows:
        if not any(map(str.strip, cells)):
            check_table_size(where, number, 0)
            skipped[EMPTY_ROW] += 1
        elif number < start:
            skipped["above the header"] += 1
        elif number == start:
            continue
        elif cells == names and named > 1:
            skipped["repeated header"] += 1
        elif len(cells) < named or any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{where}, row {number:,} has {len(cells):,} cells where the header has "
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
