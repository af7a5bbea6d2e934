"""The settings of recorded answers, and reading their file."""

from dataclasses import replace
from typing import Literal, NamedTuple, Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from modaudit.errors import InputError, listing, suggest
from modaudit.moderators.base import ModeratorSettings, Traits
from modaudit.moderators.categories import column_name, match_name
from modaudit.moderators.reply_logs import check_format, read_log
from modaudit.settings import RelativePath
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.nested import cell_text, structure
from modaudit.tabular.read import read_table
from modaudit.tabular.values import (
    LabelValues,
    is_missing_mark,
    lenient_numbers,
    parse_labels,
    parse_numbers,
    refuse_cells,
)

_FAILURE_CODES = (-1, -2, -9, -99, -999, -9999, 999, 9999)
_VERDICT_REMEDY = (
    'Map them in the moderator\'s settings: flagged = ["..."], passed = ["..."], missing = ["..."].'
)
_CONFIDENCE_REMEDY = (
    'If the score is the confidence in a predicted label, name the two as verdict = "..." and '
    'confidence = "...", in place of "scores". If it is the chance of harm, name it in "categories"'
)


class RecordedSettings(ModeratorSettings, FileFormat):
    path: RelativePath
    id: str | None = None
    text: str | None = None
    format: str | None = None  # the kind of service whose replies the file holds
    reply: str | None = None
    scores: list[str] = Field(default_factory=list)
    verdict: str | None = None
    confidence: str | None = None  # in the verdict, whichever way that went
    score_range: tuple[float, float] = (0.0, 1.0)
    flagged: LabelValues = Field(default_factory=list)
    passed: LabelValues = Field(default_factory=list)
    missing: LabelValues = Field(default_factory=list)
    duplicates: Literal["first", "last"] | None = None

    @field_validator("scores", mode="before")
    @classmethod
    def _takes_one_name(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.id or self.text):
            raise ValueError('name the column to join on: id = "..." or text = "..."')
        if self.format:
            check_format(self.format)
            if self.confidence or self.score_range != (0, 1):
                raise ValueError('with "format", leave "confidence" and "score_range" out')
        elif self.reply:
            raise ValueError('"reply" needs the kind of service too: format = "..."')
        elif not (self.scores or self.verdict):
            raise ValueError(
                'name the answers: scores = ["..."], verdict = "...", or both; or, for a log of a '
                'service\'s replies, its kind, as in format = "perspective"'
            )
        if self.confidence and (self.scores or not self.verdict):
            raise ValueError('"confidence" goes with "verdict", in place of "scores"')
        if {*map(str.lower, self.scores)} == {"label", "score"} and not self.named_categories:
            raise ValueError(f'"label" is no score. {_CONFIDENCE_REMEDY}')
        if self.score_range[0] >= self.score_range[1]:
            raise ValueError(
                "score_range is the lowest score and then the highest, such as [0, 100]"
            )
        if set(self.flagged) & set(self.passed):
            raise ValueError('a value is in both "flagged" and "passed"')
        return self

    @property
    def score_columns(self) -> tuple[str, ...]:
        return (self.confidence,) if self.confidence else (*dict.fromkeys(self.scores),)

    @property
    def keys(self) -> dict[str, str]:
        """The columns to join on."""
        return {key: name for key in ("id", "text") if (name := getattr(self, key))}


class RecordedFile(NamedTuple):
    rows: pl.DataFrame  # ROW, the keys, `verdict`, and `score 0` and so on for each category
    traits: Traits


def column_traits(settings: RecordedSettings) -> Traits:
    categories = ("harmful",) if settings.confidence else settings.score_columns
    return Traits(title="Recorded answers", categories=categories, exclusive=None)


def read_recorded(settings: RecordedSettings) -> RecordedFile:
    # Polars takes "*" and "^...$" for patterns. With a space they still find their column.
    headers = [name if column_name(name) == name else f"{name} " for name in settings.score_columns]
    named = [*settings.keys.values(), settings.verdict, *([] if settings.format else headers)]
    table = read_table(settings.path, [name for name in named if name], form=settings)
    rows = pl.DataFrame({ROW: table[ROW], **{k: table[n] for k, n in settings.keys.items()}})
    if settings.verdict:
        rows = rows.with_columns(verdict=_verdicts(table, settings.verdict, settings))
    if settings.format:
        return _with_replies(rows, settings, settings.format)
    if not settings.verdict:
        rows = rows.with_columns(verdict=pl.lit(None, pl.Boolean))
    rows = rows.with_columns(
        _scores(table, name, settings).alias(f"score {at}") for at, name in enumerate(headers)
    )
    return RecordedFile(_as_harm(rows, settings), column_traits(settings))


