"""The kernel of the method "guided": that of `kernel.py`, told what a word model expects.

Words with a large expected effect get a high weight, and three parts are added:

    expected   words push as the word model and their form suggest
    effects    they follow the word model more closely than that, or less, or against it
    related    repeats of a word push alike, and so do words that stand near each other

Each has a fitted variance, so a word model that is wrong about a text loses its say.
The priors were tuned on the benchmark's tuning texts.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from modaudit.experiments.explain.kernel import Kernel, Prior, Subsets, log_weights, stop_words
from modaudit.experiments.explain.word_model import WordPrior
from modaudit.stats.estimate import Floats

# Mean and standard deviation of each parameter's normal prior, as in `kernel.py`. They are wide,
# since narrower ones that suit a transformer do badly on a bag of words.
_ADDED_PRIORS = {"expected": (-2.0, 2.5), "effects": (-3.5, 2.0), "related": (-4.0, 2.0)}
_SHARED_PRIORS = {
    "size": (-2.8, 2.0),
    "drift": (-2.5, 2.0),
    "words": (-3.3, 2.0),
    "diluted": (-3.5, 2.0),
    "context": (-2.6, 2.0),
    "neighbours": (-3.6, 2.0),
    "noise": (-8.5, 2.0),
    "context rate": (0.0, 0.4),
    "size rate": (1.3, 0.4),
    "amplitude": (0.0, 0.6),
    "late amplitude": (0.2, 0.5),
}
_WEIGHT_SD, _LENGTH_SCALE_SD = 1.0, 0.3
# Shifts of a word's log weight.
_SIZE_OF_EFFECT, _EFFECT, _PLACE, _PUNCTUATION = 0.9, 0.6, -0.5, -0.7
_REPEAT_IN_CONTEXT = -1.0  # a repeated word's copies share its length scale
# Shifts of a word's expected push, which is 1 for a plain word.
_PUSHES = {"effect": 1.1, "stop word": -0.8, "first": 0.4, "punctuation": -0.6}
_EFFECT_UNIT = 1.3  # in the word model's own deviations, so that its scale plays no part
_REPEAT_SHARE = 0.7  # of the part `related`; nearness has the rest
_NEXT_WORD = 0.7  # how nearness falls with each word between


def guided_prior(tokens: Sequence[str], words: WordPrior) -> Prior:
    n = len(tokens)
    effects = words.effects / (_EFFECT_UNIT * np.sqrt(np.mean(words.deviations**2)))
    damped = np.arcsinh(effects)
    folded = np.array([token.casefold() for token in tokens], dtype=object)
    same = np.equal.outer(folded, folded)
    punctuation = np.array([not any(map(str.isalnum, token)) for token in tokens])
    places = np.arange(n)

    weights = log_weights(tokens) + _PLACE * places / n + _PUNCTUATION * punctuation
    weights += _SIZE_OF_EFFECT * np.log1p(effects**2) + _EFFECT * damped
    shifts = np.column_stack([damped, stop_words(tokens), places == 0, punctuation])
    pushes = 1 + shifts @ list(_PUSHES.values())
    directions = np.array([3 * pushes / max(np.linalg.norm(pushes), 1), effects]) / np.sqrt(n)
    near = _NEXT_WORD ** np.abs(np.subtract.outer(places, places))
    related = _REPEAT_SHARE * same + (1 - _REPEAT_SHARE) * near

    added, shared = (np.array(list(each.values())).T for each in (_ADDED_PRIORS, _SHARED_PRIORS))
    return Prior(
        np.r_[added[0], weights, _REPEAT_IN_CONTEXT * np.log(same.sum(axis=1)), shared[0]],
        np.r_[added[1], np.full(n, _WEIGHT_SD), np.full(n, _LENGTH_SCALE_SD), shared[1]],
        partial(GuidedKernel, directions, related),
    )


class GuidedKernel(Kernel):
    """The added parts are linear in the mask, so each is a covariance of the words' effects."""

    def __init__(self, directions: Floats, related: Floats, parameters: Floats) -> None:
        added = len(_ADDED_PRIORS)
        super().__init__(parameters[added:])
        parts = [np.multiply.outer(each, each) for each in directions]
        parts.append(4 * np.multiply.outer(self._roots, self._roots) * related)
        self._parts = np.exp(parameters[:added, None, None]) * parts
        self._effects: Floats = self._parts.sum(axis=0)

    def _scaled(self, a: Subsets) -> Floats:
        return a.kept * self._amplitude(a)[:, None]

    def between(self, a: Subsets, b: Subsets) -> Floats:
        return super().between(a, b) + self._scaled(a) @ self._effects @ self._scaled(b).T

    def variance(self, a: Subsets) -> Floats:
        scaled = self._scaled(a)
        added: Floats = (scaled @ self._effects * scaled).sum(axis=1)
        return super().variance(a) + added

    def with_gradient(self, a: Subsets) -> tuple[Floats, Callable[[Floats], Floats]]:
        covariance, inherited = super().with_gradient(a)
        scaled = self._scaled(a)
        added = scaled @ self._effects @ scaled.T

        def chain_rule(outer: Floats) -> Floats:
            by_parts = self._parts * (scaled.T @ outer @ scaled)
            by_shares = by_parts[-1].sum(axis=1)
            gradient = inherited(outer)
            gradient[: len(by_shares)] += by_shares - self._shares * by_shares.sum()
            gradient[-2:] += 2 * (outer * added).sum(axis=1) @ a.size_features
            return np.concatenate([by_parts.sum(axis=(1, 2)), gradient])

        return covariance + added, chain_rule
