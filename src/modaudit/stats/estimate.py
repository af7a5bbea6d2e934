"""The values that statistics return, and the arrays that they take."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure with its interval, from `n` rows. `reason` says why any part is None."""

    estimate: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None
    p: float | None = None  # two-sided, against zero; means only

    @classmethod
    def blank(cls, reason: str, n: int = 0) -> "Estimate":
        return cls(None, None, None, n, reason)


class Estimates(NamedTuple):
    """One figure for many slices at once. NaN marks a slice that cannot have it."""

    estimate: Floats
    low: Floats
    high: Floats

    def complement(self) -> "Estimates":
        return Estimates(1 - self.estimate, 1 - self.high, 1 - self.low)

    def only(self, defined: Flags) -> "Estimates":
        return Estimates(*(np.where(defined, part, np.nan) for part in self))

    def single(self, n: int) -> Estimate:
        return Estimate(self.estimate.item(), self.low.item(), self.high.item(), n)


def design(
    rows: int, weights: ArrayLike | None, clusters: ArrayLike | None
) -> tuple[Floats, Integers]:
    """Weights and cluster codes, which default to equal and independent rows."""
    return (
        np.ones(rows) if weights is None else np.asarray(weights, dtype=np.float64),
        np.arange(rows) if clusters is None else np.asarray(clusters, dtype=np.int64),
    )


def sums(codes: Integers, values: Floats, length: int = 0) -> Floats:
    """The total of `values` for each code."""
    return np.bincount(codes, values, minlength=length).astype(np.float64, copy=False)


def compact(codes: Integers) -> Integers:
    """Codes below their own number, so that summing by them is quick."""
    is_compact = codes.max(initial=-1) < len(codes)
    return codes if is_compact else np.unique(codes, return_inverse=True)[1]


def ratio(above: ArrayLike, below: ArrayLike) -> Floats:
    """A quotient that is NaN where the divisor is not positive."""
    divisor = np.asarray(below, dtype=np.float64)
    quotient: Floats = np.asarray(above) / np.where(divisor > 0, divisor, np.nan)
    return quotient


def kish(weights: Floats) -> float:
    """How many equal units these unequal ones are worth."""
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def t_quantile(freedom: ArrayLike, level: float) -> Floats:
    quantile: Floats = stdtrit(np.maximum(freedom, 1), (1 + level) / 2)
    return quantile