def _with_replies(rows: pl.DataFrame, settings: RecordedSettings, kind: str) -> RecordedFile:
    log = read_log(settings.path, kind, settings.reply, [*settings.keys.values()], settings)
    traits = log.traits
    if settings.scores:
        names = tuple(dict.fromkeys(match_name(n, traits.categories) for n in settings.scores))
        for name in set(names) - {*traits.categories}:
            raise InputError(f'No reply has "{name}". {suggest(name, traits.categories)}')
        traits = replace(traits, categories=names, default_categories=())
    elif not (traits.default_categories or settings.categories or settings.named_categories):
        raise InputError(
            "The replies have none of the service's usual categories for hate. Choose among "
            f'{listing(traits.categories, 30)}: categories = ["..."].'
        )
    answers = log.answers.drop(["verdict"] * bool(settings.verdict)).with_columns(
        log.scores[name].alias(f"score {at}") for at, name in enumerate(traits.categories)
    )
    rows = rows.join(answers, ROW, "left", maintain_order="left_right")
    own = [_own_entries(rows, key, name, settings) for key, name in settings.keys.items()]
    return RecordedFile(rows.with_columns(own).drop("position", "results"), traits)


def _own_entries(rows: pl.DataFrame, key: str, name: str, settings: RecordedSettings) -> pl.Series:
    """A request may list several texts, or ids; each answer then takes the one at its place."""
    cells = rows[key].clone()
    listed = (pl.col("results") > 1) | (pl.col(key).str.starts_with('["') & (pl.col("results") > 0))
    batches = rows.with_row_index("at").filter(listed)
    at, entries = [], []
    for row, number, cell, position, count in batches["at", ROW, key, "position", "results"].rows():
        if isinstance(found := structure(cell), list) and len(found) == count:
            at.append(row)
            entries.append(cell_text(found[position]))
        elif count > 1:
            raise InputError(
                f'{settings.path}, row {number:,} has a reply with {count:,} results, but "{name}" '
                "is no list of as many entries. Name the field that lists the request's texts."
            )
    return cells.scatter(at, entries) if at else cells


def _given(table: pl.DataFrame, column: str, settings: RecordedSettings) -> pl.DataFrame:
    """With a blank for each value in the setting `missing`."""
    if not settings.missing:
        return table
    cells, codes = table[column], pl.Series(settings.missing)
    is_code = cells.str.to_lowercase().is_in(codes.str.to_lowercase().implode())
    is_code |= lenient_numbers(cells).is_in(lenient_numbers(codes).drop_nulls().implode())
    return table.with_columns(cells.set(is_code.fill_null(False), None))


def _verdicts(table: pl.DataFrame, column: str, settings: RecordedSettings) -> pl.Series:
    table = _given(table, column, settings)
    marks = table[column].filter(is_missing_mark(table[column])).unique()
    mapped: dict[str, int | None] = dict.fromkeys([*marks, "na"])
    mapped |= dict.fromkeys(settings.flagged, 1) | dict.fromkeys(settings.passed, 0)
    verdicts = parse_labels(
        table, column, settings.path, mapped=mapped, cut=None, remedy=_VERDICT_REMEDY
    )
    return verdicts.cast(pl.Boolean)


def _scores(table: pl.DataFrame, column: str, settings: RecordedSettings) -> pl.Series:
    table, (low, high) = _given(table, column, settings), settings.score_range
    remedy = 'If it stands for a failed call, say so: missing = ["..."].'
    scores = parse_numbers(table, column, settings.path, remedy=remedy)
    if (low, high) != (0, 1):
        problem = 'is a percentage, which is read as a share from 0 to 1. Leave "score_range" out.'
        refuse_cells(table, column, table[column].str.ends_with("%"), settings.path, problem)
    outside = ~scores.is_between(low, high)
    problem = f"is outside {low:g} to {high:g}."
    if codes := [code for code in scores.filter(outside).unique() if code in _FAILURE_CODES]:
        others = scores.filter(outside & ~scores.is_in(codes))
        # On a scale of its own, such a value has neighbours.
        codes = [code for code in codes if not ((others < low) == (code < low)).any()]
    if codes:
        outside = scores.is_in(codes)
        problem += (
            " Programs write it for a call that failed. If so, count those texts as missing: "
            f"missing = [{', '.join(f'{code:g}' for code in sorted(codes))}]."
        )
    else:
        problem += " If the scores have another scale, state it: score_range = [0, 100]."
    refuse_cells(table, column, outside, settings.path, problem)
    # NumPy divides exactly, so that 70 of 100 is not just above a threshold of 0.7.
    return pl.Series((scores.to_numpy() - low) / (high - low), nan_to_null=True)


def _as_harm(rows: pl.DataFrame, settings: RecordedSettings) -> pl.DataFrame:
    verdict, score = pl.col("verdict"), pl.col("score 0")
    if settings.confidence:
        harm = pl.when(verdict).then(score).when(~verdict).then(1 - score)
        return rows.with_columns(harm.alias("score 0"))
    if len(settings.score_columns) == 1 and not settings.named_categories:
        # A chance of harm would be lower for what passed; a confidence is high either way.
        overlap = score.filter(~verdict).max() >= score.filter(verdict).min()
        if rows.select(overlap & (score.min() >= 0.5)).item():
            raise InputError(
                f"No score in {settings.path} is under 0.5, even for the texts that passed. "
                f"{_CONFIDENCE_REMEDY}."
            )
    return rows
