"""Which slices hold more of some event than other rows that were as likely to have it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression

from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums

_LEAST_RATIO = 2.0  # of a slice's rate to that of like rows outside it
_LEAST_PART = 0.02  # of all events
_MOST_SLICES = 12


class Found(NamedTuple):
    column: int
    p_adjusted: float


@dataclass(frozen=True)
class Events:
    """Rows are alike if they have the same `block` and a similar `risk`.

    Within a block, a higher risk may make the event likelier in any way, but no rarer.
    """

    happened: Flags
    block: Integers
    risk: Floats
    weights: Floats
    clusters: Integers
    members: sparse.csc_array  # rows by slices, 1 for a member

    def concentrations(self, level: float) -> list[Found]:
        """The slices that stand out, the clearest first. Each is tested without the others' rows.

        If the event depends on block and risk alone, any is found with a chance below `level`.
        """
        # Choosing goes by fit alone. With the clusters, a slice that merely overlaps the true one
        # would win by crossing more of them.
        chosen: list[int] = []
        while len(chosen) < _MOST_SLICES:
            log_p = self._log_p(chosen, np.arange(len(self.clusters)))
            if log_p.min() >= np.log(level):
                break
            chosen.append(int(log_p.argmin()))
        while chosen:
            p = np.exp(
                [self._log_p([c for c in chosen if c != own], self.clusters)[own] for own in chosen]
            )
            if p.max() < level:
                return [Found(*each) for each in zip(chosen, p.tolist(), strict=True)]
            del chosen[int(p.argmax())]
        return []

    def _log_p(self, without: list[int], clusters: Integers) -> Floats:
        """Bennett's bound on each slice's Mantel-Haenszel excess, with Bonferroni's correction.

        A normal tail would be far too thin where events are rare or come a cluster at a time.
        """
        kept = np.flatnonzero(self.members[:, without].sum(axis=1) == 0)
        happened, weight, members = self.happened[kept], self.weights[kept], self.members[kept]
        count = members.shape[1]
        if not happened.any():
            return np.zeros(count)
        strata = _strata(happened, self.block[kept], self.risk[kept], weight)
        size = sums(strata, weight)
        rate = sums(strata, weight * happened) / size
        inside = (_totals(strata, weight) @ members).toarray()
        share = inside / size[:, None]
        observed = (weight * happened) @ members
        excess = observed - rate @ inside

        # The larger variance of two: with a cluster's rows independent, and moving as one.
        spread = weight * np.sqrt(rate * (1 - rate))[strata]
        variance = np.maximum(
            *(
                _variance(_totals(units, spread), members, strata, share)
                for units in (np.arange(len(kept)), clusters[kept])
            )
        )
        step = (_totals(clusters[kept], weight) @ members).max(axis=0).toarray()
        x = ratio(step * excess.clip(min=0), variance)
        log_p = np.log(count) - ratio(variance, step**2) * ((1 + x) * np.log1p(x) - x)

        hits = (_totals(strata, weight * happened) @ members).toarray()
        own, others = (hits * (1 - share)), ((rate * size)[:, None] - hits) * share
        large = own.sum(axis=0) >= _LEAST_RATIO * others.sum(axis=0)
        large &= observed >= _LEAST_PART * (self.weights @ self.happened)
        return np.where(large & (excess > 1e-9), np.fmin(log_p, 0), 0.0)


def _strata(happened: Flags, block: Integers, risk: Floats, weight: Floats) -> Integers:
    """The steps of an isotonic fit. Fixed bins would leave a slice near a threshold to blame."""
    strata, used = np.zeros(len(block), dtype=np.int64), 0
    for value in np.unique(block):
        rows = np.flatnonzero(block == value)
        codes = np.unique(risk[rows], return_inverse=True)[1]
        size = sums(codes, weight[rows])
        fit = isotonic_regression(sums(codes, weight[rows] * happened[rows]) / size, weights=size)
        strata[rows] = used + np.searchsorted(fit.blocks, codes, side="right") - 1
        used += len(fit.weights)
    return strata


def _totals(codes: Integers, values: Floats) -> sparse.csr_array:
    """Times a matrix, it adds up the rows of each code, each multiplied by its value."""
    return sparse.csr_array((values, (codes, np.arange(len(codes)))))


def _variance(
    units: sparse.csr_array, members: sparse.csc_array, strata: Integers, share: Floats
) -> Floats:
    """For each slice, the sum over units of (units @ (member - its stratum's share)) squared."""
    inside, whole = units @ members, units @ _totals(strata, np.ones(len(strata))).T
    cross = 2 * (whole.T @ inside).toarray() - (whole.T @ whole) @ share
    variance: Floats = inside.power(2).sum(axis=0) - (cross * share).sum(axis=0)
    return variance
