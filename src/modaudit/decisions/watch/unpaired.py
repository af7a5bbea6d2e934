"""The changes between two audits' figures, where their texts differ."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from modaudit.decisions.changes import MISSING
from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.watch.context import LEAST_MISSING
from modaudit.decisions.watch.figures import DISTINCT, METRICS, shares
from modaudit.decisions.watch.step import Shared
from modaudit.stats.unpaired import Shares, change

WOBBLE = 0.05  # of the log odds, between ordinary weeks; for a rare event, 5% of its rate
_WOBBLES_APART = 4
_MOST_ALIKE = 0.75  # beyond this, too few texts differ for the test to keep its level
_KEYS = ["slice_by", "slice", "metric"]


def unpaired_changes(
    before: pl.DataFrame, after: pl.DataFrame, shared: Shared, wobble: float
) -> list[Row]:
    """Of one moderator's figures on one dataset. `p` is not yet corrected.

    `large` says that ordinary wobble would not explain a change, and `reach` is for `Evidence`.
    """
    both = before.join(after, on=_KEYS, how="full", coalesce=True, suffix="_after")
    both = both.filter(pl.col("telling") | pl.col("telling_after")).sort(
        pl.col("slice_by") != ALL, "slice_by", "slice", pl.col("metric").cast(METRICS)
    )
    fresh = 1 - _correlation(both, shared)
    old, new = (
        Shares(share, down / fresh, up / fresh)
        for share, down, up in (shares(both), shares(both, "_after"))
    )
    figure, p = change(old, new)
    blank = np.isnan(figure.low + figure.high)
    with np.errstate(invalid="ignore"):  # 0 on both sides
        large = abs(logit(new.share) - logit(old.share)) >= _WOBBLES_APART * wobble
    large &= (both["metric"] != MISSING).to_numpy() | (abs(figure.estimate) >= LEAST_MISSING)

    absent = "Not in the {} audit."
    note = pl.coalesce(
        pl.when(pl.col(f"n{side}").count().over("slice_by", "slice") == 0).then(
            pl.lit(absent.format(name))
        )
        for side, name in (("", "earlier"), ("_after", "later"))
    )
    note = pl.coalesce(note, "note", "note_after", pl.lit("Only one audit has this figure."))
    lines = both.select(
        *_KEYS,
        before="estimate",
        after="estimate_after",
        **{key: pl.Series(part) for key, part in figure.only(~blank)._asdict().items()},
        n=pl.sum_horizontal("n", "n_after"),
        missing=pl.sum_horizontal("missing", "missing_after"),
        n_before=pl.col("n").fill_null(0),
        n_after=pl.col("n_after").fill_null(0),
        note=pl.when(pl.Series(blank)).then(note),
        p=pl.Series(np.where(blank, np.nan, p)),
        large=pl.Series(large),
    )
    bounds = zip(*reach(new, old, wobble), strict=True)
    return [
        line | {"reach": own}
        for line, own in zip(lines.fill_nan(None).to_dicts(), bounds, strict=True)
    ]


def reach(after: Shares, before: Shares, wobble: float) -> tuple[np.ndarray, np.ndarray]:
    """How low and high the later figure could be by chance on both sides, and by wobble."""
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = sum(1 / (side.share * (1 - side.share) * side.up) for side in (after, before))
        margin = 3 * np.sqrt(chance + 2 * wobble**2)
        return expit(logit(after.share) - margin), expit(logit(after.share) + margin)


def _correlation(both: pl.DataFrame, shared: Shared) -> np.ndarray:
    """Texts with the same answer on both sides add no chance to the difference.

    Unequal weights and clusters may put the variance elsewhere, so the gain shrinks with them.
    """
    if not shared.paired:
        return np.zeros(both.height)
    keys = both.select("slice_by", "slice").iter_rows()
    alike = pl.Series([shared.alike.get(key, 0) for key in keys], dtype=pl.Float64)
    even = pl.min_horizontal(pl.col("up") / pl.col("n"), pl.col("up_after") / pl.col("n_after"), 1)
    metric = pl.col("metric")
    of_rate = even.filter(metric == "flag_rate").first().over("slice_by", "slice")
    even = (
        pl.when(metric.is_in(["flag_rate", DISTINCT]))
        .then(even)
        .when(metric == "score")
        .then(of_rate)
    )
    correlation = (even * alike / pl.max_horizontal("n", "n_after")).fill_nan(0).fill_null(0)
    return both.select(correlation.clip(0, _MOST_ALIKE)).to_series().to_numpy()
