"""A guess at every word's Shapley value, at no query. It only says which words to measure."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from modaudit.experiments.explain.word_model import WordModel
from modaudit.stats.estimate import Floats

# Coarse, since the last digits differ between processors and would lead to other queries.
DIGITS = 4

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)
_SHOWN = (_NODES + 1) / 2  # shares of a text's other words
_EDGE = 0.005  # keeps the logit of 0 and 1 finite
_OPTIMISM = 0.5  # in standard deviations, so that words of which little is known get their turn


@dataclass(frozen=True)
class Forecaster:
    """Takes all tokens of some texts, as `word` with its text's `row` and `score`."""

    model: WordModel | None
    baseline: float
    sign: int  # of a value that pushes towards the error
    step: float  # of the scores; 0 if they are smooth

    def pushes(self, tokens: pl.DataFrame) -> Floats:
        """How far each token may push its text's score towards the error."""
        score, length = tokens["score"].to_numpy(), _in_text(tokens, np.ones(tokens.height))
        effect, deviation = self._effects(tokens)
        edge = max(_EDGE, self.step / 2)
        whole = logit((score.clip(0, 1) + edge) / (1 + 2 * edge))
        # With a random share of the others shown, the logit is about normal.
        mean = whole[:, None] - np.outer(_in_text(tokens, effect) - effect, 1 - _SHOWN)
        squares = _in_text(tokens, effect**2 + deviation**2) - effect**2
        damping = 1 / np.sqrt(1 + np.pi / 8 * np.outer(squares, _SHOWN * (1 - _SHOWN)))

        def value(own: Floats) -> Floats:
            added = expit(mean * damping) - expit((mean - own[:, None]) * damping)
            return np.asarray(added @ _NODE_WEIGHTS * (0.5 + edge))

        # A text's values sum to its score less the baseline.
        rest = (score - self.baseline - _in_text(tokens, value(effect))) / length
        return np.asarray(self.sign * (value(effect + self.sign * _OPTIMISM * deviation) + rest))

    def summed_effects(self, tokens: pl.DataFrame) -> Floats:
        """For each token, the expected logit of its text, but for a constant."""
        return _in_text(tokens, self._effects(tokens)[0])

    def _effects(self, tokens: pl.DataFrame) -> tuple[Floats, Floats]:
        if self.model is None:
            return np.zeros(tokens.height), np.zeros(tokens.height)
        lengths = _in_text(tokens, np.ones(tokens.height))
        return self.model.in_texts(tokens["word"].to_list(), lengths)


def _in_text(tokens: pl.DataFrame, values: Floats) -> Floats:
    """For each token, the sum over its text."""
    row = tokens["row"].to_numpy()
    return np.asarray(np.bincount(row, values)[row])
