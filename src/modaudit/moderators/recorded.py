"""Scores or verdicts that someone already has, in a table."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from modaudit.errors import InputError, listing
from modaudit.moderators.base import LookedUp, ModeratorSettings, Traits
from modaudit.moderators.categories import chosen, column_name, summands
from modaudit.settings import RelativePath
from modaudit.status import Status
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.read import read_table
from modaudit.tabular.texts import decode_bytes_literals, tidy, unescape_html
from modaudit.tabular.values import LabelValues, parse_labels, parse_numbers, refuse_cells

_VERDICT_REMEDY = 'Map them in the moderator\'s settings: flagged = ["..."], passed = ["..."].'
_CONFIDENCE_REMEDY = (
    'If the score is the confidence in a predicted label, name the two as verdict = "..." and '
    'confidence = "...", in place of "scores". If it is the chance of harm, name it in "categories"'
)


class RecordedSettings(ModeratorSettings, FileFormat):
    path: RelativePath
    id: str | None = None
    text: str | None = None
    scores: list[str] = Field(default_factory=list)
    verdict: str | None = None
    confidence: str | None = None  # in the verdict, whichever way that went
    score_range: tuple[float, float] = (0.0, 1.0)
    flagged: LabelValues = Field(default_factory=list)
    passed: LabelValues = Field(default_factory=list)

    @field_validator("scores", mode="before")
    @classmethod
    def _takes_one_name(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.id or self.text):
            raise ValueError('name the column to join on: id = "..." or text = "..."')
        if not (self.scores or self.verdict):
            raise ValueError('name the answers: scores = ["..."], verdict = "...", or both')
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


class Recorded(LookedUp[RecordedSettings]):
    settings_type = RecordedSettings
    summary = "Scores or verdicts that you already have, in a table"
    needs = "path; id or text (the column to join on); scores and/or verdict"

    @cached_property
    def traits(self) -> Traits:
        categories = ("harmful",) if self.settings.confidence else self._score_columns
        return Traits(title="Recorded answers", categories=categories, exclusive=None)

    def look_up(self, items: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        found = self._matches(items)
        # A maximum over the categories that are left would take a blank for a score of 0.
        answered = pl.all_horizontal(pl.col(self._deciding_columns).is_not_null())
        status = (
            pl.when(answered)
            .then(pl.lit(Status.OK.value))
            .otherwise(pl.lit(Status.NOT_RECORDED.value))
        )
        scores = [
            found[f"score {at}"].alias(column_name(name))
            for at, name in enumerate(self.traits.categories)
        ]
        return found.select(status.alias("status"), "verdict"), pl.DataFrame(scores)

    def check_fit(self, datasets: Mapping[str, pl.DataFrame]) -> None:
        """Refuse a join that finds nothing, or that would give one id's answer to two texts."""
        settings = self.settings
        matched = pl.concat(
            rows.select("item_id", "text", dataset=pl.lit(name)).filter(
                self._matches(rows)[ROW].is_not_null()
            )
            for name, rows in datasets.items()
        )
        if matched.is_empty():
            hint = "Do both files hold the same texts?"
            if settings.id:
                theirs = pl.concat(rows["item_id"].head(2) for rows in datasets.values())
                hint = (
                    f"Its ids are like {listing(self._answers['id'].head(2))}, and theirs like "
                    f'{listing(theirs)}. Give the dataset its "id" column, or join on "text" alone.'
                ) + (" The texts must be equal too." if settings.text else "")
            raise self._error(f"No row of {settings.path} matches {listing(datasets)}. {hint}")
        names = matched["dataset"].unique(maintain_order=True)
        shared = matched.filter(pl.col("item_id").is_duplicated())
        clash = shared.n_unique(["item_id", "text"]) > shared.n_unique("item_id")
        # Ids that merely do not overlap, as in two samples, are no proof of a common source.
        unproven = len(names) > 1 and shared.is_empty() and settings.datasets is None
        if not settings.text and (clash or unproven):
            raise self._error(
                f"The ids in {settings.path} occur in {listing(names)}, where they stand for "
                'different texts. Say which one was scored, with datasets = ["..."], or name the '
                'column "text" as well.'
            )

    @property
    def _keys(self) -> list[str]:
        return [key for key in ("id", "text") if getattr(self.settings, key)]

    @property
    def _score_columns(self) -> tuple[str, ...]:
        settings = self.settings
        return (settings.confidence,) if settings.confidence else (*dict.fromkeys(settings.scores),)

    @property
    def _answer_columns(self) -> list[str]:
        return ["verdict", *(f"score {at}" for at in range(len(self.traits.categories)))]

    @property
    def _deciding_columns(self) -> list[str]:
        settings, names = self.settings, [*map(column_name, self.traits.categories)]
        if not names or (settings.threshold == "vendor" and settings.verdict):
            return ["verdict"]
        wanted = chosen(settings, self.traits, names)
        needed = {*wanted, *(part for name in wanted for part in summands(name, names))}
        columns = [f"score {at}" for at, name in enumerate(names) if name in needed]
        return columns or self._answer_columns

    def _matches(self, items: pl.DataFrame) -> pl.DataFrame:
        """The recorded row for each item, or nulls."""
        wanted = pl.DataFrame(
            {
                "id": items.get_column(
                    "item_id", default=pl.Series([None] * items.height, dtype=pl.String)
                ),
                "text": _comparable(items["text"]) if self.settings.text else None,
            }
        ).select(self._keys)
        found = wanted.join(self._answers, self._keys, "left", maintain_order="left")
        if found["clash"].any():
            row, other = found.filter("clash").select(ROW, "other").row(0)
            fix = "Keep one of them." if self.settings.id else 'Join on "id", or keep one of them.'
            raise self._error(
                f"{self.settings.path}, rows {row:,} and {other:,} have the same "
                f"{' and '.join(self._keys)} but different answers. {fix}"
            )
        return found

    @cached_property
    def _answers(self) -> pl.DataFrame:
        """A row a key. An answer with blanks gives way to a whole one; two answers clash."""
        try:
            rows = self._read().drop_nulls(self._keys)
        except InputError as error:
            raise self._error(str(error)) from None
        if self.settings.text:
            rows = pl.concat([rows, _with_cleaned_texts(rows, self._keys)])
        blank = pl.all_horizontal(pl.col(self._answer_columns).is_null())
        whole = pl.all_horizontal(pl.col(self._deciding_columns).is_not_null())
        rows = rows.remove(~whole & whole.any().over(self._keys))
        rows = rows.unique([*self._keys, *self._answer_columns], keep="first", maintain_order=True)
        return (
            rows.remove(blank & (pl.len().over(self._keys) > 1))
            .with_columns(
                clash=pl.len().over(self._keys) > 1, other=pl.col(ROW).last().over(self._keys)
            )
            .unique(self._keys, keep="first", maintain_order=True)
        )

    def _read(self) -> pl.DataFrame:
        settings, path = self.settings, self.settings.path
        # Polars takes "*" and "^...$" for patterns. With a space they still find their column.
        headers = [
            name if column_name(name) == name else f"{name} " for name in self._score_columns
        ]
        named = [settings.id, settings.text, settings.verdict, *headers]
        table = read_table(path, [name for name in named if name], form=settings)
        columns = {
            ROW: table[ROW],
            "verdict": pl.repeat(None, table.height, dtype=pl.Boolean, eager=True),
        }
        if settings.id:
            columns["id"] = table[settings.id]
        if settings.text:
            columns["text"] = _comparable(table[settings.text])
        if settings.verdict:
            columns["verdict"] = self._verdicts(table, settings.verdict)
        low, high = settings.score_range
        problem = (
            f"is outside {low:g} to {high:g}. If the scores have another scale, state it: "
            "score_range = [0, 100]."
        )
        for at, name in enumerate(headers):
            scores = parse_numbers(table, name, path)
            refuse_cells(table, name, ~scores.is_between(low, high), path, problem)
            # NumPy divides exactly, so that 70 of 100 is not just above a threshold of 0.7.
            scaled = (scores.to_numpy() - low) / (high - low)
            columns[f"score {at}"] = pl.Series(scaled, nan_to_null=True)
        rows, verdict, score = pl.DataFrame(columns), pl.col("verdict"), pl.col("score 0")
        if settings.confidence:
            harm = pl.when(verdict).then(score).when(~verdict).then(1 - score)
            return rows.with_columns(harm.alias("score 0"))
        if len(self._score_columns) == 1 and not settings.named_categories:
            # A chance of harm would be lower for what passed; a confidence is high either way.
            overlap = score.filter(~verdict).max() >= score.filter(verdict).min()
            if rows.select(overlap & (score.min() >= 0.5)).item():
                raise InputError(
                    f"No score in {path} is under 0.5, even for the texts that passed. "
                    f"{_CONFIDENCE_REMEDY}."
                )
        return rows

    def _verdicts(self, table: pl.DataFrame, column: str) -> pl.Series:
        settings = self.settings
        mapped = dict.fromkeys(settings.flagged, 1) | dict.fromkeys(settings.passed, 0)
        verdicts = parse_labels(
            table, column, settings.path, mapped=mapped, cut=None, remedy=_VERDICT_REMEDY
        )
        return verdicts.cast(pl.Boolean)

    def _error(self, message: str) -> InputError:
        return InputError(f"[moderators.{self.name}]: {message}")


def _comparable(texts: pl.Series) -> pl.Series:
    """Programs differ in how they save accents and line breaks."""
    return tidy(texts).str.normalize("NFC")


def _with_cleaned_texts(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The same answers under each text as ToxiGen or SBIC is loaded, unless that text has one."""
    cleaned = pl.concat(
        rows.with_columns(text=texts).filter(texts != rows["text"])
        for texts in (decode_bytes_literals(rows["text"]), unescape_html(rows["text"]))
    )
    cleaned = cleaned.with_columns(text=_comparable(cleaned["text"]))
    return cleaned.join(rows, keys, "anti", maintain_order="left")
