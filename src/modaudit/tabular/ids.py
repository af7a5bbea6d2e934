"""Ids that a program took for numbers."""

import polars as pl

from modaudit.errors import listing

_SCIENTIFIC = r"^\d([.,]\d+)?[eE]\+\d\d$|^\d\.\d+e\d\d$"
_ZEROED = r"^\d{15}0+$"


def whole_ids(ids: pl.Series) -> pl.Series:
    """For a join. pandas writes 7.0 for 7 once the column has held a blank."""
    return ids.str.strip_suffix(".0") if ids.str.contains(r"^\d+\.0$").all() else ids


def rounding_hint(ids: pl.Series) -> str:
    """If they were rounded, a sentence that names the cause, with a space before it; or nothing."""
    rounded = ids.filter(ids.str.contains(_SCIENTIFIC))
    if rounded.is_empty():
        long = ids.filter(ids.str.contains(r"^\d{16,}$"))
        # One long id in ten ends in a zero by chance.
        if len(long) < 3 or not long.str.contains(_ZEROED).all():
            return ""
        rounded = long
    return (
        f" Ids such as {listing(rounded.head(1))} were rounded by a spreadsheet, or by a program "
        "that took them for numbers, and their last digits are lost. Export the file again with "
        "that column as text, or do without that column."
    )
