"""Numbers and labels from the cells of `read_table`. `where` names the file in messages."""

from collections.abc import Mapping
from math import isfinite
from typing import Annotated

import polars as pl
from pydantic import BeforeValidator

from modaudit.errors import InputError, listing
from modaudit.tabular.layout import ROW
from modaudit.tabular.texts import fold

# What databases, data frames and spreadsheets write for no value, and what people type.
_MISSING_MARKS = (
    r"(?i)^(\(?null\)?|-?nan|nat|<na>|n/a|n\.a\.?|\\n|undefined|[-\u2013\u2014]+|-?1\.#(ind|qnan)"
    r"|#(n/a|na|nv|n/d|null!|value!|wert!|div/0!|ref!|num!|name\?|error!))$"
)
_MISSING_WORDS = r"(?i)^(na|none|nil|[.?]+)$"  # elsewhere these can be names
_YES = "true, t, yes, y, wahr, vrai, verdadero, hateful, hate, toxic, flagged"
_NO = (
    "false, f, no, n, falsch, faux, falso, benign, non hateful, not hateful, nonhateful, non hate, "
    "not hate, nothate, non toxic, not toxic, nontoxic, not flagged"
)
_WORDS = dict.fromkeys(_YES.split(", "), 1) | dict.fromkeys(_NO.split(", "), 0)
_MOST_LABELS = 1000
_TWO_READINGS = "could have decimals or thousands. Write decimal points, and no other separator."


def _as_words(given: object) -> list[str]:
    return [str(value) for value in (given if isinstance(given, list | tuple) else [given])]


LabelValues = Annotated[list[str], BeforeValidator(_as_words)]  # a setting: one value or several


def is_missing_mark(cells: pl.Series, *, words: bool = False) -> pl.Series:
    found = cells.str.contains(_MISSING_MARKS)
    return (found | cells.str.contains(_MISSING_WORDS) if words else found).fill_null(False)


def without_missing_marks(cells: pl.Series, *, words: bool = False) -> pl.Series:
    return cells.set(is_missing_mark(cells, words=words), None)


def is_yes_or_no(values: pl.Series) -> pl.Series:
    """Whether each is a known label: a word for yes or no, or a share."""
    words = pl.Series([fold(value) in _WORDS for value in values], dtype=pl.Boolean)
    return words | lenient_numbers(values).is_between(0, 1).fill_null(False)


def refuse_cells(
    table: pl.DataFrame, column: str, wrong: pl.Series, where: object, problem: str
) -> None:
    """If any cell is `wrong`, stop with the first one's row and value, followed by `problem`."""
    if wrong.any():
        rows = table.filter(wrong)
        value = rows[column][0]
        others = f" (and {rows.height - 1:,} more)" if rows.height > 1 else ""
        raise InputError(
            f'{where}, row {rows[ROW][0]:,}{others}, column "{column}": '
            f"{'a blank cell' if value is None else listing([value])} {problem}"
        )


def parse_numbers(table: pl.DataFrame, column: str, where: object, remedy: str = "") -> pl.Series:
    """Finite floats; null for a blank, NaN and the like. Takes a decimal comma and a % sign."""
    cells = table[column]
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count() or numbers.is_nan().any():
        cells = without_missing_marks(cells, words=True)
        numbers = lenient_numbers(cells)
        # 1,234 has a decimal comma only if the column shows one that can be nothing else.
        grouped = cells.str.contains(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
        comma = cells.str.contains(",", literal=True)
        unclear = grouped & (~comma if (comma & ~grouped).any() else comma)
        refuse_cells(table, column, unclear, where, _TWO_READINGS)
    elif (numbers >= 10).any():
        # 2.700 beside 90, where no number has other decimals
        grouped = cells.str.contains(r"^[1-9]\d{0,2}\.\d{3}$")
        if grouped.sum() == cells.str.contains(".", literal=True).sum() < cells.count():
            refuse_cells(table, column, grouped, where, _TWO_READINGS)
    wrong = cells.is_not_null() & ~numbers.is_finite().fill_null(False)
    problem = "is not a number. Write no thousands separator, and leave a missing value blank."
    refuse_cells(table, column, wrong, where, f"{problem} {remedy}".strip())
    return numbers


def lenient_numbers(cells: pl.Series) -> pl.Series:
    plain = cells.str.replace(",", ".", literal=True).str.replace("\N{MINUS SIGN}", "-")
    return plain.str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)


def parse_labels(
    table: pl.DataFrame,
    column: str,
    where: object,
    *,
    mapped: Mapping[str, int | None] | None = None,
    cut: float | None = 0.5,
    is_rating: bool = False,
    otherwise: int | None = None,
    remedy: str = "",
) -> pl.Series:
    """1, 0 or null from the usual words, or from shares of raters (1 from `cut` up, if any).

    `mapped` adds to the words and goes first; `remedy` names the setting that fills it.
    With `is_rating` the cut applies to any number. `otherwise` is the label of all unmapped values.
    """
    cells = table[column]
    values = cells.drop_nulls().unique(maintain_order=True)
    own = {fold(value): label for value, label in (mapped or {}).items()}
    # Where numbers are codes, such as 0 hate, 1 offensive and 2 neither, none has its usual sense.
    coded = any(value.lstrip("-").isdigit() and label is not None for value, label in own.items())
    known: dict[str, int | None] = {}
    unknown = []
    for value, number in zip(values, lenient_numbers(values), strict=True):
        whole = str(int(number)) if number is not None and number.is_integer() else None
        word = fold(value) if own or number is None else None
        if word in own or whole in own:
            known[value] = own[word if word in own else str(whole)]
        elif otherwise is not None:
            known[value] = otherwise
        elif is_rating and cut is not None and number is not None and isfinite(number):
            known[value] = int(number >= cut)
        elif word in _WORDS:
            known[value] = _WORDS[word]
        elif not coded and whole in ("0", "1"):
            known[value] = int(whole == "1")
        elif not coded and cut is not None and number is not None and 0 <= number <= 1:
            known[value] = int(number >= cut)
        else:
            unknown.append(value)
            if len(unknown) == _MOST_LABELS:
                break
    if unknown:
        seen = listing(values.head(_MOST_LABELS), 12)
        shares = "" if cut is None else ", or a share from 0 to 1"
        problem = (
            "is not a known label (0/1, true/false, yes/no, hateful/non-hateful, toxic/non-toxic"
            f"{shares}). Values seen: {seen}. "
        )
        if coded:
            problem = f"is not mapped, though other numbers are. Values seen: {seen}. "
        refuse_cells(table, column, cells.is_in(unknown), where, (problem + remedy).strip())
    return cells.replace_strict(known, default=None, return_dtype=pl.Int8).cast(pl.Int8)
