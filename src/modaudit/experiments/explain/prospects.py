"""Rare words whose errors may all lie among the rows that were not scored."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from modaudit.experiments.explain.forecast import DIGITS, Forecaster

_DOUBT = 0.35  # how gradually a row's chance of being an error rises, in standard deviations
_CAUTION = 0.2  # the power of its chance to recur, by which a word's push is discounted


def prospects(
    found: pl.DataFrame, unscored: pl.DataFrame, rate: float, forecaster: Forecaster
) -> list[str]:
    """The words that are in at most one known error, those first that may well top the list.

    The frames hold the tokens of the known errors and of the unscored rows, as `Forecaster` takes
    them but for the latter's `score`. `rate` is the share of rows that are errors.
    """
    known, sums = found["score"].to_numpy(), forecaster.summed_effects(unscored)
    offset = np.mean(logit(known.clip(0.01, 0.99)) - forecaster.summed_effects(found))
    towards = forecaster.sign * sums
    by_row = towards[unscored["row"].is_first_distinct().to_numpy()]
    chance = expit((towards - np.quantile(by_row, 1 - rate)) / (_DOUBT * by_row.std() + 1e-6))
    # The score that a row would have if it were an error.
    unscored = unscored.with_columns(score=expit(sums + offset).clip(known.min(), known.max()))
    known_rows = found.group_by("word").agg(known=pl.col("row").n_unique())
    odds = pl.col("chance") / (1 - pl.col("chance"))
    words = (
        unscored.with_columns(push=forecaster.pushes(unscored), chance=chance.clip(1e-6, 0.95))
        .unique(["row", "word"], keep="first", maintain_order=True)
        .group_by("word")
        .agg(
            push=pl.col("push").dot("chance") / pl.col("chance").sum(),
            none=(1 - pl.col("chance")).product(),
            odds=odds.sum(),
        )
        .join(known_rows, on="word", how="left")
        .filter(pl.col("known").fill_null(0) < 2)
    )
    recurs = 1 - pl.col("none") * (1 + pl.col("odds") * pl.col("known").is_null())
    promise = (pl.col("push") * recurs.round(DIGITS).pow(_CAUTION)).round(DIGITS)
    return words.filter(promise > 0).sort(-promise, "word")["word"].to_list()
