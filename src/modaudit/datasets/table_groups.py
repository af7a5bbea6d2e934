"""The groups that the user's table names: in one column, or in a column each."""

import re
from collections.abc import Sequence

import polars as pl

from modaudit.datasets.base import LoadLog
from modaudit.datasets.groups import group_key
from modaudit.errors import listing
from modaudit.tabular.lists import refuse_objects, split_cells
from modaudit.tabular.values import is_missing_mark, is_yes_or_no, parse_labels

_JOINED = re.compile(r"\s*[/&+]\s*|\s+(?:and|und|et|y|e|en)\s+|\s+-\s+")


def named_in(table: pl.DataFrame, column: str, separators: str, where: object) -> pl.Series:
    refuse_objects(table, column, where)
    cells = table[column]
    # "N/A" stays whole, whatever the separators are.
    whole = pl.when(is_missing_mark(cells)).then(pl.concat_list(cells))
    return pl.select(whole.otherwise(split_cells(cells, separators))).to_series()


def marked_in(
    table: pl.DataFrame, columns: Sequence[str], unrated: Sequence[str], where: object
) -> pl.Series:
    """The names of the columns that say yes, or that half of the raters or more do."""
    remedy = (
        "With a list of columns, each is one group. For a column of groups' names, write "
        'group = "...". List a code for "not rated" in unlabelled = ["..."].'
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
