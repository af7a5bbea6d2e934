"""The user's own table."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import Field, PrivateAttr, field_validator, model_validator

from modaudit import limits
from modaudit.datasets import label_files, table_groups, votes
from modaudit.datasets.base import DatasetSettings, LoadLog
from modaudit.datasets.groups import built_in_spelling, commonest_spellings
from modaudit.datasets.languages import language_code, parse_languages
from modaudit.datasets.table_labels import Columns, LabelReader, LabelSettings, as_list
from modaudit.datasets.weights import in_usual_range
from modaudit.errors import InputError
from modaudit.results.tables import LABEL_STRATUM, SLICE_PREFIX
from modaudit.sampling.slices import BUILT_IN, RESERVED
from modaudit.status import NO_LANGUAGE
from modaudit.tabular.ids import rounding_hint
from modaudit.tabular.read import Source, read_table
from modaudit.tabular.texts import fold
from modaudit.tabular.values import (
    is_missing_mark,
    parse_numbers,
    refuse_cells,
    without_missing_marks,
)

# Left out by mistake, these change what a paid run measures.
_EASILY_FORGOTTEN = ("label", "group", "variation", "language", "cluster", "weight")
_COLUMN_KEYS = (*_EASILY_FORGOTTEN, "id")


class Table(DatasetSettings, LabelSettings):
    frame: Any = Field(default=None, exclude=True, repr=False)
    text: str = "text"
    group: Columns | None = None
    id: str | None = None
    variation: str | None = None
    language: str | None = None
    cluster: str | None = None
    weight: str | None = None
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
        values = [given[key] for key in ("text", *_COLUMN_KEYS) if given.get(key)]
        named = {fold(str(n)) for v in values for n in (v if isinstance(v, list) else [v])}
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
        if self.labels_from and not self.id:
            raise ValueError('labels_from needs the column that both files have: id = "..."')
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

    def group_of(self, target: str) -> str | None:
        is_blank = is_missing_mark(pl.Series([target]), words=True)[0]
        return None if is_blank else built_in_spelling(target)

    def other_files(self) -> list[Path]:
        return [file.path for file in self.labels_from]

    def read(self, files: Sequence[Path], log: LoadLog) -> pl.DataFrame:
        reader = LabelReader(self)
        labels = self._read_label_files(reader) if self.labels_from else None
        elsewhere = [] if labels is None else labels.columns
        sources = files or [self.frame]
        rows = pl.concat(self._read(source, reader, elsewhere, log) for source in sources)
        if self.label:
            log.label_rule = reader.rule()
            if labels is None:
                rows = votes.decided(rows, self, self._sources, log)
            else:
                labels = label_files.matching(labels, rows["item_id"], log)
                rows = label_files.joined(rows, votes.decided(labels, self, self._sources, log))
        first = [name for name in ("text", "item_id", "label", "targets") if name in rows.columns]
        rows = rows.select(*first, pl.exclude(first))
        if not files:
            log.file_hashes["frame"] = _content_hash(rows)
        if self.weight:
            rows = rows.with_columns(in_usual_range(rows["weight"], log))
        if self.variation:
            rows = rows.with_columns(without_missing_marks(rows["variation"]))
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
        self._describe_groups(rows, log)
        self._describe_labels(rows, log)
        _note_doubtful_cells(rows, self._sources, log)
        if not self.language:
            log.notes.append(NO_LANGUAGE)
        elif blank := rows["language"].null_count():
            log.notes.append(f"Rows without a language are taken as English: {blank:,}.")
        return rows

    @property
    def _sources(self) -> dict[str, str]:
        """The user's name for each column that describes a text."""
        own = {key: getattr(self, key) for key in ("text", "variation", "cluster", "weight")}
        own |= {"item_id": self.id, "language": self.language, LABEL_STRATUM: self.strata_column}
        own |= {SLICE_PREFIX + name: name for name in self.slices}
        return {key: name for key, name in own.items() if name}

    def _describe_groups(self, rows: pl.DataFrame, log: LoadLog) -> None:
        if isinstance(self.group, str):
            log.group_rule = f'The groups named in the column "{self.group}".'
            table_groups.note_doubtful(rows["targets"], self.group, list(self.groups), log)
        elif self.group:
            log.group_rule = "A column for each group, with a yes or half of the raters or more."

    def _describe_labels(self, rows: pl.DataFrame, log: LoadLog) -> None:
        if not self.label:
            log.label_rule = "No labels."
            return
        if (blank := rows["label"].null_count()) and not self.label_strata:
            log.notes.append(f"Rows without a label count in no error rate: {blank:,}.")
            if not (rows["label"] == 0).any():
                log.notes.append('If a blank label means benign, add benign = [""].')
            if 2 * blank > rows.height > blank:
                log.notes.append(
                    "The rates hold for the whole table only if the labelled rows are a random "
                    "sample of it, or after `modaudit label draw`."
                )
        if not self.raters and 2 * rows["text"].n_unique() <= rows.height:
            labels = rows.select("text", "label").drop_nulls().unique()
            if labels["text"].is_duplicated().any():
                log.notes.append(
                    "Most texts have several rows, some with different labels, and every row "
                    'counts. If the rows are raters\' votes, add raters = "majority".'
                )

    def _read_label_files(self, reader: LabelReader) -> pl.DataFrame:
        parts, groups = [], as_list(self.group)
        for file in self.labels_from:
            key = file.id or str(self.id)
            shared = {"encoding", "quoted"} - file.model_fields_set
            form = file.model_copy(update={name: getattr(self, name) for name in shared})
            columns = [key, *self.label_columns, *as_list(self.rater)]
            table = read_table(file.path, columns, optional=groups, form=form)
            part = {"item_id": _ids(table, key, file.path), **reader.votes(table, file.path)}
            if groups and {*groups} <= {*table.columns}:
                part["targets"] = self._targets(table, file.path)
            parts.append(pl.DataFrame(part))
        return pl.concat(parts, how="diagonal")

    def _targets(self, table: pl.DataFrame, where: object) -> pl.Series:
        if not isinstance(self.group, str):
            return table_groups.marked_in(table, as_list(self.group), self.unlabelled, where)
        doccano = "" if "group_separators" in self.model_fields_set else "#"
        return table_groups.named_in(table, self.group, self.group_separators + doccano, where)

    def _read(
        self, source: Source, reader: LabelReader, elsewhere: Sequence[str], log: LoadLog
    ) -> pl.DataFrame:
        """`elsewhere` has the columns that the files of labels gave."""
        where = source if isinstance(source, Path) else "The frame"
        labels = [] if elsewhere else [*self.label_columns, *as_list(self.rater)]
        groups = [] if "targets" in elsewhere else as_list(self.group)
        others = [name for key, name in self._sources.items() if key != "language"]
        columns = list(dict.fromkeys([*others, *labels, *groups]))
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
            rows["item_id"] = _ids(table, self.id, where)
        if labels:
            rows |= reader.votes(table, where)
        if groups:
            rows["targets"] = self._targets(table, where)
        if self.variation:
            rows["variation"] = table[self.variation]
        if self.cluster:
            rows["cluster"] = without_missing_marks(table[self.cluster], words=True)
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


def _ids(table: pl.DataFrame, column: str, where: object) -> pl.Series:
    problem = 'is no id. Fill it in, or leave the setting "id" out.'
    refuse_cells(table, column, without_missing_marks(table[column]).is_null(), where, problem)
    return table[column]


def _note_doubtful_cells(rows: pl.DataFrame, sources: Mapping[str, str], log: LoadLog) -> None:
    for key in ("item_id", "cluster"):
        if key in sources and (hint := rounding_hint(rows[key])):
            log.notes.append(f'In "{sources[key]}":{hint}')
    head = rows["text"].drop_nulls().head(1000)
    if 2 * head.str.contains(r'(?s)^(\{"|\[["{]).*[]}]$').sum() > len(head):
        log.notes.append(
            f'The texts in "{sources["text"]}" are JSON, and are audited as they are. To audit a '
            "field in them, name it with dots; a number picks an entry of a list, from 0."
        )


def _slice_values(values: pl.Series, column: str, log: LoadLog) -> pl.Series:
    values = without_missing_marks(values)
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
