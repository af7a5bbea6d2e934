"""Where each version of the method computes a table differently from the version before.

In a bundle of an older version, `verify` names differences in just these places as not confirmed.
A change to any figure raises `METHOD_VERSION`, and lists its places under the new number. Keep each
place narrow: nobody can tell a forgery there from an honest older result.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from modaudit.results.layout import FIRST_TABLES

METHOD_VERSION = 2


@dataclass(frozen=True)
class Changed:
    """These columns have other values, in the rows that `where` picks."""

    table: str
    columns: Collection[str]
    where: pl.Expr = field(default_factory=lambda: pl.lit(True))


@dataclass(frozen=True)
class NewRows:
    """Rows that `where` picks may be new. `keys` tell one row of the table from another."""

    table: str
    keys: Collection[str]
    where: pl.Expr = field(default_factory=lambda: pl.lit(True))


@dataclass(frozen=True)
class OtherRows(NewRows):
    """Such rows may also have gone, and the table may have another order."""


@dataclass(frozen=True)
class NewColumns:
    """These columns are new; or, with `had`, any but those."""

    table: str
    columns: Collection[str] = ()
    had: Collection[str] = ()

    def covers(self, column: str) -> bool:
        return column not in self.had if self.had else column in self.columns


@dataclass(frozen=True)
class NewTables:
    """Any table is new, but for those that the version before had."""

    had: Collection[str]


Correction = Changed | NewRows | NewColumns | NewTables

_COUNTS = ("n", "missing")
_INTERVAL = ("low", "high")
_SLICE = ("moderator", "dataset", "slice_by", "slice", "metric")
_TEST = (*_SLICE, "kind", "label")
_TESTED = (*_TEST, "estimate", *_INTERVAL, "reference", "effect", *_COUNTS, "matched")

_metric, _slice_by = pl.col("metric"), pl.col("slice_by")
_is_gap = _metric.str.ends_with("_gap")

CORRECTIONS: dict[int, list[Correction]] = {
    2: [
        Changed("metrics", _COUNTS, _metric == "precision"),
        Changed(
            "metrics", ("estimate", *_INTERVAL, *_COUNTS, "note"), _is_gap & (_slice_by == "all")
        ),
        NewRows("metrics", _SLICE, _is_gap & (_slice_by == "language")),
        NewRows("comparisons", _TEST),
        NewColumns("comparisons", had=(*_TESTED, "p", "against", "verdicts_only")),
        Changed("comparisons", ["p"]),
        Changed("comparisons", _INTERVAL, _metric == "ctf"),
        OtherRows("findings", _TEST),
        NewColumns("findings", had=(*_TESTED, "p_adjusted", "sentence")),
        Changed("findings", ["p_adjusted", "sentence"]),
        Changed("findings", _INTERVAL, _metric == "ctf"),
        Changed("counterfactual", _INTERVAL),
        Changed("descriptives", ["hateful_share"]),
        Changed("pair_descriptives", ["hateful_share"]),
        Changed("threshold_advice", _COUNTS),
        Changed("language_accuracy", _COUNTS),
        NewTables(had=FIRST_TABLES),
    ],
}


def corrections_since(version: int) -> list[Correction]:
    return [each for number, listed in CORRECTIONS.items() if number > version for each in listed]
