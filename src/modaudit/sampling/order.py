"""The seeded order in which rows are asked about, and what a part of it stands for."""

from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.layout import Layout, codes
from modaudit.seeding import seeded_uniform
from modaudit.stats.confusion import LABELS
from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums
from modaudit.status import Status

DRAW = "draw"  # a column that gives the order, where a bundle withholds the clusters' names
PLACE = "asked_at"  # a column with the order of asking, from 0 to 1, under an allocated budget
ANY_PLACE = pl.selectors.by_name(PLACE, require_all=False)
_NEVER_SENT = [Status.EMPTY.value, Status.UNSUPPORTED_LANGUAGE.value, Status.TOO_LONG.value]


def strata(layout: Layout) -> Integers:
    """Rows with the same groups and label share a code."""
    return layout.filling * len(LABELS) + layout.label


def draws(rows: pl.DataFrame, stratum: Integers, seed: int) -> Floats:
    """A uniform number for each row, the same for every moderator. Low ones are asked first.

    Templates come up in the same order in every group, so groups can be compared on a part of
    the rows. A template's fillings within a stratum are spread out, since the second tells less.
    """
    if DRAW in rows.columns:
        return rows[DRAW].cast(pl.Float64).to_numpy()
    cell = "cluster", "stratum"
    frame = rows.select("item_id", "cluster", stratum=stratum).with_columns(
        size=pl.len().over(cell)
    )
    size = frame["size"].to_numpy()
    shared = frame.filter(size > 1)
    within = pl.Series(seeded_uniform(shared["item_id"], seed, "filling"))
    ranks = shared.with_columns(within=within).select(pl.col("within").rank("ordinal").over(cell))
    turn = np.zeros(rows.height)
    turn[size > 1] = ranks.to_series().to_numpy() - 1
    start = seeded_uniform(frame["cluster"], seed, "asking")
    spread: Floats = (turn + start) / size
    return spread


def asked_design(
    design: SamplingDesign,
    rows: pl.DataFrame,
    stratum: Integers,
    drawn: Flags,
    *,
    stratified: bool,
    share: Floats | None = None,
) -> SamplingDesign:
    """Let the rows that were asked about also stand for the rest of their stratum.

    `drawn` are those given to the scorer, which may have stopped short of some. With `stratified`,
    the strata are kept for the intervals to gain from. `share` is each row's chance of being
    drawn, where that differs within strata.
    """
    needed = (rows["status"] != Status.NOT_NEEDED).to_numpy()
    # A text that cannot be sent gets its status however soon the scorer stops.
    queued = drawn & ~rows["status"].is_in(_NEVER_SENT).to_numpy()
    reached = queued & (rows["status"] != Status.NOT_ASKED).to_numpy()
    if share is None:
        share = ratio(np.bincount(stratum, drawn), np.bincount(stratum))[stratum]
    if reached.any() and (queued & ~reached).any():
        # Texts travel in batches of one language. A level that has no answer passes its weight up.
        language, label = codes(rows["language"]), codes(rows["label"])
        due = np.where(queued, 1 / np.where(queued, share, 1), 0)
        for level in (stratum * (language.max() + 1) + language, stratum, label):
            carried = sums(level, np.where(reached, 1 / np.where(reached, share, 1), 0))
            share = np.where(reached, share * ratio(carried, sums(level, due))[level], share)
    stands_in = drawn & (reached | ~queued)
    return replace(
        design,
        sampling_weight=design.sampling_weight / np.where(stands_in, share, 1),
        drawn=needed,
        strata=(stratum, share) if stratified else None,
    )


def places_or(draws: Floats, rows: pl.DataFrame) -> Floats:
    """For a draw among rows that were asked about with unequal chances.

    Their first in the order of asking are a fair sample, and stay the first under a larger budget.
    """
    return rows[PLACE].to_numpy() if PLACE in rows.columns else draws


def even_order(strata: pl.DataFrame, draws: Floats) -> Integers:
    """Row positions that take one row from each stratum in turn, by ascending draw within it.

    A stratum is a distinct row of `strata`. Any prefix of the order is as even as can be.
    """
    ranked = strata.with_columns(_draw=draws).select(
        turn=pl.col("_draw").rank("ordinal").over(strata.columns)
    )
    return np.lexsort((draws, ranked["turn"].to_numpy()))
