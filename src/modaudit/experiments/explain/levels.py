"""A surrogate for a moderator whose scores come in a few steps, or are verdicts.

Such a score only says between which two cuts a smooth latent value lies. Expectation propagation
(Rasmussen and Williams 2006, section 3.6) turns each of those intervals into a normal observation.
"""

from functools import partial

import numpy as np
from scipy.special import log_ndtr, logit, ndtr

from modaudit.experiments.explain.fitting import LikelihoodLoss, map_estimate
from modaudit.experiments.explain.kernel import Kernel, Prior, Subsets
from modaudit.experiments.explain.posterior import Posterior, whitening
from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats

_MOST_STEPS = 20
_LOG_NOISE = 1.5
_SPREAD = 0.7  # of the levels seen, as the latent unit: the outer levels hide longer tails
_NO_CUT = 1e3
_SWEEPS, _DAMPING, _LEAST_PRECISION = 6, 0.6, 1e-3


def steps_of(scores: Floats) -> int | None:
    """Into how many equal steps the scores cut the range from 0 to 1, if they are such levels."""
    distinct = np.unique(scores)
    for steps in range(len(distinct) - 1, _MOST_STEPS + 1):
        levels = np.round(distinct * steps)
        # A level has one score. Smooth scores that crowd near 0 and 1 have many.
        apart = levels[0] >= 0 and levels[-1] <= steps and np.diff(levels).all()
        if apart and np.allclose(distinct * steps, levels, rtol=0, atol=1e-3):
            return steps
    return None


def _log_density(z: Floats) -> Floats:
    logs: Floats = -(z**2 + np.log(2 * np.pi)) / 2
    return logs


def truncated_moments(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of a standard normal value between two bounds."""
    # Mirrored into the lower tail, where the logarithm of the mass keeps its digits.
    mirrored = low + high > 0
    low, high = np.where(mirrored, [-high, -low], [low, high])
    log_mass = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
    at_low, at_high = (np.exp(_log_density(bound) - log_mass) for bound in (low, high))
    mean = at_low - at_high
    variance = np.clip(1 + low * at_low - high * at_high - mean**2, 1e-9, 1)
    return np.where(mirrored, -mean, mean), variance


class _OrdinalLink:
    def __init__(self, cuts: Floats) -> None:
        self._cuts = cuts

    def apply(self, mean: Floats, variance: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        total = variance + noise
        z = (mean[:, None] - self._cuts) / np.sqrt(total)[:, None]
        above, density = ndtr(z), np.exp(_log_density(z))
        chances = -np.diff(above, prepend=1, append=0)
        # The share of the latent value's variance that learning its level takes away.
        revealed = (np.diff(density, prepend=0, append=0) ** 2 / (chances + 1e-12)).sum(axis=1)
        slope = density.mean(axis=1) / np.sqrt(total)
        return above.mean(axis=1), slope, total / (revealed + 1e-9) - variance


class LevelProcess:
    """Conditioned on scores of two levels or more, with `parameters` from `fit`."""

    def __init__(self, prior: Prior, masks: Masks, scores: Floats, steps: int) -> None:
        self._means, self._deviations, self._build = prior.noisier(_LOG_NOISE)
        self._seen = Subsets.of(masks)
        levels = np.round(scores * steps).astype(int)
        middles = logit((levels + 0.5) / (steps + 1))
        centre, unit = middles.mean(), middles.std() * _SPREAD
        self._middles = (middles - centre) / unit
        self._cuts = (logit(np.arange(1, steps + 1) / (steps + 1)) - centre) / unit
        edges = np.r_[-_NO_CUT, self._cuts, _NO_CUT]
        self._low, self._high = edges[levels], edges[levels + 1]
        self.prior_mode: Floats = np.zeros(len(self._means))

    def _kernel(self, standard: Floats) -> Kernel:
        return self._build(self._means + self._deviations * standard)

    def observations(self, standard: Floats) -> tuple[Floats, Floats]:
        """The latent values and their variances that stand in for the intervals."""
        covariance, _ = self._kernel(standard).with_gradient(self._seen)
        latent, extra_noise = self._middles, np.minimum((self._high - self._low) ** 2 / 12, 1)
        for _ in range(_SWEEPS):
            white = whitening(covariance, extra_noise)
            # What all the other answers say of each latent value.
            left_out = 1 / (white**2).sum(axis=0)
            mean = latent - left_out * (white.T @ (white @ latent))
            variance = np.maximum(left_out - extra_noise, 1e-6)
            deviation = np.sqrt(variance)
            shift, shrink = truncated_moments(
                (self._low - mean) / deviation, (self._high - mean) / deviation
            )
            precision = np.maximum((1 / shrink - 1) / variance, _LEAST_PRECISION)
            pull = (mean + deviation * shift) * (precision + 1 / variance) - mean / variance
            pull = _DAMPING * pull + (1 - _DAMPING) * latent / extra_noise
            extra_noise = 1 / (_DAMPING * precision + (1 - _DAMPING) / extra_noise)
            latent = pull * extra_noise
        return latent, extra_noise

    def loss(self, latent: Floats, extra_noise: Floats, standard: Floats) -> tuple[float, Floats]:
        covariance, chain_rule = self._kernel(standard).with_gradient(self._seen)
        fit = LikelihoodLoss.of(latent, covariance, extra_noise)
        return fit.loss, chain_rule(fit.by_covariance) * self._deviations

    def fit(self, start: Floats, evaluations: int) -> Floats:
        for _ in range(2):
            loss = partial(self.loss, *self.observations(start))
            start = map_estimate(loss, start, evaluations // 2)
        return start

    def posterior(self, standard: Floats) -> Posterior:
        link = _OrdinalLink(self._cuts)
        return Posterior(self._kernel(standard), link, self._seen, *self.observations(standard))
