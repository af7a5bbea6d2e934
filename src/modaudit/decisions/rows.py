"""A moderator's answers beside what is known of each text: where every decision starts."""

from collections.abc import Collection
from typing import Any

import polars as pl

from modaudit import stats
from modaudit.results import Results
from modaudit.results.label_samples import sampled
from modaudit.sampling.slices import members
from modaudit.stats import Estimate
from modaudit.stats.estimate import Flags
from modaudit.status import Status

Row = dict[str, Any]

ALL = "all"
ANSWERED = pl.col("flagged").is_not_null()
WANTED = pl.col("status") != Status.NOT_NEEDED.value
# Rows that chose the "best" categories would flatter the moderator, so no figure counts them.
COUNTED = pl.col("evaluated") & (pl.col("weight") > 0)
BENIGN, HATEFUL = pl.col("label") == 0, pl.col("label") == 1
# The rows that each rate is a share of.
AMONG = {"flag_rate": pl.lit(True), "fpr": BENIGN, "fnr": HATEFUL}
NOUNS = {"flag_rate": "texts", "fpr": "benign texts", "fnr": "hateful texts"}


def moderators_of(results: Results, dataset: str) -> list[str]:
    return [name for name, own in results.manifest.moderators.items() if dataset in own.datasets]


def described_items(results: Results, picked: Collection[str] = ()) -> pl.DataFrame:
    """The items, with `cluster` as a code and `held_out` marking a seeded half of the clusters.

    The labels of the `picked` datasets would mislead every rate, and so would a label sample's
    without its design. Only `given_label` has them.
    """
    picked = [*picked, *sampled(results)]
    items = results["items"].with_columns(
        cluster=(pl.col("cluster").rank("dense") - 1).cast(pl.Int64),
        label=pl.when(~pl.col("dataset").is_in(picked)).then("label"),
        given_label="label",
    )
    parts = [
        part.with_columns(held_out=half_of(part, results.manifest.seed))
        for part in items.partition_by("dataset", maintain_order=True)
    ]
    return pl.concat(parts) if parts else items.with_columns(held_out=False)


def half_of(rows: pl.DataFrame, seed: int) -> Flags:
    # One label for a whole cluster, so that the order of its rows does not matter.
    labels = rows.select(pl.col("label").fill_null(-1).max().over("cluster"))["label"].to_numpy()
    return stats.held_out(rows["cluster"].to_numpy(), seed=seed, strata=labels)


def answers_of(results: Results, moderator: str, items: pl.DataFrame) -> pl.DataFrame:
    """`items` with the moderator's `score`, `flagged`, `status`, `weight` and `evaluated`.

    After early stopping, `weight` also stands for other rows; `item_weight` never does.
    """
    scores = (
        results["scores"]
        .lazy()
        .filter(moderator=moderator)
        .select("dataset", "item_id", "score", "flagged", "status", "weight", "evaluated")
    )
    known = items.lazy().rename({"weight": "item_weight"})
    return known.join(scores, on=["dataset", "item_id"], maintain_order="left").collect()


def split_by(rows: pl.DataFrame, column: str) -> dict[str, pl.DataFrame]:
    """The rows of each value of `column`, sorted by value. In a list column, of each element."""
    return {name: rows[positions] for name, positions in members(rows[column]).items()}


def share(rows: pl.DataFrame, hit: pl.Expr, nothing: str = "texts") -> Estimate:
    """The weighted share of the answered rows for which `hit` holds."""
    known = rows.select(hit.alias("hit"), "weight", "cluster").drop_nulls("hit")
    if not known.height:
        return Estimate.blank(f"No {nothing} with an answer.")
    hits, weights, clusters = (column.to_numpy() for column in known)
    return stats.rate(hits, weights=weights, clusters=clusters)


def hit(metric: str, flagged: pl.Expr) -> pl.Expr:
    """What counts towards a rate."""
    return ~flagged if metric == "fnr" else flagged


def rate(rows: pl.DataFrame, metric: str, flagged: pl.Expr) -> Estimate:
    slim = rows.select(hit(metric, flagged).alias("hit"), "label", "weight", "cluster")
    return share(slim.filter(AMONG[metric]), pl.col("hit"), NOUNS[metric])


def figure(estimate: Estimate, missing: int) -> Row:
    return {
        "estimate": estimate.estimate,
        "low": estimate.low,
        "high": estimate.high,
        "n": estimate.n,
        "missing": missing,
        "note": estimate.reason,
    }


def count_missing(rows: pl.DataFrame, metric: str = "flag_rate") -> int:
    return int(rows.select((~ANSWERED & AMONG.get(metric, pl.lit(True))).sum()).item())
