"""Shapley values from few queries: learn a model of the moderator, and explain that.

A first round of masks is random. Each later round takes those whose answers would shrink the
variance of the Shapley values most. With a budget that covers every subset, values are exact.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from modaudit.experiments.explain.design import QueryDesign, Search, first_round, random_round
from modaudit.experiments.explain.kernel import Prior, prior
from modaudit.experiments.explain.levels import LevelProcess, steps_of
from modaudit.experiments.explain.method import Attribution
from modaudit.experiments.explain.posterior import Posterior
from modaudit.experiments.explain.process import SmoothProcess
from modaudit.experiments.explain.shapley import exact_values, inner_subsets, quadrature
from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats

_ADAPTIVE_ROUNDS = 4
_SMALLEST_ROUND = 8  # each round costs a fit, which should take far less time than its queries
_RANDOM_SHARE = 0.3
_ERROR_POINTS = 400
_ROUND_EVALUATIONS = 6
# Fitting takes the cube of the number of answers, so parameters are fitted to the first ones only.
_MOST_FITTED = 160
_MOST_QUERIES = 2048
_ERROR_INFLATION = 1.3  # on the tuning texts, errors are so much larger than the process expects


def default_budget(tokens: int) -> int:
    return max(32, 2 * tokens + 16)


class Surrogate:
    """Stored audits rely on every number here. A subclass with a name of its own may differ."""

    _name = "surrogate"
    _search = Search()
    _final_points, _final_evaluations = 3000, 30

    def __init__(self, tokens: Sequence[str], budget: int | None, seed: int) -> None:
        self._tokens = tokens
        self._n = len(tokens)
        budget = budget or default_budget(self._n)
        self._exhaustive = 2**self._n <= budget
        self.budget: int = 2**self._n if self._exhaustive else min(budget, _MOST_QUERIES)
        self._rng = np.random.default_rng(seed)
        self._rounds_left = _ADAPTIVE_ROUNDS
        self._parameters: dict[type, Floats] = {}  # each kind of process goes on from its last fit

    @cached_property
    def _prior(self) -> Prior:
        return prior(self._tokens)

    def next_masks(self, masks: Masks, scores: Floats) -> Masks:
        left = self.budget - max(len(masks), 2)
        if left <= 0:
            return masks[:0]
        if self._exhaustive:
            return inner_subsets(self._n)
        if not len(masks):
            count = min(left, max(8, int(min(left, _MOST_FITTED) * _RANDOM_SHARE)))
            return first_round(self._n, count, self._rng)
        count = min(left, max(-(-left // self._rounds_left), _SMALLEST_ROUND))
        self._rounds_left -= 1
        posterior = self._fit(masks, scores, _ROUND_EVALUATIONS)
        if posterior is None:
            return random_round(masks, count, self._rng)
        return QueryDesign(posterior, self._n, self._search, self._rng).next_round(masks, count)

    def attribute(self, masks: Masks, scores: Floats) -> Attribution | None:
        answered = ~np.isnan(scores)
        if self._exhaustive and answered.all():
            return Attribution(exact_values(masks, scores), "exact", 1.0)
        if answered[2:].mean() < 0.5:
            return None
        posterior = self._fit(masks, scores, self._final_evaluations)
        if posterior is None:
            return Attribution(np.zeros(self._n), self._name, None)
        points, weights = quadrature(self._n, self._final_points, self._rng)
        values = weights @ posterior.predict(points).score + (scores[0] - scores[1]) / self._n
        error = _ERROR_INFLATION * self._expected_error(posterior)
        fit = 1 - error / max(float(np.linalg.norm(values)), error, 1e-12)
        return Attribution(values, self._name, fit)

    def _fit(self, masks: Masks, scores: Floats, evaluations: int) -> Posterior | None:
        """None while every answer is the same."""
        answered = np.flatnonzero(~np.isnan(scores))
        # The extremes come first, so that a subset of the answers spans them all.
        extremes = answered[[scores[answered].argmin(), scores[answered].argmax()]]
        if np.ptp(scores[extremes]) < 1e-12:
            return None
        steps = steps_of(scores[answered])

        def process(most: int) -> SmoothProcess | LevelProcess:
            rows = np.union1d(answered[:most], extremes)
            if steps:
                return LevelProcess(self._prior, masks[rows], scores[rows], steps)
            return SmoothProcess(self._prior, masks[rows], scores[rows])

        fitted = process(_MOST_FITTED)
        parameters = fitted.fit(self._parameters.get(type(fitted), fitted.prior_mode), evaluations)
        self._parameters[type(fitted)] = parameters
        return process(_MOST_QUERIES).posterior(parameters)

    def _expected_error(self, posterior: Posterior) -> float:
        """The root of the values' summed posterior variance."""
        points, weights = quadrature(self._n, _ERROR_POINTS, self._rng)
        prediction = posterior.predict(points)
        weights = weights * prediction.slope
        variance = np.vdot(posterior.covariance(weights, prediction, prediction), weights)
        return float(np.sqrt(max(variance + (weights**2 @ prediction.noise).sum(), 0)))
