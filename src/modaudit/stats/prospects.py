"""The chance that a larger sample makes a finding of a comparison. It only steers the asking."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from modaudit.stats.estimate import Floats

# Asking ends only this far below the level of the test, so that a lucky look seldom ends it.
SURELY = 0.25
_SMALL_FINDING = 0.05  # the worth of one below twice the minimum effect, against 1 for the others


class Prospect(NamedTuple):
    """The estimate of a larger sample, as far as the present one foretells it."""

    mean: Floats
    error: Floats

    @classmethod
    def of(cls, effect: Floats, variance: Floats, later: Floats, prior: Floats) -> "Prospect":
        """`variance` is the estimate's now, `later` its own then, `prior` that of true effects."""
        kept = np.minimum(later / variance, 1)
        trust = prior / (prior + variance)
        spread = (1 - kept) ** 2 * trust * variance + (1 - kept) * later
        return cls(effect * (kept + (1 - kept) * trust), np.sqrt(spread) + 1e-9)

    def gain(self, significant: Floats, least: Floats | float) -> Floats:
        """The expected worth, where a finding needs an estimate above both bounds."""
        small, large = (
            ndtr((self.mean - np.maximum(significant, times * least)) / self.error)
            for times in (1, 2)
        )
        gain: Floats = _SMALL_FINDING * small + (1 - _SMALL_FINDING) * large
        return gain

    def __neg__(self) -> "Prospect":
        return Prospect(-self.mean, self.error)


def errors_for(p: float) -> float:
    """The standard errors from zero that give this two-sided p-value."""
    return -float(ndtri(p / 2))
