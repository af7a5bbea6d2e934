"""Early stopping: ask about more rows of a group and label only while its interval is too wide."""

import numpy as np
import polars as pl

from modaudit.experiments.performance.answers import CorpusAnswers
from modaudit.experiments.performance.decided import outcomes
from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.layout import Layout
from modaudit.sampling.order import asked_design
from modaudit.sampling.stopping import Growth, margin, until_precise
from modaudit.stats import confusion
from modaudit.stats.confusion import LABELS
from modaudit.stats.estimate import LEVEL, Floats, Integers, ratio
from modaudit.stats.rates import Tally
from modaudit.status import Status

_GROWTH = Growth(power=2, most=2.0, whole=False)


def ask_until_precise(
    collected: CorpusAnswers,
    rows: pl.DataFrame,
    design: SamplingDesign,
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

    margins, stopped = np.full(sizes.shape, np.inf), False

    def look(shares: Floats) -> Floats:
        nonlocal margins, stopped
        reach = np.zeros(layout.size)
        for part, share in zip(slices, shares, strict=True):
            reach[part] = np.maximum(reach[part], share[layout.label[part]])
        if (wanted := (queue < reach) & ~collected.asked).any():
            if stopped := not collected.ask(wanted):
                return np.zeros(sizes.shape)
            answers = collected.answers(Status.NOT_NEEDED)
            decided = rows.hstack(collected.rule(answers).apply(answers))
            so_far = asked_design(design, decided, stratum, collected.asked, stratified=stratified)
            tally = Tally.of(outcomes(decided, layout, so_far), slices)
            rates = (confusion.flag_rate(tally, [label]) for label in LABELS)
            margins = np.transpose([margin(*rate.interval()) for rate in rates])
        return np.where(shares < 1, margins, 0)

    without_errors = np.log((1 - LEVEL) / 2) / np.log1p(-min(precision, 0.5))
    until_precise(look, np.fmin(ratio(np.ceil(without_errors), sizes), 1), precision, _GROWTH)
    return not stopped
