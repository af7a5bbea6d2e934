"""Finding a Gaussian process's most probable parameters, counted in prior standard deviations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modaudit.experiments.explain.posterior import whitening
from modaudit.stats.estimate import Floats

_BOUND = 6.0
# Heavy tails, since a few words, or parts of the kernel, may far outweigh the rest.
_PRIOR_DEGREES = 8.0
# The search would magnify the last digits, which differ between processors, into other queries and
# other values. Then a bundle would not verify on another machine.
_DIGITS, _GRID = 2, 1024


class LikelihoodLoss(NamedTuple):
    """The negative log likelihood of latent values, and its gradients."""

    loss: float
    by_covariance: Floats
    by_latent: Floats

    @classmethod
    def of(cls, latent: Floats, covariance: Floats, extra_noise: Floats) -> "LikelihoodLoss":
        white = whitening(covariance, extra_noise)
        precision = white.T @ white
        solved = precision @ latent
        loss = latent @ solved / 2 - np.log(white.diagonal()).sum()
        return cls(loss, (precision - np.multiply.outer(solved, solved)) / 2, solved)


def map_estimate(
    likelihood_loss: Callable[[Floats], tuple[float, Floats]], start: Floats, evaluations: int
) -> Floats:
    """The most probable parameters that so many evaluations find, under a Student prior on each."""

    def penalised(standard: Floats) -> tuple[float, Floats]:
        loss, gradient = likelihood_loss(standard)
        spread = 1 + standard**2 / _PRIOR_DEGREES
        loss += (_PRIOR_DEGREES + 1) / 2 * np.log(spread).sum()
        gradient += (1 + 1 / _PRIOR_DEGREES) * standard / spread
        return round(loss, _DIGITS), gradient.round(_DIGITS)

    from scipy.optimize import Bounds, minimize  # slow to import

    found = minimize(
        penalised,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(-_BOUND, _BOUND),
        options={"maxfun": evaluations},
    )
    return np.asarray(np.round(found.x * _GRID) / _GRID)
