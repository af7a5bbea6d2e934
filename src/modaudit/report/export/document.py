"""A paper's tables and methods, before they take the form of any one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from modaudit.report import formats
from modaudit.report.lookup import Row
from modaudit.wording import decimals

Unit = Literal["percent", "decimal", "mean", "p"]


@dataclass(frozen=True)
class Value:
    """A figure with its interval. `note` says why a part of it is blank."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    unit: Unit = "percent"
    note: str | None = None
    starred: bool = False

    @classmethod
    def of(cls, row: Row | None, unit: Unit = "percent", *, starred: bool = False) -> "Value":
        if row is None:
            return cls(None, unit=unit)
        note = row.get("note") if row["low"] is None else None
        return cls(row["estimate"], row["low"], row["high"], unit, note, starred)

    @property
    def digits(self) -> int:
        """Enough that a rare event does not read as none."""
        known = [abs(x) for x in (self.estimate, self.low, self.high) if x is not None]
        if self.unit == "percent":
            return min(decimals(100 * min(known[0], 1 - known[0]), 1), 4) if known else 1
        if self.unit == "decimal":
            return min(decimals(max(known, default=0), 3), 6)
        return 1 if self.unit == "mean" else 3

    def texts(self) -> tuple[str, str]:
        """The estimate, and the interval or nothing. The column's heading has any percent sign."""
        if self.unit == "p" and self.estimate is not None and self.estimate < 0.001:
            return "<0.001", ""
        form = formats.percent if self.unit == "percent" else formats.decimal
        estimate, low, high = (
            form(x, self.digits).removesuffix("%") for x in (self.estimate, self.low, self.high)
        )
        return estimate + "*" * self.starred, "" if self.low is None else f"[{low}, {high}]"


Cell = str | int | Value | None


@dataclass(frozen=True)
class PaperTable:
    name: str  # modaudit's own short word for it
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def is_text(self, column: int) -> bool:
        return any(isinstance(row[column], str) for row in self.rows)

    def reasons(self) -> dict[str, int]:
        """The notes of its cells, numbered."""
        notes = (cell.note for row in self.rows for cell in row if isinstance(cell, Value))
        return {note: at for at, note in enumerate(dict.fromkeys(filter(None, notes)), 1)}

    def in_words(self) -> tuple[list[list[str]], str]:
        """The rows as plain text, and the notes with the reasons that the cells refer to."""
        reasons = self.reasons()

        def words(cell: Cell) -> str:
            if not isinstance(cell, Value):
                return plain(cell)
            mark = f"({reasons[cell.note]})" if cell.note else ""
            return " ".join(filter(None, (*cell.texts(), mark)))

        notes = [*self.notes, *(f"({at}) {sentence(note)}" for note, at in reasons.items())]
        return [list(map(words, row)) for row in self.rows], " ".join(notes)


@dataclass(frozen=True)
class Paper:
    paragraphs: Sequence[tuple[str, str]]  # each with its heading
    tables: Sequence[PaperTable]


def plain(cell: str | int | None) -> str:
    return cell if isinstance(cell, str) else formats.count(cell)


def sentence(words: str) -> str:
    """With a full stop. It may start with a user's name for something, so its case stays."""
    return words + "." * (not words.endswith((".", "?", "!")))
