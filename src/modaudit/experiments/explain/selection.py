"""Which errors get explained."""

from collections.abc import Collection
from itertools import accumulate

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.local import explainers_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.results.contexts import ANY_CONTEXT, told_apart
from modaudit.sampling.order import ANY_PLACE, even_order, places_or
from modaudit.seeding import seeded_uniform


def errors_of(scored: Scored) -> pl.DataFrame:
    """The wrongly decided rows, with `error`: `fp` or `fn`."""
    rows = scored.rows.with_columns(known_as=told_apart(scored.rows))
    return rows.filter(pl.col("flagged") != (pl.col("label") == 1)).select(
        "item_id",
        "text",
        "language",
        ANY_CONTEXT,
        "known_as",
        "groups",
        "cluster",
        ANY_PLACE,
        error=pl.when("flagged").then(pl.lit("fp")).otherwise(pl.lit("fn")),
    )


def draw(errors: pl.DataFrame, most: int, seed: int, required: Collection[str]) -> pl.DataFrame:
    """The required errors, then others up to `most` in all, evenly over error types and groups."""
    draws = seeded_uniform(errors["item_id"], seed, "explain")
    # A row with several groups stands for one of them; rows with none form a group of their own.
    pick = (pl.Series(draws) * 2**20).cast(pl.Int64) % errors["groups"].list.len().clip(1)
    groups = errors["groups"].list.get(pick, null_on_oob=True)
    turn = pl.DataFrame({"error": errors["error"], "group": groups})
    ordered = errors[even_order(turn, places_or(draws, errors))]
    is_required = pl.col("item_id").is_in(pl.Series(list(required), dtype=pl.String).implode())
    # Each error type in turn, however many groups it has. Required errors take the first turns.
    ordered = ordered.sort(~is_required, maintain_order=True)
    ordered = ordered.sort(pl.int_range(pl.len()).over("error"), maintain_order=True)
    first = ordered.filter(is_required)
    return pl.concat([first, ordered.filter(~is_required).head(max(most - first.height, 0))])


def cost_of(items: pl.DataFrame, settings: ExplainSettings) -> list[int]:
    """The most that explaining each can send. The whole text has been paid for by then."""
    return [one.method.budget - 1 for one in explainers_of(items, settings, 0)]


def affordable(items: pl.DataFrame, settings: ExplainSettings, queries: int | None) -> pl.DataFrame:
    """The first items that so many queries are sure to cover.

    What the store holds plays no part, so that a resumed run explains the same ones.
    """
    if queries is None:
        return items
    return items.head(sum(total <= queries for total in accumulate(cost_of(items, settings))))
