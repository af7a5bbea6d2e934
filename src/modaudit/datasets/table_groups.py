"""The groups that the user's table names: in one column, or in a column each."""

import re
from collections.abc import Sequence

import polars as pl

from modaudit.datasets.base import LoadLog
from modaudit.datasets.groups import group_key
from modaudit.errors import listing
from modaudit.tabular.lists import ballots, look_up, refuse_objects, split_cells
from modaudit.tabular.values import is_missing_mark, is_yes_or_no, parse_labels

_JOINED = re.compile(r"\s*[/&+]\s*|\s+(?:and|und|et|y|e|en)\s+|\s+-\s+")


def named_in(
    table: pl.DataFrame, column: str, separators: str, where: object, *, by_raters: bool = False
) -> pl.Series:
    """`by_raters`: in a list of lists, each is one rater's."""
    refuse_objects(table, column, where)
    cells = table[column]
    # "N/A" stays whole, whatever the separators are.
    whole = pl.when(is_missing_mark(cells)).then(pl.concat_list(cells))
    names = pl.select(whole.otherwise(split_cells(cells, separators))).to_series()
    if by_raters and (is_nested := cells.str.starts_with("[[").fill_null(False)).any():
        distinct = cells.filter(is_nested).unique()
        return look_up(cells, distinct, [*map(_by_half, distinct)]).zip_with(is_nested, names)
    return names


def _by_half(cell: str) -> list[str]:
    raters = [{group_key(name): name for name in names} for names in ballots(cell)]
    named = {key: name for own in raters for key, name in own.items()}
    return [n for key, n in named.items() if 2 * sum(key in own for own in raters) >= len(raters)]


def marked_in(
    table: pl.DataFrame, columns: Sequence[str], unrated: Sequence[str], where: object
) -> pl.Series:
    """The names of the columns that say yes, or that half of the raters or more do."""
    remedy = (
        'With a list of columns, each is one group. List a code for "not rated" in '
        'unlabelled = ["..."]. For groups\' names, join the columns into one: group = "...".'
    )
    mapped = {"x": 1, "nan": None, "na": None, "null": None, "-": None} | dict.fromkeys(unrated)
    names = []
    for column in columns:
        marks = parse_labels(table, column, where, mapped=mapped, remedy=remedy)
        names.append(pl.when(marks == 1).then(pl.lit(column)))
    return pl.select(pl.concat_list(names).list.drop_nulls()).to_series()


def note_doubtful(targets: pl.Series, column: str, renamed: Sequence[str], log: LoadLog) -> None:
    """Names that are read as no group, or that may not be meant as one."""
    names = targets.explode().drop_nulls().unique().sort()
    own = set(map(group_key, renamed))
    names = names.filter(pl.Series([group_key(n) not in own for n in names], dtype=pl.Boolean))
    is_blank = is_missing_mark(names, words=True)
    if is_blank.any():
        log.notes.append(
            f"{listing(names.filter(is_blank))} is read as no group. If such a value names one, "
            'map it with the setting "groups".'
        )
    names = names.filter(~is_blank)
    if len(names) and is_yes_or_no(names).all():
        log.notes.append(
            f"The groups are named {listing(names)}. If the column says whether a text is about "
            f'one group, write it as a list: group = ["{column}"].'
        )
    known = set(map(group_key, names))
    parts = {name: _JOINED.split(name) for name in names.head(10_000)}
    if joined := [n for n, p in parts.items() if len(p) > 1 and known >= {*map(group_key, p)}]:
        log.notes.append(
            f"{listing(joined)} is read as one group. If it means several, put a semicolon "
            "between them, or name the character in group_separators."
        )
