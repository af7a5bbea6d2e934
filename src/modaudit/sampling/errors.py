"""The `[coding]` settings, and the seeded draw of the errors that people will code."""

import math
from collections.abc import Collection, Mapping
from hashlib import sha256
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import Field, field_validator, model_validator

from modaudit.results.tables import CODING_SAMPLE
from modaudit.sampling.order import ANY_PLACE, PLACE, places_or
from modaudit.seeding import seeded_uniform
from modaudit.settings import ExperimentSettings, Share

ERRORS = ("fp", "fn")
STANDS_FOR = "stands_for"  # a column beside the place: one over the row's chance of being asked
_USUAL_MOST = 250  # gives a cause's share to about 6 points


class CodedError(NamedTuple):
    moderator: str
    dataset: str
    error: str
    text_hash: str


class CodingSettings(ExperimentSettings):
    public_keys = ("rounds",)

    share: Share = 0.05
    min_items: Annotated[int, Field(ge=0)] = 25
    max_items: Annotated[int, Field(ge=1)] | None = None
    coders: Annotated[int, Field(ge=1, le=50)] | list[str] = 2
    rounds: Annotated[tuple[Share, ...], Field(min_length=3, max_length=3)] = (0.1, 0.1, 0.1)

    @model_validator(mode="before")
    @classmethod
    def _cap_the_default(cls, given: Any) -> Any:
        """Whoever states a size gets it. So do earlier bundles, which all state theirs."""
        if isinstance(given, Mapping) and not {"share", "min_items"} & {*given}:
            return {"max_items": _USUAL_MOST, **given}
        return given

    @field_validator("coders")
    @classmethod
    def _names_differ(cls, coders: int | list[str]) -> int | list[str]:
        if isinstance(coders, int):
            return coders
        names = [" ".join(name.split()) for name in coders]
        if not names or not all(names) or len({name.casefold() for name in names}) < len(names):
            raise ValueError('give a number, or a different name for each coder: ["ana", "ben"]')
        return names

    @field_validator("rounds")
    @classmethod
    def _rounds_fit(cls, rounds: tuple[float, ...]) -> tuple[float, ...]:
        if round(sum(rounds), 9) > 1:
            raise ValueError("the shares of rounds 1 to 3 add up to more than 1")
        return rounds

    @property
    def coder_count(self) -> int:
        return self.coders if isinstance(self.coders, int) else len(self.coders)

    def shown(self, *, with_texts: bool) -> dict[str, Any]:
        return super().shown(with_texts=with_texts) | {"coders": self.coder_count}


def draw(
    errors: pl.DataFrame,
    settings: CodingSettings,
    *,
    moderator: str,
    dataset: str,
    seed: int,
    coded: Collection[CodedError] = (),
) -> pl.DataFrame:
    """Rows of `coding_sample` from one moderator's errors (item_id, text, error) on one dataset.

    A repeated text is one item. A text's draw depends on no other row, so a sample changes no
    more than the errors do. An error that was `coded` stays in it, as `kept` if it is not drawn.
    """
    distinct = errors.select(
        pl.col("item_id", "text", "error").cast(pl.String),
        ANY_PLACE,
        pl.selectors.by_name(STANDS_FOR, require_all=False),
    ).unique(["text", "error"], keep="first", maintain_order=True)
    draws = seeded_uniform(distinct["text"], seed, f"coding\0{moderator}\0{dataset}")
    ordered = distinct[places_or(draws, distinct).argsort(kind="stable")]
    ordered = ordered.with_columns(population=pl.len().over("error"))
    parts = []
    for error in ERRORS:
        stratum = ordered.filter(error=error)
        size = _size(stratum.height, settings)
        if STANDS_FOR in stratum:
            stratum = _weighted(stratum, size)
        earlier = [each.text_hash for each in coded if each[:3] == (moderator, dataset, error)]
        rows = stratum if earlier else stratum.head(size)
        hashes = [sha256(text.encode()).hexdigest() for text in rows["text"]]
        rows = rows.drop("text", ANY_PLACE).with_columns(
            pl.col("population").cast(pl.Int64),
            text_hash=pl.Series(hashes, dtype=pl.String),
            kept=pl.when(pl.int_range(pl.len()) >= size).then(True),
        )
        parts.append(rows.filter(pl.col("kept").is_null() | pl.col("text_hash").is_in(earlier)))
    return CODING_SAMPLE.checked(pl.concat(parts), moderator=moderator, dataset=dataset)


def _weighted(stratum: pl.DataFrame, size: int) -> pl.DataFrame:
    """An error is drawn if its place is below both its own chance and the first place left out.

    So the draw is even only where it ends before the smallest chance.
    """
    cut = stratum[PLACE][size] if size < stratum.height else 1.0
    return stratum.with_columns(
        population=pl.col(STANDS_FOR).sum().round(),
        weight=pl.col(STANDS_FOR).clip(lower_bound=1 / cut if cut else 1.0),
    ).drop(STANDS_FOR)


def sample_size(errors: int, settings: CodingSettings) -> int:
    """The most that `draw` takes from so many errors, however they divide into the two types."""
    if settings.share == 0:
        return 0
    most = _wanted(errors, settings) + max(settings.min_items, 1)
    return min(errors, most, len(ERRORS) * (settings.max_items or errors))


def _size(errors: int, settings: CodingSettings) -> int:
    if settings.share == 0:
        return 0
    return min(errors, _wanted(errors, settings), settings.max_items or errors)


def _wanted(errors: int, settings: CodingSettings) -> int:
    return max(settings.min_items, math.ceil(round(settings.share * errors, 9)))
