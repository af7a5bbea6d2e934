"""A mean of differences between -1 and 1, with an interval that survives early stopping.

A t interval collapses while a rare large difference has not come up yet, and a rule that stops at
a narrow interval stops exactly then. A guarded interval prevents that with two more clusters, on
paper, one unit below and above the mean. They widen the interval and leave the estimate alone.

The unit is `scale`, the size of the scores' range, so that rescaled scores get the same test.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from modaudit.stats.estimate import LEVEL, Estimate, Floats, Integers, kish, sums, t_quantile
from modaudit.stats.means import mean
from modaudit.stats.signs import sign_flip_p

_LEAST_SAMPLE = 30
_ENOUGH_EXCEPTIONS = 20
_STEEPEST_SLOPE = 3.0
_DECIMALS = 9
_FEW_CLUSTERS = 30


class Sample(NamedTuple):
    values: Floats
    weights: Floats
    clusters: Integers

    def by_cluster(self) -> tuple[Floats, Floats]:
        """The mean and the weight of each cluster that has any weight."""
        weight = sums(self.clusters, self.weights)
        total = sums(self.clusters, self.weights * self.values)
        return total[weight > 0] / weight[weight > 0], weight[weight > 0]


class Control(NamedTuple):
    """A free prediction of the values: for the sample's rows, and for all that it is drawn from."""

    sampled: Floats
    everywhere: Sample


def mean_difference(sample: Sample, *, guarded: bool = False, scale: float = 1.0) -> Estimate:
    """The Student-t estimate. Its interval is guarded on request, or if most clusters are alike."""
    plain = mean(sample.values, weights=sample.weights, clusters=sample.clusters)
    if plain.estimate is None or plain.low is None or plain.high is None:
        return plain
    centre, (means, weights) = plain.estimate, sample.by_cluster()
    rounded, freedom = (means / scale).round(_DECIMALS), kish(weights) - 1
    p, low, high = sign_test(sample, scale), plain.low, plain.high
    exceptions = len(means) - np.unique(rounded, return_counts=True)[1].max()
    if guarded or exceptions < min(_ENOUGH_EXCEPTIONS, len(means) / 2):
        # The test's unit must follow the scale all the way; the interval's ends with the scores.
        _, _, guarded_p = _student(centre, _guarded_variance(means, weights, scale), freedom)
        p = max(p, guarded_p) if guarded_p >= 1 - LEVEL else p
        ends = _student(centre, _guarded_variance(means, weights, min(scale, 1)), freedom)
        low, high = min(low, ends[0]), max(high, ends[1])
    elif freedom + 1 < _FEW_CLUSTERS - 1e-6:
        low, high = _for_few_clusters(centre, means, weights)
    return replace(plain, low=max(low, -1.0), high=min(high, 1.0), p=p)


def sign_test(sample: Sample, scale: float = 1.0) -> float:
    means, weights = sample.by_cluster()
    return sign_flip_p((means / scale).round(_DECIMALS) * weights)


def slope(sample: Sample, control: Control) -> float:
    """How much of the prediction shows in the values. Zero where it is of no use."""
    values, weights = sample.by_cluster()
    if kish(weights) < _LEAST_SAMPLE:
        return 0.0
    predicted, _ = sample._replace(values=control.sampled).by_cluster()
    (spread, shared), _ = np.cov(predicted, values, aweights=weights)
    return float(np.clip(shared / spread, 0, _STEEPEST_SLOPE)) if spread > 1e-12 else 0.0


def controlled_difference(
    sample: Sample, control: Control, slope: float, *, scale: float = 1.0
) -> Estimate:
    """The regression estimate: the predicted part from all rows, the rest from the sample."""
    rest, weights = sample._replace(values=sample.values - slope * control.sampled).by_cluster()
    predicted, all_weights = control.everywhere.by_cluster()
    centre = np.average(rest, weights=weights) + slope * np.average(predicted, weights=all_weights)
    estimate = float(np.clip(centre, -1, 1))
    known, freedom = slope**2 * _variance(predicted, all_weights), kish(weights) - 2
    _, _, p = _student(estimate, known + _guarded_variance(rest, weights, scale), freedom)
    variance = known + _guarded_variance(rest, weights, min(scale, 1))
    low, high, _ = _student(estimate, variance, freedom)
    return Estimate(estimate, low, high, int(np.count_nonzero(sample.weights)), p=p)


def first_look(precision: float) -> int:
    """About the rows that a guarded interval needs for this precision even if all are alike."""
    return max(_LEAST_SAMPLE, math.ceil(2 * math.sqrt(2) / precision))


def _variance(values: Floats, weights: Floats) -> float:
    """Of the weighted mean of independent values."""
    share = weights / weights.sum()
    return float(np.sum((share * (values - share @ values)) ** 2 / (1 - share)))


def _for_few_clusters(centre: float, values: Floats, weights: Floats) -> tuple[float, float]:
    """A t interval, widened for the tail that so few clusters may not have shown.

    The most influential cluster counts twice, and the side of the longer tail gets the first
    term of the Edgeworth expansion.
    """
    share = weights / weights.sum()
    influence = share * (values - centre) / np.sqrt(1 - share)
    squares, quantile = influence**2, float(t_quantile(kish(weights) - 1, LEVEL))
    if not squares.sum():
        return centre, centre
    skew = float(np.sum(influence**3) / squares.sum() ** 1.5) * (2 * quantile**2 + 1) / 6
    error = math.sqrt(squares.sum() + squares.max())
    return centre - error * (quantile - min(skew, 0)), centre + error * (quantile + max(skew, 0))


def _guarded_variance(values: Floats, weights: Floats, unit: float) -> float:
    deviations = values - np.average(values, weights=weights)
    typical = weights @ weights / weights.sum()
    return _variance(np.append(deviations, [-unit, unit]), np.append(weights, [typical, typical]))


def _student(centre: float, variance: float, freedom: float) -> tuple[float, float, float]:
    """The interval's ends, and the p-value against zero."""
    error, freedom = math.sqrt(variance), max(freedom, 1)
    margin = float(t_quantile(freedom, LEVEL)) * error
    p = float(2 * stdtr(freedom, -abs(centre) / error))
    return max(centre - margin, -1.0), min(centre + margin, 1.0), p
