"""A moderator's decisions as arrays for `stats`."""

import numpy as np
import polars as pl

from modaudit.sampling.design import SamplingDesign
from modaudit.sampling.layout import Layout
from modaudit.stats import confusion
from modaudit.stats.estimate import sums
from modaudit.stats.rates import Outcomes, Strata
from modaudit.status import Status


def outcomes(
    rows: pl.DataFrame, layout: Layout, design: SamplingDesign, decision: str = "flagged"
) -> Outcomes:
    """The rows of a `Scored` by one of their decisions. Rows without one have no weight."""
    decided = ((rows["status"] == Status.OK) & rows[decision].is_not_null()).to_numpy()
    strata = None
    if design.strata:
        code, share = design.strata
        strata = Strata(code, sums(code, decided * 1.0)[code], share)
    return Outcomes(
        confusion.outcomes(layout.label, rows[decision].fill_null(False).to_numpy()),
        len(confusion.OUTCOMES),
        np.where(decided, design.weight, 0.0),
        layout.cluster,
        strata,
    )
