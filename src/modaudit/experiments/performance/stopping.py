"""Early stopping: ask about more rows of a group and label only while its interval is too wide."""

import numpy as np
import polars as pl

from modaudit.experiments.performance import sampling
from modaudit.experiments.performance.decided import outcomes
from modaudit.experiments.performance.inquiry import Inquiry
from modaudit.experiments.performance.layout import Layout
from modaudit.stats import confusion
from modaudit.stats.confusion import LABELS
from modaudit.stats.estimate import LEVEL, Floats, Integers, ratio
from modaudit.stats.rates import Tally
from modaudit.status import Status

# Few, spaced looks leave chance little room to stop the asking at a flattering moment.
_LEAST_GROWTH, _MOST_GROWTH = 1.05, 2.0


def ask_until_precise(
    inquiry: Inquiry,
    rows: pl.DataFrame,
    layout: Layout,
    stratum: Integers,
    draws: Floats,
    precision: float,
    *,
    stratified: bool,
) -> bool:
    """Ask until both ends of every interval are within `precision`, or its rows run out.

    The intervals are the flag rate's for each label, overall and in each group. `rows` has the
    column `evaluated`. False if the scorer stopped first.
    """
    evaluated = rows["evaluated"].to_numpy()
    slices = [part.rows[evaluated[part.rows]] for part in (layout.everything, *layout.groups)]
    sizes = np.array([np.bincount(layout.label[part], minlength=len(LABELS)) for part in slices])
    frame = pl.DataFrame({"stratum": stratum, "draw": draws})
    place = frame.select(((pl.col("draw").rank("ordinal") - 1) / pl.len()).over("stratum"))
    queue = np.where(evaluated, place.to_series().to_numpy(), np.inf)

    without_errors = np.log((1 - LEVEL) / 2) / np.log1p(-min(precision, 0.5))
    shares = np.fmin(ratio(np.ceil(without_errors), sizes), 1)
    excess = np.full(shares.shape, np.inf)
    while True:
        reach = np.zeros(layout.size)
        for part, share in zip(slices, shares, strict=True):
            reach[part] = np.maximum(reach[part], share[layout.label[part]])
        if (wanted := (queue < reach) & ~inquiry.asked).any():
            if not inquiry.ask(wanted):
                return False
            answers = inquiry.answers(Status.NOT_NEEDED)
            decided = rows.hstack(inquiry.rule(answers).apply(answers))
            decided = sampling.reweighted(decided, stratum, inquiry.asked, stratified=stratified)
            excess = _reaches(Tally.of(outcomes(decided, layout), slices)) / precision
        wide = ~(excess <= 1) & (shares < 1)
        if not wide.any():
            return True
        growth = np.fmin(excess**2, _MOST_GROWTH).clip(min=_LEAST_GROWTH)
        shares = np.where(wide, np.minimum(shares * growth, 1), shares)


def _reaches(tally: Tally) -> Floats:
    """The longer arm of each interval, by slice and label."""
    intervals = [confusion.flag_rate(tally, [label]).interval() for label in LABELS]
    return np.transpose([np.maximum(share - low, high - share) for share, low, high in intervals])
