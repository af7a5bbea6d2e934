"""A table's weights, in a unit that the statistics can work with."""

from math import floor, log10

import polars as pl

from modaudit.datasets.base import LoadLog
from modaudit.errors import InputError

MOST_RATIO = 1e15  # beyond it, adding a light row to a heavy one changes nothing
_USUAL_RANGE = (1e-9, 1e15)


def in_usual_range(weights: pl.Series, log: LoadLog) -> pl.Series:
    """Variances take products of weights, which overflow or vanish far from 1."""
    if weights.is_empty():
        return weights
    least, most = float(weights.to_numpy().min()), float(weights.to_numpy().max())
    if most / least > MOST_RATIO:
        raise InputError(
            f"The weights run from {least:g} to {most:g}. The largest may be at most "
            f"{MOST_RATIO:g} times the smallest. Check the column, or leave out the lightest rows."
        )
    if _USUAL_RANGE[0] <= most <= _USUAL_RANGE[1]:
        return weights
    unit = 10.0 ** floor(log10(most))
    log.notes.append(f"The weights are given in units of {unit:g}. That changes no figure.")
    return pl.Series(weights.name, weights.to_numpy() / unit)
