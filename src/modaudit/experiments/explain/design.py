"""Which masked texts to ask about next: those that make the Shapley values most certain."""

from typing import NamedTuple

import numpy as np

from modaudit.experiments.explain.posterior import Posterior
from modaudit.experiments.explain.shapley import draw_subsets, inner_subsets, quadrature
from modaudit.experiments.explain.tokens import Masks

_MOST_NEIGHBOURS = 2500  # over all of a round's search steps, so that long texts stay quick


class Search(NamedTuple):
    """How hard to look for a round's subsets."""

    candidates: int = 400
    points: int = 200  # of the quadrature that judges them
    steps: int = 6


def first_round(n: int, count: int, rng: np.random.Generator) -> Masks:
    """Complementary pairs, spread evenly over sizes."""
    pairs = count // 2
    places = (np.arange(pairs) + rng.random()) / pairs
    sizes = 1 + (places * (n - 1) / 2).astype(int)
    return np.unique(draw_subsets(n, sizes, rng), axis=0)


def _not_asked(drawn: Masks, asked: Masks) -> Masks:
    """Each subset once."""
    bits = np.uint64(1) << np.arange(asked.shape[1], dtype=np.uint64)
    _, first = np.unique(np.vstack([asked, drawn]) @ bits, return_index=True)
    return drawn[first[first >= len(asked)] - len(asked)]


def _candidates(asked: Masks, count: int, search: Search, rng: np.random.Generator) -> Masks:
    """Subsets to choose `count` from: all that are left, or a draw with every size as likely."""
    n, wanted = asked.shape[1], search.candidates + 2 * count
    if 2**n <= 4 * (wanted + len(asked)):
        return _not_asked(inner_subsets(n), asked)
    singles = np.eye(n, dtype=bool)
    others = draw_subsets(n, rng.integers(2, n - 1, wanted // 2), rng)
    return _not_asked(np.vstack([singles, ~singles, others]), asked)


def random_round(asked: Masks, count: int, rng: np.random.Generator) -> Masks:
    return rng.permutation(_candidates(asked, count, Search(), rng))[:count]


class QueryDesign:
    def __init__(
        self, posterior: Posterior, n: int, search: Search, rng: np.random.Generator
    ) -> None:
        points, weights = quadrature(n, search.points, rng)
        self._posterior, self._search, self._rng = posterior, search, rng
        self._at_points = posterior.predict(points)
        self._weights = weights * self._at_points.slope

    def next_round(self, asked: Masks, count: int) -> Masks:
        """The best of some candidates, improved by showing or hiding one word at a time."""
        n = asked.shape[1]
        chosen = self._most_informative(_candidates(asked, count, self._search, self._rng), count)
        for _ in range(min(self._search.steps, _MOST_NEIGHBOURS // (count * n))):
            neighbours = (chosen[:, None] ^ np.eye(n, dtype=bool)).reshape(-1, n)
            nearby = _not_asked(np.vstack([chosen, neighbours]), asked)
            before, chosen = chosen, self._most_informative(nearby, count)
            if not len(_not_asked(chosen, before)):
                break
        return chosen

    def _most_informative(self, candidates: Masks, count: int) -> Masks:
        """Greedily, each choice allowing for what those before it will reveal."""
        prediction = self._posterior.predict(candidates)
        with_values = self._posterior.covariance(self._weights, self._at_points, prediction)
        variance = prediction.variance + prediction.noise
        # Ties go by the seed and not by rounding errors, which differ between machines.
        tie_break = 1 + 1e-3 * self._rng.random(len(candidates))
        chosen: list[int] = []
        revealed = np.zeros((count, len(candidates)))
        for turn in range(min(count, len(candidates))):
            gain = (with_values**2).sum(axis=0) / variance * tie_break
            gain[chosen] = -1
            best = int(gain.argmax())
            deviation = np.sqrt(variance[best])
            column = self._posterior.column(prediction, best)
            revealed[turn] = (column - revealed[:turn, best] @ revealed[:turn]) / deviation
            with_values -= np.multiply.outer(with_values[:, best] / deviation, revealed[turn])
            variance = np.maximum(variance - revealed[turn] ** 2, prediction.noise)
            chosen.append(best)
        return candidates[chosen]
