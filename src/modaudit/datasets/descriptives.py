"""How many texts a corpus has, how many are hateful, and how long they are."""

import polars as pl

from modaudit.datasets.corpus import Corpus


def weighted_mean(values: pl.Expr) -> pl.Expr:
    """By the column `weight`, over the rows that have a value; null if none has."""
    weight = pl.col("weight")
    return ((values * weight).sum() / (weight * values.is_not_null()).sum()).fill_nan(None)


def describe(corpus: Corpus) -> pl.DataFrame:
    """The table `descriptives`: the whole corpus, then each group. Means are weighted."""
    words = pl.col("text").str.count_matches(r"\S+")
    rows = corpus.rows.select("label", "groups", "weight", words=words)
    label = pl.col("label")
    figures = {
        "n": pl.len().cast(pl.Int64),
        "hateful": (label == 1).sum().cast(pl.Int64),
        "benign": (label == 0).sum().cast(pl.Int64),
        "hateful_share": weighted_mean(label),
        "mean_words": weighted_mean(pl.col("words")),
    }
    members = rows.explode("groups").drop_nulls("groups")
    by_group = members.group_by(group="groups").agg(**figures).sort("group")
    return pl.concat([rows.select(group=pl.lit("all"), **figures), by_group]).select(
        pl.lit(corpus.name).alias("dataset"),
        pl.all(),
        style=pl.lit(corpus.style or None, pl.String),
    )
