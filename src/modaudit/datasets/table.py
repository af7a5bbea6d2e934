"""The user's own table."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
from pydantic import Field, PrivateAttr, field_validator, model_validator

from modaudit import limits
from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.datasets.groups import built_in_spelling, commonest_spellings, split_cells
from modaudit.datasets.languages import language_code, parse_languages
from modaudit.datasets.weights import in_usual_range
from modaudit.errors import InputError, listing
from modaudit.results.tables import LABEL_STRATUM, SLICE_PREFIX
from modaudit.sampling.slices import BUILT_IN, RESERVED
from modaudit.status import NO_LANGUAGE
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
    slices: list[str] = Field(default_factory=list)
    label_strata: str | None = None
    # Set by the audit, if `label_strata` names one of its moderators.
    _strata_are_decisions: bool = PrivateAttr(False)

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

    @field_validator("slices")
    @classmethod
    def _have_names_of_their_own(cls, names: list[str]) -> list[str]:
        for name in names:
            if fold(name) in _COLUMN_KEYS and fold(name) in BUILT_IN:
                raise ValueError(f'"{name}" has its own setting. Write {fold(name)} = "{name}".')
            if fold(name) in RESERVED or not name.strip():
                raise ValueError(f'modaudit uses the name "{name}" itself. Rename that column.')
        return list({fold(name): name for name in names}.values())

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
        if self.label_strata and self.label is None:
            raise ValueError('label_strata needs the column of the labels too: label = "..."')
        if self.label_strata and self.sample:
            raise ValueError('"sample" would drop labels that label_strata needs. Leave it out')
        return self

    def with_decisions_as_strata(self) -> Self:
        copy = self.model_copy()
        copy._strata_are_decisions = True
        return copy

    @property
    def strata_from(self) -> str | None:
        return self.label_strata if self._strata_are_decisions else None

    @property
    def strata_column(self) -> str | None:
        return None if self._strata_are_decisions else self.label_strata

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
        rows = rows.with_columns(
            _slice_values(rows[SLICE_PREFIX + name], name, log) for name in self.slices
        )
        if self.label_strata and not rows["label"].has_nulls():
            raise InputError(
                "label_strata needs the unlabelled rows too, since they give each stratum's size, "
                "but every row has a label. Use the whole export, or leave label_strata out."
            )
        if self.strata_column:
            rows = rows.with_columns(_stratum_codes(rows[LABEL_STRATUM], self.strata_column))
        if self.group:
            log.group_rule = f'The groups named in the column "{self.group}".'
        if not self.label:
            log.label_rule = "No labels."
        elif (blank := rows["label"].null_count()) and not self.label_strata:
            log.notes.append(f"Rows without a label count in no error rate: {blank:,}.")
            if 2 * blank > rows.height > blank:
                log.notes.append(
                    "The rates hold for the whole table only if the labelled rows are a random "
                    "sample of it, or after `modaudit label draw`."
                )
        if not self.language:
            log.notes.append(NO_LANGUAGE)
        elif blank := rows["language"].null_count():
            log.notes.append(f"Rows without a language are taken as English: {blank:,}.")
        return rows

    def _read(self, source: Source, log: LoadLog) -> pl.DataFrame:
        where = source if isinstance(source, Path) else "The frame"
        keys = ("text", "id", "label", "group", "variation", "cluster", "weight", "strata_column")
        columns = [name for key in keys if (name := getattr(self, key))] + self.slices
        columns = list(dict.fromkeys(columns))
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
        rows |= {SLICE_PREFIX + name: table[name] for name in self.slices}
        if self.strata_column:
            rows[LABEL_STRATUM] = table[self.strata_column]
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


def _slice_values(values: pl.Series, column: str, log: LoadLog) -> pl.Series:
    if blank := values.null_count():
        log.notes.append(f'Rows with nothing in "{column}" are in none of its slices: {blank:,}.')
    return _one_spelling(values, column, "slices")


def _stratum_codes(values: pl.Series, column: str) -> pl.Series:
    """From 1; blank cells are the stratum 0."""
    return _one_spelling(values, column, "label_strata").rank("dense").fill_null(0).cast(pl.Int32)


def _one_spelling(values: pl.Series, column: str, setting: str) -> pl.Series:
    if (count := values.drop_nulls().n_unique()) > limits.GROUPS:
        raise InputError(
            f'The column "{column}" has {count:,} different values, and {setting} takes at most '
            f"{limits.GROUPS:,}. Join them into fewer, such as days or ranges."
        )
    return values.replace(commonest_spellings(values))


def _content_hash(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for some in rows.iter_slices(50_000):
        digest.update(some.write_ndjson().encode())
    return digest.hexdigest()
