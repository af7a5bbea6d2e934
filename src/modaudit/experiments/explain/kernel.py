"""The prior over how a moderator responds to masking: a Gaussian process's covariance.

It is a sum of parts, each with a fitted variance:

    size         how many words are left, whichever they are
    drift        words push the same way, those with a high weight most
    words        each word adds its own effect
    diluted      a word's effect depends on how many others are left
    context      any interaction, by a Hamming kernel with a length scale a word
    neighbours   two adjacent words act together
    noise        what none of these explain

All of them grow or shrink with the number of words left, and share one weight for each word.
The priors were tuned on the benchmark's tuning texts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from modaudit.experiments.explain.stop_list import english_stop_words
from modaudit.experiments.explain.tokens import Masks
from modaudit.stats.estimate import Floats

# Mean and standard deviation of each parameter's normal prior. Variances and rates are logarithms.
_SHARED_PRIORS = {
    "size": (-2.2, 2.0),
    "drift": (-2.0, 2.0),
    "words": (-2.2, 2.0),
    "diluted": (-3.0, 2.0),
    "context": (-2.8, 2.0),
    "neighbours": (-3.8, 2.0),
    "noise": (-7.3, 2.0),
    "context rate": (0.5, 0.7),
    "size rate": (1.5, 0.5),
    "amplitude": (0.5, 1.0),
    "late amplitude": (0.0, 1.0),
}
_WEIGHT_SD = 1.3
_LENGTH_SCALE_SD = 0.3
_WEIGHT_IN_CONTEXT = 0.7
_STOP_WORD, _LOG_LENGTH, _FIRST_WORD = -1.0, 0.6, 1.0  # shifts of a word's log weight
_LEVEL_VARIANCE = 4.0
_BLOCK = 8000  # covariances computed at once: few enough for the processor's cache


class Prior(NamedTuple):
    """A normal prior over the parameters of a kernel. Its last ones are those of `Kernel`."""

    means: Floats
    deviations: Floats
    kernel: Callable[[Floats], "Kernel"]

    def noisier(self, log_factor: float) -> "Prior":
        means = self.means.copy()
        means[list(_SHARED_PRIORS).index("noise") - len(_SHARED_PRIORS)] += log_factor
        return self._replace(means=means)


def stop_words(tokens: Sequence[str]) -> Floats:
    """1 for each English stop word, and else 0."""
    return np.array([token.lower() in english_stop_words() for token in tokens], dtype=float)


def log_weights(tokens: Sequence[str]) -> Floats:
    """How much each word should matter, by its form and place alone."""
    weights: Floats = _LOG_LENGTH * np.log([min(len(token), 10) for token in tokens])
    weights += _STOP_WORD * stop_words(tokens)
    weights[0] += _FIRST_WORD
    return weights


def prior(tokens: Sequence[str]) -> Prior:
    """Over word weights, word length scales and shared parameters."""
    n = len(tokens)
    means, deviations = np.array(list(_SHARED_PRIORS.values())).T
    return Prior(
        np.r_[log_weights(tokens), np.zeros(n), means],
        np.r_[np.full(n, _WEIGHT_SD), np.full(n, _LENGTH_SCALE_SD), deviations],
        Kernel,
    )


class Subsets(NamedTuple):
    """What the kernel needs to know of some masks, a row each."""

    kept: Floats
    pairs: Floats
    size: Floats
    size_features: Floats  # the log amplitude is linear in these

    @classmethod
    def of(cls, masks: Masks) -> "Subsets":
        kept = masks.astype(np.float64)
        n = masks.shape[1]
        share = kept.mean(axis=1)
        # The first few masks change a text most, so sizes are stretched near the whole text.
        late = 1 - np.log1p(n * (1 - share)) / np.log1p(n)
        features = np.column_stack([share - 0.5, 2 * late - 0.6])
        return cls(kept, kept[:, 1:] * kept[:, :-1], (share + late) / 2, features)

    def take(self, rows: slice) -> "Subsets":
        return Subsets(*(part[rows] for part in self))


class _Components(NamedTuple):
    gap: Floats
    size: Floats
    drift: Floats
    words: Floats
    context: Floats
    neighbours: Floats


class Kernel:
    def __init__(self, parameters: Floats) -> None:
        n = (len(parameters) - len(_SHARED_PRIORS)) // 2
        weights, scales, shared = parameters[:n], parameters[n : 2 * n], parameters[2 * n :]
        *self._variances, self._noise, context_rate, self._size_rate = np.exp(shared[:-2]).tolist()
        self._amplitude_weights = shared[-2:]
        self._shares: Floats = _softmax(weights)
        self._rates: Floats = context_rate * _softmax(_WEIGHT_IN_CONTEXT * weights + scales)
        self._roots = np.sqrt(self._shares)
        self._drift = self._roots * (3 / np.sqrt(n))
        self._pair_shares = 4 * self._roots[1:] * self._roots[:-1]

    def _amplitude(self, a: Subsets) -> Floats:
        return np.exp(a.size_features @ self._amplitude_weights)

    def _components(self, a: Subsets, b: Subsets) -> _Components:
        gap = np.subtract.outer(a.size, b.size) ** 2 * self._size_rate
        distance = (a.kept * self._rates) @ (1 - 2 * b.kept).T + b.kept @ self._rates
        return _Components(
            gap,
            np.exp(-gap),
            _outer(a.kept @ self._drift, b.kept @ self._drift),
            (a.kept * (4 * self._shares)) @ b.kept.T,
            np.exp(-distance),
            (a.pairs * self._pair_shares) @ b.pairs.T,
        )

    def _sum(self, parts: _Components) -> Floats:
        size, drift, words, diluted, context, neighbours = self._variances
        total: Floats = (
            size * parts.size
            + drift * parts.drift
            + parts.words * (words + diluted * parts.size)
            + parts.context * (context + neighbours * parts.neighbours)
        )
        return total

    def between(self, a: Subsets, b: Subsets) -> Floats:
        """The covariance of each row of `a` with each of `b`, noise apart."""
        total = _outer(self._amplitude(a), self._amplitude(b))
        total *= self._sum(self._components(a, b)) if len(a.size) == 1 else self._large_sum(a, b)
        total += _LEVEL_VARIANCE
        return total

    def _large_sum(self, a: Subsets, b: Subsets) -> Floats:
        """`_sum` of the components, to the last bit. Much of a fit's time goes here."""
        size, drift, words, diluted, context, neighbours = self._variances
        b_drift, b_signs, b_rates = b.kept @ self._drift, (2 * b.kept - 1).T, b.kept @ self._rates
        sizes, which = np.unique(a.size, return_inverse=True)
        near = np.exp(-((sizes[:, None] - b.size) ** 2 * self._size_rate))
        total: Floats = (size * near)[which]
        by_words = words + diluted * near
        step = max(_BLOCK // len(b.size), 16)
        for start in range(0, len(a.size), step):
            rows = slice(start, start + step)
            kept, block = a.kept[rows], total[rows]
            part = _outer(kept @ self._drift, b_drift)
            block += np.multiply(part, drift, out=part)
            np.matmul(kept * (4 * self._shares), b.kept.T, out=part)
            block += np.multiply(part, by_words[which[rows]], out=part)
            np.matmul(kept * self._rates, b_signs, out=part)
            part -= b_rates
            together = (a.pairs[rows] * self._pair_shares) @ b.pairs.T
            together *= neighbours
            together += context
            together *= np.exp(part, out=part)
            block += together
        return total

    def variance(self, a: Subsets) -> Floats:
        """The diagonal of `between(a, a)`."""
        one = np.ones(len(a.size))
        words, pairs = a.kept @ (4 * self._shares), a.pairs @ self._pair_shares
        parts = _Components(0 * one, one, (a.kept @ self._drift) ** 2, words, one, pairs)
        return self._sum(parts) * self._amplitude(a) ** 2 + _LEVEL_VARIANCE

    def noise(self, a: Subsets) -> Floats:
        variances: Floats = self._noise * self._amplitude(a) ** 2
        return variances

    def with_gradient(self, a: Subsets) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The covariance within `a`, noise included, and the chain rule: from a symmetric
        gradient by that matrix to the gradient by the parameters.
        """
        parts, amplitude = self._components(a, a), self._amplitude(a)
        amplitudes = _outer(amplitude, amplitude)
        total = self._sum(parts)
        total.flat[:: len(total) + 1] += self._noise

        def chain_rule(outer: Floats) -> Floats:
            size, drift, words, diluted, context, neighbours = self._variances
            g = outer * amplitudes
            by_size, by_context = g * parts.size, g * parts.context
            by_variances = [
                by_size.sum(),
                np.vdot(g, parts.drift),
                np.vdot(g, parts.words),
                np.vdot(by_size, parts.words),
                by_context.sum(),
                np.vdot(by_context, parts.neighbours),
                g.trace(),
            ]
            by_shares = 4 * self._shares * _quadratic(words * g + diluted * by_size, a.kept)
            by_shares += drift * self._drift * (g @ (a.kept @ self._drift) @ a.kept)
            by_pairs = neighbours / 2 * self._pair_shares * _quadratic(by_context, a.pairs)
            by_shares[1:] += by_pairs
            by_shares[:-1] += by_pairs
            near = by_context * (context + neighbours * parts.neighbours)
            by_rates = 2 * self._rates * (_quadratic(near, a.kept) - near.sum(axis=1) @ a.kept)
            by_scales = by_rates - self._rates * (by_rates.sum() / self._rates.sum())
            return np.concatenate(
                [
                    by_shares - self._shares * by_shares.sum() + _WEIGHT_IN_CONTEXT * by_scales,
                    by_scales,
                    np.multiply(by_variances, [*self._variances, self._noise]),
                    [by_rates.sum(), -np.vdot(by_size * parts.gap, size + diluted * parts.words)],
                    2 * (g * total).sum(axis=1) @ a.size_features,
                ]
            )

        return total * amplitudes + _LEVEL_VARIANCE, chain_rule


def _softmax(values: Floats) -> Floats:
    """SciPy's spends most of its time checking so short an array."""
    powers: Floats = np.exp(values - values.max())
    powers /= powers.sum()
    return powers


def _outer(a: Floats, b: Floats) -> Floats:
    products: Floats = np.dot(a[:, None], b[None])  # BLAS is quicker than np.outer
    return products


def _quadratic(matrix: Floats, columns: Floats) -> Floats:
    """The quadratic form of `matrix` for each column."""
    forms: Floats = (matrix @ columns * columns).sum(axis=0)
    return forms
