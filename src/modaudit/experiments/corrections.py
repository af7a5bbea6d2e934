"""Where each version of the method computes a table differently from the version before.

In a bundle of an older version, `verify` names differences in just these places as not confirmed.
A change to any figure raises `METHOD_VERSION`, and lists its places under the new number. Keep each
place narrow: nobody can tell a forgery there from an honest older result.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import polars as pl

from modaudit.datasets.corpus import groups_by_size
from modaudit.identity import Lexicon
from modaudit.identity.matching import aliases
from modaudit.results import Results
from modaudit.results.layout import FIRST_TABLES
from modaudit.results.schema import REGISTRY
from modaudit.status import Status
from modaudit.words import HAS_UNSPACED

METHOD_VERSION = 6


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
    table: str
    columns: Collection[str]


@dataclass(frozen=True)
class NewTables:
    """Any table is new, but for those that the version before had."""

    had: Collection[str]


@dataclass(frozen=True)
class OtherDatasets:
    """These tables have other rows altogether, for the datasets that the bundle's inputs show."""

    tables: Collection[str]
    datasets: Callable[[Results], Collection[str]]


Correction = Changed | NewRows | NewColumns | NewTables | OtherDatasets


def _with_other_halves(results: Results) -> set[str]:
    """Where some row is not counted, or a cluster has two labels."""
    mixed = results["items"].filter(pl.col("label").n_unique().over("dataset", "cluster") > 1)
    uncounted = results["scores"].filter(pl.col("flagged").is_null() | ~pl.col("evaluated"))
    return {*mixed["dataset"].unique(), *uncounted["dataset"].unique()}


def _stopped(results: Results) -> set[str]:
    return {*results["scores"].filter(status=Status.NOT_ASKED.value)["dataset"].unique()}


def _with_own_group_names(results: Results) -> set[str]:
    lexicon, items = Lexicon.load(), results["items"]
    return {
        name
        for name, record in results.manifest.datasets.items()
        if record.kind == "table"
        and aliases(lexicon, groups_by_size(items.filter(dataset=name))).keys() - {*lexicon.groups}
    }


def _in_several_languages(results: Results) -> set[str]:
    return {*results["items"].filter(pl.col("language").n_unique().over("dataset") > 1)["dataset"]}


def _with_unspaced_script(results: Results) -> set[str]:
    return {*results["items"].filter(pl.col("text").str.contains(HAS_UNSPACED.pattern))["dataset"]}


def _corrected_with_those(results: Results) -> set[str]:
    """Holm's correction spans a moderator's datasets, so new tests in one change all."""
    several = _in_several_languages(results)
    audited = ({*record.datasets} for record in results.manifest.moderators.values())
    return {name for names in audited if names & several for name in names}


def _with_unanswered_term(results: Results) -> set[str]:
    """All datasets of such a moderator, since they share its correction."""
    if "counterfactual" not in results.tables:
        return set()
    names = results["counterfactual"].filter(pl.col("token").is_not_null(), n=0)["moderator"]
    return {name for each in names.unique() for name in results.manifest.moderators[each].datasets}


def _with_refusals(results: Results) -> set[str]:
    """All datasets of such a moderator, since they share its correction."""
    if "scores" not in results.tables:
        return set()
    refuses = (pl.col("status") == Status.REFUSED.value).any().over("moderator")
    return {*results["scores"].filter(refuses)["dataset"].unique()}


def _with_two_scores(results: Results) -> set[str]:
    if "scores" not in results.tables:
        return set()
    scored = results["scores"].drop_nulls("score")
    two = pl.col("score").is_in([0.0, 1.0]).all().over("moderator", "dataset")
    return {*scored.filter(two)["dataset"].unique()}


_ADVICE = ("threshold_advice", "threshold_curve", "review_band")
_TOLD = ("findings", "patterns", "summary", "summary_figures")
_INTERVAL = ("low", "high")
_SLICE = ("moderator", "dataset", "slice_by", "slice", "metric")
_TEST = (*_SLICE, "kind", "label")
_ANSWER = {
    "summary",
    "summary_figures",
    "patterns",
    "any_group",
    "head_to_head",
    "rank_tests",
    "ranking",
}

