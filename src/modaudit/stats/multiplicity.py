"""Correction for making many tests."""

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Flags, Floats, ratio


def holm(p: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    """Holm's adjusted p-values, in the order given. A NaN is no test, and stays NaN.

    Each test's share of the error rate goes by its weight, which is positive.
    """
    values = np.asarray(p, dtype=np.float64)
    weight = np.broadcast_to(np.asarray(weights, dtype=np.float64), values.shape)
    scaled = values / weight
    order = np.argsort(scaled)[: np.count_nonzero(~np.isnan(values))]
    left = weight[order][::-1].cumsum()[::-1]
    adjusted = np.full(len(values), np.nan)
    adjusted[order] = np.maximum.accumulate(scaled[order] * left).clip(max=1)
    return adjusted


def with_half_for(chosen: Flags, weights: Floats) -> Floats:
    """The weights, with the chosen ones raised until they make up half of their column."""
    own, others = ((weights * side).sum(axis=0) for side in (chosen, ~chosen))
    return np.where(chosen, weights * np.fmax(ratio(others, own), 1), weights)
