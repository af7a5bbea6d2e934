"""The user's own table."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
from pydantic import Field, model_validator

from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.datasets.groups import built_in_spelling, commonest_spellings, split_cells
from modaudit.datasets.languages import language_code, parse_languages
from modaudit.datasets.weights import in_usual_range
from modaudit.errors import listing
from modaudit.tabular.layout import fold
from modaudit.tabular.read import Source
from modaudit.tabular.values import LabelValues, parse_labels, parse_numbers, refuse_cells

_REMEDY = 'Map them with the settings hateful = ["..."], benign = ["..."], unlabelled = ["..."].'

# Left out by mistake, these change what a paid run measures.
_EASILY_FORGOTTEN = ("label", "group", "variation", "language", "cluster", "weight")
_COLUMN_KEYS = (*_EASILY_FORGOTTEN, "id")


class Table(DatasetSettings):
    frame: Any = Field(default=None, exclude=True, repr=False)
    text: str = "text"
    label: str | None = None
    group: str | None = None
    id: str | None = None
    variation: str | None = None
    language: str | None = None
    cluster: str | None = None
    weight: str | None = None
    hateful: LabelValues = Field(default_factory=list)
    benign: LabelValues = Field(default_factory=list)
    unlabelled: LabelValues = Field(default_factory=list)
    label_cut: Annotated[float, Field(gt=0, le=1)] = 0.5
    group_separators: str = ";|,"
    templated: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _takes_a_frames_columns(cls, given: Any) -> Any:
        """By their names. `id` only if the user names no column, since it often repeats."""
        if not isinstance(given, Mapping) or not hasattr(given.get("frame"), "columns"):
            return given
        named = {fold(str(given[key])) for key in ("text", *_COLUMN_KEYS) if given.get(key)}
        free = {fold(str(column)) for column in given["frame"].columns} - named
        keys = _EASILY_FORGOTTEN if given.keys() & set(_COLUMN_KEYS) else _COLUMN_KEYS
        return {key: key for key in keys if key in free} | dict(given)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.path is None) == (self.frame is None):
            raise ValueError('give "path" or, from Python, "frame"; one of them')
        lists = (self.hateful, self.benign, self.unlabelled)
        values = [value for listed in lists for value in set(map(fold, listed))]
        if len(values) > len(set(values)):
            raise ValueError('a value is in more than one of "hateful", "benign" and "unlabelled"')
        if values and self.label is None:
            raise ValueError('name the column that holds these values: label = "..."')
        return self

    @property
    def private(self) -> bool:
        return True

    def is_templated(self) -> bool | None:
        return self.templated

    def group_of(self, target: str) -> str:
        return built_in_spelling(target)

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        rows = pl.concat(self._read(source, log) for source in files or [self.frame])
        if not files:
            log.file_hashes["frame"] = _content_hash(rows)
        if self.weight:
            rows = rows.with_columns(in_usual_range(rows["weight"], log))
        if self.variation:
            spellings = commonest_spellings(rows["variation"])
            rows = rows.with_columns(pl.col("variation").replace(spellings))
        if self.group:
            log.group_rule = f'The groups named in the column "{self.group}".'
        if not self.label:
            log.label_rule = "No labels."
        elif blank := rows["label"].null_count():
            log.notes.append(f"Rows without a label count in no error rate: {blank:,}.")
            if 2 * blank > rows.height > blank:
                log.notes.append(
                    "The rates hold for the whole table only if the labelled rows are a random "
                    "sample of it."
                )
        if not self.language:
            log.notes.append("No language is given, so the texts are taken as English.")
        elif blank := rows["language"].null_count():
            log.notes.append(f"Rows without a language are taken as English: {blank:,}.")
        return rows

    def _read(self, source: Source, log: LoadLog) -> pl.DataFrame:
        where = source if isinstance(source, Path) else "The frame"
        keys = ("text", "id", "label", "group", "variation", "cluster", "weight")
        columns = [name for key in keys if (name := getattr(self, key))]
        # `language` names a column or, if there is none, a language.
        code = language_code(self.language or "")
        if self.language and len((code or "").partition("-")[0]) != 2:
            columns.append(self.language)
        optional = [self.language] if self.language and self.language != self.id else []
        unnamed = [key for key in _EASILY_FORGOTTEN if not getattr(self, key)]
        unnamed = [key for key in unnamed if key not in map(fold, columns)]
        table = self.table(source, log, columns, optional + unnamed)
        for key in unnamed:
            note = f'The column "{key}" is not used. To use it, add {key} = "{key}".'
            if key in table.columns and note not in log.notes:
                log.notes.append(note)

        rows = {"text": table[self.text]}
        if self.id:
            problem = 'is no id. Fill it in, or leave the setting "id" out.'
            refuse_cells(table, self.id, table[self.id].is_null(), where, problem)
            rows["item_id"] = table[self.id]
        if self.label:
            rows["label"] = self._labels(table, self.label, where, log)
        if self.group:
            rows["targets"] = split_cells(table[self.group], self.group_separators)
        if self.variation:
            rows["variation"] = table[self.variation]
        if self.cluster:
            rows["cluster"] = table[self.cluster]
        if self.weight:
            rows["weight"] = weights = parse_numbers(table, self.weight, where)
            problem = "is no weight. Each row needs a number above 0."
            refuse_cells(table, self.weight, (weights <= 0).fill_null(True), where, problem)
        if optional and optional[0] in table.columns:
            rows["language"] = parse_languages(table, optional[0], where)
        elif self.language:
            rows["language"] = pl.repeat(code, table.height, dtype=pl.String, eager=True)
        return pl.DataFrame(rows)

    def _labels(self, table: pl.DataFrame, column: str, where: object, log: LoadLog) -> pl.Series:
        mapped: dict[str, int | None] = dict.fromkeys(self.hateful, 1)
        mapped |= dict.fromkeys(self.benign, 0) | dict.fromkeys(self.unlabelled)
        labels = parse_labels(
            table, column, where, mapped=mapped, cut=self.label_cut, remedy=_REMEDY
        )
        hateful, benign = (table[column].filter(labels == n).unique().sort() for n in (1, 0))
        log.label_rule = f'From the column "{column}": ' + (
            f"hateful is {listing(hateful)}; benign is {listing(benign)}."
            if len(hateful) + len(benign) <= 8
            else f"hateful is {listing(self.hateful) if self.hateful else 'a word for yes'}, "
            f"or a share of raters from {self.label_cut:g} up."
        )
        return labels


def _content_hash(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for some in rows.iter_slices(50_000):
        digest.update(some.write_ndjson().encode())
    return digest.hexdigest()
