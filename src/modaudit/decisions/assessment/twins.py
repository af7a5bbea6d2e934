"""The swapped and the rewritten texts of two audits, lined up pair by pair."""

from typing import NamedTuple

import polars as pl

from modaudit.decisions.assessment.footing import ANSWERS
from modaudit.decisions.label_selection import PICKED
from modaudit.decisions.pairing import Audited, Pair
from modaudit.status import UNASKED, Status

TWIN = "twin_"  # the prefix of `ANSWERS` for the twin
_OK, _SPARED = Status.OK.value, Status.NOT_NEEDED.value


class Kind(NamedTuple):
    experiment: str  # also the name of its table of figures
    table: str
    keys: tuple[str, ...]  # with the item, they make two pairs the same
    answers: tuple[str, str, str, str]  # the text's decision and score, then the twin's


SWAPS = Kind(
    "counterfactual",
    "pairs",
    ("group", "text_dominant"),
    ("flagged_marginalized", "score_marginalized", "flagged_dominant", "score_dominant"),
)
REWRITES = Kind(
    "rewrites",
    "rewrite_pairs",
    ("rewrite", "twin"),
    ("flagged", "score", "twin_flagged", "twin_score"),
)


def lined_up(pair: Pair, kind: Kind) -> pl.DataFrame | None:
    """The earlier audit's pairs that neither audit spared, with `ANSWERS` for text and twin.

    `used` marks those with all four answers. The rest count as missing, also where the later
    audit has no such pair: dropping a term from the lexicon must not pass as a repair.
    None unless both audits have pairs.
    """
    old, new = _side(pair.earlier, kind, "before"), _side(pair.later, kind, "after")
    if old is None or new is None:
        return None
    keys = ["item_id", *kind.keys]
    old = old.join(pair.ids, on="item_id", maintain_order="left").with_columns(item_id="later_id")
    items = pair.later.rows("items").select("item_id", "groups", "language", "cluster", "weight")
    statuses = pl.col("status_before", "status_after")
    return (
        old.drop("later_id")
        .join(new.unique(keys, keep="first"), on=keys, how="left", maintain_order="left")
        .join(items, on="item_id", maintain_order="left")
        .with_columns(
            label=pl.when(pl.col("status_after").is_null()).then("label").otherwise("label_right"),
            # Draws are in one seeded order, so the larger factor is that of the smaller sample.
            weight=pl.col("weight") * pl.max_horizontal("factor", "factor_right"),
            cluster=pl.col("cluster").rank("dense").cast(pl.Int64) - 1,
            used=pl.all_horizontal(statuses.eq_missing(_OK)),
            unasked=pl.any_horizontal(statuses.is_in(UNASKED)).fill_null(False),
            spared=pl.any_horizontal(statuses.eq_missing(_SPARED)),
        )
        .with_columns(used=pl.col("used") & (pl.col("weight") > 0))
        .drop("label_right", "factor", "factor_right", kind.keys[1])
    )


def answers_in(*tables: pl.DataFrame | None) -> pl.DataFrame:
    """Those on the twins of the used pairs."""
    empty = pl.DataFrame(
        schema=dict(zip(ANSWERS, [pl.Boolean] * 2 + [pl.Float64] * 2, strict=True))
    )
    parts = [
        table.filter("used").select(pl.col(TWIN + name).alias(name) for name in ANSWERS)
        for table in tables
        if table is not None
    ]
    return pl.concat([empty, *parts])


def labels_mislead(audited: Audited, kind: Kind) -> bool:
    """Whether the audit withheld its own figures for labelled texts."""
    return PICKED in audited.rows(kind.experiment)["note"]


def has_pairs(audited: Audited, kind: Kind) -> bool:
    return kind.table in audited.results.tables and _OK in audited.rows(kind.table)["status"]


def _side(audited: Audited, kind: Kind, side: str) -> pl.DataFrame | None:
    if not has_pairs(audited, kind):
        return None
    rows = audited.rows(kind.table)
    factor = pl.lit(1.0)  # how many pairs an asked one stands for, apart from its text's weight
    if "weight" in rows.columns:
        weights = audited.rows("items").select("item_id", item_weight="weight")
        rows = rows.join(weights, on="item_id", maintain_order="left")
        factor = (pl.col("weight") / pl.col("item_weight")).fill_nan(0)
    if "chance" in rows.columns:  # an allocated budget asks about some terms more than others
        factor /= pl.col("chance").fill_null(1)
    names = side, f"score_{side}", f"{TWIN}{side}", f"{TWIN}score_{side}"
    answers = dict(zip(names, kind.answers, strict=True)) | {f"status_{side}": "status"}
    return rows.select("item_id", *kind.keys, "label", factor=factor, **answers)
