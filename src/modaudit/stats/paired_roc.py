"""Two moderators' ROC curves on the same rows: their areas, and their heights at one FPR.

Each figure comes with what every cluster adds to its error. The difference of two figures then has
DeLong's paired variance, summed by cluster (Obuchowski).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from modaudit.stats.estimate import (
    LEVEL,
    Estimate,
    Flags,
    Floats,
    Integers,
    kish,
    sums,
    t_quantile,
)

_SLOPE_REACH = 2  # standard errors of the FPR on either side, as in Woodruff's interval


class Linearized(NamedTuple):
    value: float
    influence: Floats  # by cluster


class RocPoint(NamedTuple):
    tpr: Linearized  # these two at a fixed threshold
    fpr: Linearized
    slope: float | None  # of the curve there; None for decisions that cannot be moved


class LabelledRows:
    """Needs rows of both labels, positive weights, and cluster codes without large gaps."""

    def __init__(self, hateful: Flags, weight: Floats, cluster: Integers) -> None:
        self._hateful, self._cluster = hateful, cluster
        self._shares = [weight * own / (weight @ own) for own in (~hateful, hateful)]
        self.clusters = [kish(sums(cluster, share)) for share in self._shares]  # benign, hateful
        self._unbiased = [
            share * (count / max(count - 1, 1)) ** 0.5
            for share, count in zip(self._shares, self.clusters, strict=True)
        ]

    def auc(self, score: Floats | Flags) -> Linearized:
        """Of decisions, as 0 and 1, this is the balanced accuracy."""
        level, benign, hateful = self._by_level(score)
        beats = np.cumsum(benign) - benign / 2
        beaten_by = 1 - np.cumsum(hateful) + hateful / 2
        area = float(np.clip(hateful @ beats, 0, 1))
        placement = np.where(self._hateful, beats[level], beaten_by[level])
        return Linearized(area, sums(self._cluster, sum(self._unbiased) * (placement - area)))

    def decided(self, flagged: Floats, slope: float | None = None) -> RocPoint:
        """`flagged` is each row's chance to be flagged."""
        rates = []
        for share, unbiased in zip(self._shares, self._unbiased, strict=True):
            rate = float(np.clip(share @ flagged, 0, 1))
            rates.append(Linearized(rate, sums(self._cluster, unbiased * (flagged - rate))))
        return RocPoint(rates[1], rates[0], slope)

    def at_fpr(self, score: Floats, fpr: float) -> RocPoint:
        """Rows that tie at the threshold are flagged by lot, so that the FPR is met exactly."""
        level, benign, hateful = self._by_level(score)
        above = np.append(np.cumsum(benign[:0:-1])[::-1], 0)

        def chances(rate: float) -> Floats:
            part = (rate - above) / np.where(benign > 0, benign, np.inf)
            return np.where(benign > 0, part.clip(0, 1), above <= rate + 1e-12)

        point = self.decided(chances(fpr)[level])
        reach = _SLOPE_REACH * max(float(np.linalg.norm(point.fpr.influence)), 1e-9)
        low, high = max(fpr - reach, 0), min(fpr + reach, 1)
        return point._replace(slope=float(hateful @ (chances(high) - chances(low))) / (high - low))

    def difference(self, first: Linearized, second: Linearized) -> Estimate:
        """First less second, with a t interval and test."""
        gap, n = first.value - second.value, len(self._cluster)
        if min(self.clusters) < 1.5:
            why = "needs two independent texts of each label"
            if all(len(set(self._cluster[share > 0])) > 1 for share in self._shares):
                why = "one text, by its repeats or its weight, outweighs the rest of its label"
            return Estimate(gap, None, None, n, why)
        squares = (first.influence - second.influence) ** 2
        benign, hateful = self.clusters
        # Agreement on a few texts is no certainty: one cluster of each label could differ.
        error = max(float(squares.sum()) ** 0.5, float(np.hypot(0.5 / benign, 0.5 / hateful)))
        freedom = (1 / benign + 1 / hateful) ** 2 / sum(
            1 / (count**2 * max(count - 1, 1)) for count in self.clusters
        )
        if squares.sum() > 1e-20:  # a variance that a few clusters make up is itself uncertain
            freedom = max(min(freedom, kish(squares)), 1)
        margin = float(t_quantile(freedom, LEVEL)) * error
        p = float(2 * stdtr(freedom, -abs(gap) / error))
        return Estimate(gap, max(gap - margin, -1), min(gap + margin, 1), n, p=p)

    def _by_level(self, score: Floats | Flags) -> tuple[Integers, Floats, Floats]:
        """Each row's place among the distinct scores, and each label's share at each place."""
        level = np.unique(score, return_inverse=True)[1]
        return level, sums(level, self._shares[0]), sums(level, self._shares[1])


def fnrs_at_equal_fpr(first: RocPoint, second: RocPoint) -> tuple[Linearized, Linearized]:
    """For points with one FPR. An error in that FPR moves each threshold, and so each FNR.

    A point without a slope stays where it is, and its own error moves the other's threshold.
    """
    shared = first.slope or second.slope or 0.0

    def fnr(point: RocPoint) -> Linearized:
        slope = shared if point.slope is None else point.slope
        return Linearized(1 - point.tpr.value, slope * point.fpr.influence - point.tpr.influence)

    return fnr(first), fnr(second)
