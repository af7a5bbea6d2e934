"""Filling a text's identity slot with any group's words, where a swap has only the dominant's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import polars as pl

CHILDREN = ("girl", "girls")  # no fillings: what is said of adults is not to be said of them
SLOTS = pl.Schema(
    {
        "row": pl.UInt32(),
        "group": pl.String(),  # the first one named; its mentions are the slot
        "kinds": pl.List(pl.String),  # of word, sorted; null if one of them has no counterparts
        "terms": pl.List(pl.String),  # those in the slot
    }
)


class Filling(NamedTuple):
    """One way to name a group, such as "jewish", "jew" and "jews"."""

    group: str
    is_dominant: bool
    terms: dict[str, str]  # for each kind of word that it has, the term that a model sees


class Filler(Protocol):
    """One language's fillings."""

    @property
    def fillings(self) -> Sequence[Filling]: ...

    @property
    def dominant_twins(self) -> Mapping[str, Sequence[str]]:
        """For each term of a marginalized group, the terms that its swap puts in."""

    def terms_in(self, texts: pl.Series) -> pl.DataFrame:
        """Each text's `terms`, in whatever sense and dominant ones too, and the `rest` of it."""

    def slots(self, texts: pl.Series) -> pl.DataFrame:
        """`SLOTS`, for the texts that name a group."""

    def filled(self, texts: pl.Series, wanted: pl.DataFrame) -> pl.Series:
        """A twin for each `row` and `filling`, by position; null where none is sound."""
