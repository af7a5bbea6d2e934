"""Cells that hold several names, as programs and labelling tools write them."""

import json
import re
from collections.abc import Sequence

import polars as pl

from modaudit.tabular.nested import cell_text, structure
from modaudit.tabular.texts import tidy
from modaudit.tabular.values import refuse_cells

NO_NAMES = pl.lit([], pl.List(pl.String))
# JSON's and Python's lists, tuples and sets, PostgreSQL's arrays, and R's vectors.
BRACKETED = r"""(?s)^(?:\[.*\]|\{.*\}|c?\(\s*['"].*\)|character\(0\)|set\(\)|\(\))$"""

_EMPTY = ("character(0)", "set()")
_ENTRY = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|([^,'"\s\[\]][^,\]]*)""")
_OBJECT = r"""(?s)^[\[\s]*\{\s*['"][^'"]*['"]\s*:"""
_CHOICES = r"""(?s)^\{\s*['"]choices['"]\s*:\s*\[[^{}]*\]\s*\}$"""  # Label Studio's


def refuse_objects(table: pl.DataFrame, column: str, where: object) -> None:
    cells = table[column]
    problem = (
        "holds nested fields, not names. Name the field with dots, as in "
        f'"{column}.choices", or a column for each value.'
    )
    wrong = cells.str.contains(_OBJECT) & ~cells.str.contains(_CHOICES)
    refuse_cells(table, column, wrong, where, problem)


def split_cells(cells: pl.Series, separators: str) -> pl.Series:
    """The names in each cell: a list in brackets, or else names between `separators`.

    `#` separates only inside a word, as doccano writes it, and so "C#" stays whole.
    """
    marks = [r"(?<=\S)#(?=\S)" if mark == "#" else re.escape(mark) for mark in separators]

    def names(cell: str) -> list[str]:
        if re.match(BRACKETED, cell):
            return _listed(cell, marks)
        return re.split("|".join([*marks, "\n"]), cell) if separators else [cell]

    distinct = cells.drop_nulls().unique()
    lists = [[name.strip() for name in names(cell) if name.strip()] for cell in distinct]
    return look_up(cells, distinct, lists)


def is_batched(column: str) -> bool:
    """Services that take several texts in one request list them in `input`."""
    return column.rpartition(".")[2] == "input"


def one_text_a_row(
    table: pl.DataFrame, column: str, own: Sequence[str | None], where: object
) -> pl.DataFrame:
    """`own` are the columns whose cell can describe only one text."""
    cells = table[column]
    is_list = cells.str.contains(r'(?s)^\[".*"\]$').fill_null(False)
    distinct = cells.filter(is_list).unique()
    found = (structure(cell) for cell in distinct)
    lists = [[*map(cell_text, each if isinstance(each, list) else [each])] for each in found]
    texts = pl.when(is_list).then(look_up(cells, distinct, lists)).otherwise(pl.concat_list(cells))
    rows = table.with_columns(texts.alias(column))
    if any(own):
        problem = "lists several texts, which cannot share one id, label or group. Give each a row."
        refuse_cells(table, column, rows[column].list.len() > 1, where, problem)
    rows = rows.explode(column)
    return rows.with_columns(tidy(rows[column]))


def ballots(cell: str) -> list[list[str]]:
    """A list as the names that each rater gave. A plain one has a name for each rater."""
    found = structure(cell)
    if isinstance(found, list) and any(isinstance(part, list) for part in found):
        lists = (part if isinstance(part, list) else [part] for part in found)
        return [[cell_text(name).strip() for name in own if name is not None] for own in lists]
    names = [name.strip() for name in _listed(cell, []) if name.strip()]
    return [names] if re.match(_CHOICES, cell) else [[name] for name in names]


def _listed(cell: str, marks: list[str]) -> list[str]:
    if cell in _EMPTY:
        return []
    if re.match(_CHOICES, cell):
        cell = cell[cell.index("[") : cell.rindex("]") + 1]
    between = "|".join([",", *marks])
    names = []
    # NumPy leaves the commas out, and PostgreSQL quotes only some names.
    for single, double, bare in _ENTRY.findall(cell.removeprefix("c")[1:-1]):
        names += re.split(between, bare) if bare else [single or _unescaped(double)]
    return [name for name in names if name.strip() != "null"]


def _unescaped(quoted: str) -> str:
    try:
        return str(json.loads(f'"{quoted}"')).encode(errors="replace").decode()
    except ValueError:
        return quoted


def look_up(keys: pl.Series, distinct: pl.Series, lists: list[list[str]]) -> pl.Series:
    """For each key the list that stands beside it in `distinct`; few keys differ."""
    table = pl.DataFrame({"key": distinct, "list": pl.Series(lists, dtype=pl.List(pl.String))})
    joined = keys.to_frame("key").join(table, on="key", how="left", maintain_order="left")
    return joined.select(pl.col("list").fill_null(NO_NAMES)).to_series()
