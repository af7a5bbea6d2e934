"""A filled-in sheet or a Label Studio export, with its labels as people type them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

import polars as pl

from modaudit import limits
from modaudit.coding.labels.label_studio import read_export
from modaudit.coding.labels.store import Label
from modaudit.coding.sheets import unquoted
from modaudit.errors import InputError, listing
from modaudit.tabular.guards import reading
from modaudit.tabular.layout import FileFormat
from modaudit.tabular.read import read_table
from modaudit.tabular.texts import fold
from modaudit.tabular.values import parse_labels

GIVEN = "labels_given"  # the column that only a sheet of disputes has
BLANK = "is_blank"  # the label's cell is empty, and does not say "skip"

_NUMBERS = {"benign": 0, "hateful": 1, "unsure": 2}
_UNSURE = ("unsure", "not sure", "unclear", "uncertain", "maybe", "don't know", "?", "??", "???")
_REMEDY = (
    "Write 1, 0 or unsure, or name your own words with --hateful, --benign and --unsure. "
    "Nothing was imported."
)


def read_sheet(
    path: Path,
    form: FileFormat | None = None,
    column: str | None = None,
    words: Mapping[str, Sequence[str]] | None = None,
) -> pl.DataFrame:
    """`item_id`, `label` and `BLANK`, and any of `text`, `note`, `annotator` and `GIVEN`.

    `words` are the user's own for each label.
    """
    form = form or FileFormat()
    with reading(path, limits.SHEET_BYTES):
        rows = read_export(path, form, column)
    if rows is None:
        column = column or "label"
        optional = [name for name in ("text", "note", GIVEN) if name != column]
        if column == "item_id":
            raise InputError("--column names the column of the labels, not that of the ids.")
        rows = read_table(path, ["item_id", column], optional=optional, form=form)
        rows = rows.rename({column: "label"})
    mapped = dict.fromkeys(_UNSURE, _NUMBERS["unsure"]) | {"skip": None} | _own(words or {})
    numbers = parse_labels(rows, "label", path, mapped=mapped, cut=None, remedy=_REMEDY)
    labels = {_NUMBERS[label]: label for label in get_args(Label)}
    return rows.with_columns(
        unquoted(pl.col("^note$")),
        (pl.col("label").fill_null("").str.strip_chars() == "").alias(BLANK),
        label=numbers.replace_strict(labels, default=None, return_dtype=pl.String),
    )


def _own(words: Mapping[str, Sequence[str]]) -> dict[str, int]:
    own: dict[str, int] = {}
    for label, given in words.items():
        for word in given:
            if own.setdefault(fold(word), _NUMBERS[label]) != _NUMBERS[label]:
                raise InputError(f"{listing([word])} is given for two labels. Keep one.")
    return own
