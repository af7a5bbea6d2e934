"""From the label cells of the user's table to votes, and the settings that say how."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from modaudit.datasets.groups import group_key
from modaudit.errors import InputError, listing, suggest
from modaudit.settings import RelativePath, Settings
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.lists import BRACKETED, ballots, refuse_objects
from modaudit.tabular.texts import fold
from modaudit.tabular.values import (
    LabelValues,
    is_missing_mark,
    lenient_numbers,
    parse_labels,
    refuse_cells,
)

Columns = str | Annotated[list[str], Field(min_length=1)]

REST = "rest"
_REMEDY = (
    'Map them with the settings hateful = ["..."] (or "rest"), benign = ["..."] and '
    'unlabelled = ["..."]. For a rating, give label_cut: hateful from that number up.'
)
_BALLOT = "__ballot__"
_MOST_VALUES_NAMED = 8
_HIGHEST_RATING = 10  # above it, a scale that starts at 0 is no share and no short rating
_HIGH_CODES = (9.0, 77.0, 88.0, 98.0, 99.0, 999.0, 9999.0)
_NO_HARM = (
    r"-\d+|unsure|not sure|unclear|unknown|unrated|unlabell?ed|undecided|skip(ped)?|pending|todo"
    r"|(i )?do ?n.?t know|idk|ok(ay)?|neutral|normal|neither|clean|safe|benign|false|no"
    r"|(non|not|no) ?(hate|toxic|abus|offen|harm)\w*"
)


class LabelFile(FileFormat):
    path: RelativePath
    id: str | None = None  # if it is not named as in the texts' file


class LabelSettings(Settings):
    label: Columns | None = None
    hateful: Literal["rest"] | LabelValues = Field(default_factory=list)
    benign: LabelValues = Field(default_factory=list)
    unlabelled: LabelValues = Field(default_factory=list)
    label_cut: float = 0.5
    raters: Literal["majority", "any", "unanimous"] | None = None
    rater: str | None = None
    column_per_rater: bool | None = None
    labels_from: list[LabelFile] = Field(default_factory=list)

    @field_validator("labels_from", mode="before")
    @classmethod
    def _takes_bare_paths(cls, given: Any) -> list[Any]:
        files = given if isinstance(given, list | tuple) else [given] * (given is not None)
        return [file if isinstance(file, dict | LabelFile) else {"path": file} for file in files]

    @model_validator(mode="after")
    def _labels_are_consistent(self) -> Self:
        lists = (self._hateful_values, self.benign, self.unlabelled)
        values = [value for listed in lists for value in set(map(fold, listed))]
        if len(values) > len(set(values)):
            raise ValueError('a value is in more than one of "hateful", "benign" and "unlabelled"')
        if (values or self.raters or self.labels_from) and self.label is None:
            raise ValueError('name the column that holds the labels: label = "..."')
        if self.hateful == REST and not self.benign:
            raise ValueError('hateful = "rest" needs the values that are not: benign = ["..."]')
        if self.hateful == REST and self.has_cut:
            raise ValueError('give hateful = "rest" or "label_cut", not both')
        if (self.rater or self.column_per_rater) and not self.raters:
            raise ValueError('say how the votes decide: raters = "majority", "any" or "unanimous"')
        return self

    @property
    def label_columns(self) -> list[str]:
        return as_list(self.label)

    @property
    def _hateful_values(self) -> list[str]:
        return self.hateful if isinstance(self.hateful, list) else []

    @property
    def has_cut(self) -> bool:
        return "label_cut" in self.model_fields_set

    @property
    def mapped(self) -> dict[str, int | None]:
        mapped: dict[str, int | None] = dict.fromkeys(self._hateful_values, 1)
        return mapped | dict.fromkeys(self.benign, 0) | dict.fromkeys(self.unlabelled)

    def names(self, value: str) -> bool:
        return fold(value) in map(fold, self.mapped)


def as_list(columns: Columns | None) -> list[str]:
    return list(dict.fromkeys([columns] if isinstance(columns, str) else columns or []))


class LabelReader:
    """Reads one file after another, and remembers the values for the report's label rule."""

    def __init__(self, settings: LabelSettings, remedy: str = _REMEDY) -> None:
        self._settings, self._remedy = settings, remedy
        self._values: dict[int, set[str]] = {1: set(), 0: set()}
        self._is_rating = False

    def votes(self, table: pl.DataFrame, where: object) -> dict[str, pl.Series]:
        """For each label column, a row's hateful and benign votes."""
        votes = {}
        for at, column in enumerate(self._settings.label_columns):
            votes[f"hateful {at}"], votes[f"benign {at}"] = self._column(table, column, where)
        if rater := self._settings.rater:
            refuse_cells(table, rater, table[rater].is_null(), where, "names no rater. Fill it in.")
            votes["rater"] = table[rater]
        return votes

    def _column(self, table: pl.DataFrame, column: str, where: object) -> Sequence[pl.Series]:
        cells, settings = table[column], self._settings
        bracketed = cells.filter(cells.str.contains(BRACKETED)).unique()
        lists = [cell for cell in bracketed if not settings.names(cell)]
        if not lists:
            labels = self._labels(table, column, where)
            return [(labels == label).fill_null(False).cast(pl.Int32) for label in (1, 0)]
        is_list = cells.is_in(lists).fill_null(False)
        refuse_objects(table.filter(is_list), column, where)
        # Each distinct cell is read once, under the number of its first row.
        distinct = table.select(ROW, column).unique(column, keep="first", maintain_order=True)
        listed = set(lists)
        entries = pl.DataFrame(
            [
                (row, at, name or None)
                for row, cell in distinct.iter_rows()
                for at, names in enumerate((ballots(cell) if cell in listed else [[cell]]) or [[]])
                for name in names or [None]
            ],
            {ROW: pl.Int64, _BALLOT: pl.Int64, column: pl.String},
            orient="row",
        )
        entries = entries.select(ROW, _BALLOT, label=self._labels(entries, column, where))
        label = pl.col("label")
        votes = entries.group_by(ROW, _BALLOT).max()  # one hateful tick is a hateful vote
        counts = votes.group_by(ROW).agg(hateful=(label == 1).sum(), benign=(label == 0).sum())
        first = table.select(pl.col(ROW).first().over(column))
        _, hateful, benign = first.join(counts, ROW, "left", maintain_order="left").cast(pl.Int32)
        problem = (
            'holds both hateful and benign labels. If they are votes, add raters = "majority"; '
            'if one hateful label is enough, raters = "any".'
        )
        if not settings.raters:
            refuse_cells(table, column, (hateful > 0) & (benign > 0), where, problem)
        return hateful, benign

    def _labels(self, table: pl.DataFrame, column: str, where: object) -> pl.Series:
        settings, mapped = self._settings, self._settings.mapped
        is_rating = settings.has_cut and self._check_ratings(table, column, where)
        self._is_rating |= is_rating
        if settings.hateful == REST:
            self._check_rest(table, column, where)
        labels = parse_labels(
            table,
            column,
            where,
            mapped=mapped,
            cut=settings.label_cut,
            is_rating=is_rating,
            otherwise=1 if settings.hateful == REST else None,
            remedy=self._remedy,
        )
        for label, values in self._values.items():
            values.update(table[column].filter(labels == label).unique().sort().head(1000))
        if (blank := mapped.get("")) is None:
            return labels
        return labels.set(table[column].is_null(), blank)

    def _check_rest(self, table: pl.DataFrame, column: str, where: object) -> None:
        """Refuse the values that nobody means by "everything else"."""
        settings, values = self._settings, table[column].drop_nulls().unique()
        listed = lenient_numbers(pl.Series(list(settings.mapped), dtype=pl.String)).drop_nulls()
        values = values.filter(~lenient_numbers(values).is_in(listed.implode()).fill_null(False))
        known = {group_key(value) for value in settings.mapped}
        doubtful = [
            value
            for value, is_mark in zip(values, is_missing_mark(values, words=True), strict=True)
            if not settings.names(value)
            and (
                is_mark
                or re.fullmatch(_NO_HARM, group_key(value))
                or known >= set(map(group_key, re.split("[,;|#]", value)))
            )
        ]
        problem = (
            'does not look like hate, but hateful = "rest" would count it so. List it in benign or '
            'unlabelled; or, if it is hate, list the hateful values in place of "rest".'
        )
        refuse_cells(table, column, table[column].is_in(doubtful), where, problem)

    def _check_ratings(self, table: pl.DataFrame, column: str, where: object) -> bool:
        """Whether the numbers are more than shares. Codes for "not rated" must be named."""
        settings, cells = self._settings, table[column]
        values = cells.drop_nulls().unique()
        numbers = lenient_numbers(values)
        own = lenient_numbers(pl.Series(list(settings.mapped), dtype=pl.String))
        free = numbers.is_finite() & ~numbers.is_in(own.drop_nulls().implode())
        values, numbers = values.filter(free), numbers.filter(free)
        has_codes = any(own.is_not_null() & pl.Series([*settings.mapped.values()]).is_not_null())
        if 0 < settings.label_cut <= 1 and numbers.is_between(0, 1).all() and not has_codes:
            return False
        negative, high = numbers < 0, numbers > _HIGHEST_RATING
        odd = negative & (numbers.filter(negative).n_unique() == 1) & (numbers % 1 == 0)
        top = numbers.unique().top_k(2).sort()
        if len(top) == 2 and top[1] in _HIGH_CODES and top[0] <= min(top[1] - 2, _HIGHEST_RATING):
            odd |= numbers == top[1]
        problem = (
            'may be a code for "not rated". If so, list it in unlabelled = ["..."]; if it is a '
            "rating, list it in benign or hateful."
        )
        refuse_cells(table, column, cells.is_in(values.filter(odd).implode()), where, problem)
        if 0 < settings.label_cut < 1 and not negative.any():
            problem = (
                f"is far above label_cut = {settings.label_cut:g}. Give the cut on that scale."
            )
            refuse_cells(table, column, cells.is_in(values.filter(high).implode()), where, problem)
        return True

    def rule(self) -> str:
        """Once every file is read."""
        settings, names = self._settings, self._settings.label_columns
        hateful, benign = sorted(self._values[1]), sorted(self._values[0])
        if settings.hateful == REST and not benign and "" not in settings.benign:
            raise InputError(
                f"No row has the benign label {listing(settings.benign)}, so every text would be "
                f"hateful. {suggest(settings.benign[0], hateful)}"
            )
        source = f"From the column{'s' * (len(names) > 1)} {listing(names, 30)}: "
        blank = {1: " A blank cell is hateful.", 0: " A blank cell is benign.", None: ""}[
            settings.mapped.get("")
        ]
        if settings.hateful == REST:
            values = f"benign is {listing(benign)}; all else is hateful ({listing(hateful)})."
        elif self._is_rating:
            values = f"hateful is a rating from {settings.label_cut:g} up"
            values += f" ({listing(hateful)})." if 0 < len(hateful) <= _MOST_VALUES_NAMED else "."
        elif len(hateful) + len(benign) <= _MOST_VALUES_NAMED:
            values = f"hateful is {listing(hateful)}; benign is {listing(benign)}."
        else:
            words = listing(settings.hateful) if settings.hateful else "a word for yes"
            values = f"hateful is {words}, or a share of raters from {settings.label_cut:g} up."
        return source + values + blank
