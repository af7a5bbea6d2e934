"""What a Gaussian process expects of masked texts, once it has seen the scores of some."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from modaudit.experiments.explain.kernel import Kernel, Subsets
from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats

_JITTER = 1e-6


class LinkFunction(Protocol):
    """How the process's latent values become scores."""

    def apply(self, mean: Floats, variance: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """For normal latent values: the expected score, its derivative by the mean, and the noise
        with which a score would reveal the latent value.
        """


class Prediction(NamedTuple):
    subsets: Subsets
    score: Floats
    slope: Floats  # of the score by the latent value
    variance: Floats  # of the latent value
    noise: Floats  # what an answer would add to that
    explained: Floats  # the answers so far take `explained @ explained.T` off the prior covariance


class Posterior:
    def __init__(
        self, kernel: Kernel, link: LinkFunction, seen: Subsets, latent: Floats, extra_noise: Floats
    ) -> None:
        """`extra_noise` is the variance of each `latent` value, beyond the kernel's own noise."""
        self._seen, self._kernel, self._link = seen, kernel, link
        self._whitening = whitening(kernel.between(seen, seen), kernel.noise(seen) + extra_noise)
        self._whitened = self._whitening @ latent

    def predict(self, masks: Masks) -> Prediction:
        subsets = Subsets.of(masks)
        explained = self._kernel.between(subsets, self._seen) @ self._whitening.T
        variance = np.maximum(self._kernel.variance(subsets) - (explained**2).sum(axis=1), 0)
        score, slope, noise = self._link.apply(
            explained @ self._whitened, variance, self._kernel.noise(subsets) + _JITTER
        )
        return Prediction(subsets, score, slope, variance, noise, explained)

    def covariance(self, weights: Floats, a: Prediction, b: Prediction) -> Floats:
        """Of weighted sums of the latent values at `a`, a row each, with each one at `b`."""
        before = weights @ self._kernel.between(a.subsets, b.subsets)
        return before - (weights @ a.explained) @ b.explained.T

    def column(self, a: Prediction, row: int) -> Floats:
        """The covariance of each latent value at `a` with one of them."""
        before = self._kernel.between(a.subsets.take(slice(row, row + 1)), a.subsets)[0]
        column: Floats = before - a.explained @ a.explained[row]
        return column


def whitening(covariance: Floats, noise: Floats) -> Floats:
    """The inverse of the Cholesky factor of the covariance with noise added."""
    noisy = covariance + np.diag(noise + _JITTER + 1e-8 * covariance.diagonal().max())
    inverse: Floats = lapack.dtrtri(lapack.dpotrf(noisy, lower=True)[0], lower=True)[0]
    return inverse
