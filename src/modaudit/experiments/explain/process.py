"""A Gaussian process that stands in for a moderator with smooth scores, on one text."""

import numpy as np
from scipy.special import expit

from modaudit.experiments.explain.fitting import LikelihoodLoss, map_estimate
from modaudit.experiments.explain.kernel import Kernel, Prior, Subsets
from modaudit.experiments.explain.posterior import Posterior
from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats

_MARGIN_SD = 0.7
_ROUNDING_PRIOR = (-1.0, 1.5)


class _LogitLink:
    """Scores to the standardised logit of their place between a floor and a ceiling.

    The two are fitted, starting from 0 and 1: far apart they give a linear scale, and close to the
    scores one that saturates.
    """

    def __init__(self, scores: Floats, step: float, margins: Floats, rounding: float) -> None:
        low, high = scores.min(), scores.max()
        room = np.array([max(low, 0), max(1 - high, 0)]) + 0.01 * (high - low) + step / 2
        self._margins = room * np.exp(margins)
        self._floor = low - self._margins[0]
        self._range = high - low + self._margins.sum()
        self._sides = np.array([scores - low, high - scores]) + self._margins[:, None]
        logits = np.log(self._sides[0] / self._sides[1])
        self._mean, self._deviation = logits.mean(), logits.std()
        self.latent: Floats = (logits - self._mean) / self._deviation
        self.slope: Floats = self._range / (self._sides[0] * self._sides[1] * self._deviation)
        self._rounding = rounding
        self.extra_noise: Floats = rounding * self.slope**2

    def chain_rule(self, by_latent: Floats, by_log_slope: Floats) -> Floats:
        """The chain rule, to the gradient by the margins."""
        inverse = self._margins[:, None] / self._sides
        logits = inverse * [[1], [-1]] / self._deviation
        log_deviation = logits @ self.latent / len(self.latent)
        gradient: Floats = (
            logits @ (by_latent - by_latent.mean())
            - log_deviation * (by_latent @ self.latent)
            + (self._margins / self._range - log_deviation) * by_log_slope.sum()
            - inverse @ by_log_slope
        )
        return gradient

    def apply(self, mean: Floats, variance: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        damping = 1 / np.sqrt(1 + np.pi / 8 * variance * self._deviation**2)
        place = expit((self._mean + self._deviation * mean) * damping)
        slope = self._range * place * (1 - place) * damping * self._deviation
        return self._floor + self._range * place, slope, noise + self._rounding / (slope**2 + 1e-12)


class SmoothProcess:
    """Conditioned on scores that are not all equal, with `parameters` from `fit`."""

    def __init__(self, prior: Prior, masks: Masks, scores: Floats) -> None:
        means, deviations, self._kernel = prior
        self._means = np.r_[means, 0, 0, _ROUNDING_PRIOR[0]]
        self._deviations = np.r_[deviations, _MARGIN_SD, _MARGIN_SD, _ROUNDING_PRIOR[1]]
        self._seen = Subsets.of(masks)
        self._scores = scores
        # The step in which the scores come: almost zero unless they are rounded.
        self._step = float(np.diff(np.unique(scores)).min())
        self.prior_mode: Floats = np.zeros(len(self._means))

    def _unpack(self, standard: Floats) -> tuple[Kernel, _LogitLink]:
        parameters = self._means + self._deviations * standard
        rounding = np.exp(parameters[-1]) * self._step**2 / 12
        link = _LogitLink(self._scores, self._step, parameters[-3:-1], rounding)
        return self._kernel(parameters[:-3]), link

    def loss(self, standard: Floats) -> tuple[float, Floats]:
        """The negative log likelihood of the standardised parameters, and its gradient."""
        kernel, link = self._unpack(standard)
        covariance, chain_rule = kernel.with_gradient(self._seen)
        fit = LikelihoodLoss.of(link.latent, covariance, link.extra_noise)
        by_noise = fit.by_covariance.diagonal() * link.extra_noise
        by_margins = link.chain_rule(fit.by_latent, 2 * by_noise - 1)
        gradient = np.concatenate([chain_rule(fit.by_covariance), by_margins, [by_noise.sum()]])
        return fit.loss - np.log(link.slope).sum(), gradient * self._deviations

    def fit(self, start: Floats, evaluations: int) -> Floats:
        return map_estimate(self.loss, start, evaluations)

    def posterior(self, standard: Floats) -> Posterior:
        kernel, link = self._unpack(standard)
        return Posterior(kernel, link, self._seen, link.latent, link.extra_noise)