_metric, _slice_by = pl.col("metric"), pl.col("slice_by")
_is_gap = _metric.str.ends_with("_gap")
_is_prevalence = _metric.str.starts_with("prevalence")
_pools_languages = _is_gap & (_slice_by == "all")
_within_languages = (
    _is_gap
    & _slice_by.is_in(["group", "intersection"])
    & (_slice_by == "language").any().over("dataset")
)

CORRECTIONS: dict[int, list[Correction]] = {
    2: [
        Changed("metrics", ["n"], _metric == "precision"),
        Changed("metrics", ("estimate", *_INTERVAL, "note"), _is_gap & (_slice_by == "all")),
        NewRows("metrics", _SLICE, _is_gap & (_slice_by == "language")),
        NewColumns("metrics", ["clusters", "missing_share"]),
        OtherRows("comparisons", _TEST, _slice_by.is_in(["language", "intersection"])),
        NewColumns("comparisons", ["size", "net_flips"]),
        Changed("comparisons", [*_INTERVAL, "p"], _metric == "ctf"),
        OtherRows("findings", _TEST),
        NewColumns("findings", ["size"]),
        Changed("findings", ["p_adjusted", "sentence"]),
        Changed("findings", _INTERVAL, _metric == "ctf"),
        Changed("counterfactual", _INTERVAL),
        NewColumns("counterfactual", ["clusters", "net_flips"]),
        OtherDatasets(
            ("counterfactual", "pairs", "pair_descriptives", "comparisons"), _with_own_group_names
        ),
        Changed("descriptives", ["hateful_share", "mean_words"]),
        Changed("pair_descriptives", ["hateful_share", "mean_words"]),
        Changed("threshold_advice", ["n"], _metric == "precision"),
        Changed("language_accuracy", ["n"], _metric == "precision"),
        OtherDatasets(
            ("threshold_advice", "threshold_curve", "review_band", "language_accuracy"),
            _with_other_halves,
        ),
        OtherDatasets(("scores", "metrics", "comparisons", "findings", "calibration"), _stopped),
        NewTables(had=FIRST_TABLES),
    ],
    3: [
        NewRows("metrics", _SLICE, _is_prevalence),
        NewRows("shared_metrics", _SLICE, _is_prevalence),
        Changed("metrics", _INTERVAL, _metric.is_in(["precision", "f1"])),
        Changed("shared_metrics", _INTERVAL, _metric.is_in(["precision", "f1"])),
        Changed("language_accuracy", _INTERVAL, _metric == "precision"),
        Changed("caveats", ["sentence"], pl.col("kind") == "picked_labels"),
    ],
    4: [
        NewTables(had=REGISTRY.keys() - _ANSWER),
        NewRows("metrics", _SLICE, _metric == "average_precision"),
        NewRows("shared_metrics", _SLICE, _metric == "average_precision"),
    ],
    5: [
        NewColumns("answers", ["filtered", "cut_off", "unreadable"]),
        NewColumns("comparisons", ["identity_only"]),
        NewTables(had=REGISTRY.keys() - {"declined"}),
        NewRows("comparisons", _TEST, _metric == "declined"),
        NewRows("caveats", ("moderator", "dataset", "kind"), pl.col("kind") == "declined"),
        OtherDatasets(_TOLD, _with_refusals),
        OtherDatasets(("comparisons", *_TOLD), _with_unanswered_term),
        OtherDatasets((*_ADVICE, "summary", "summary_figures"), _with_two_scores),
        NewRows("metrics", _SLICE, _slice_by == "group_language"),
        NewRows("counts", (*_SLICE, "unit"), _slice_by == "group_language"),
        Changed("metrics", ("estimate", *_INTERVAL, "n", "note", "clusters"), _within_languages),
        Changed("metrics", ["note"], _pools_languages),
        Changed("head_to_head", ["note"], _pools_languages),
        Changed("rank_tests", ["note"], _pools_languages),
        OtherDatasets(("comparisons", "any_group"), _in_several_languages),
        OtherDatasets(("descriptives", "pair_descriptives"), _with_unspaced_script),
        OtherDatasets(
            ("findings", "patterns", "caveats", "summary", "summary_figures"), _corrected_with_those
        ),
    ],
    6: [],  # allocated budgets and weak spots, which earlier versions cannot replay
}


def corrections_since(version: int) -> list[Correction]:
    return [each for number, listed in CORRECTIONS.items() if number > version for each in listed]
