"""A guess at every word's Shapley value, at no query. It only says which words to measure."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from modaudit.experiments.explain.word_model import WordModel
from modaudit.stats.estimate import Floats

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)
_SHOWN = (_NODES + 1) / 2  # shares of a text's other words
_EDGE = 0.005  # keeps the logit of 0 and 1 finite
_OPTIMISM = 0.5  # in standard deviations, so that words of which little is known get their turn
_WORDS_A_TEXT = 20


def forecast(
    tokens: pl.DataFrame, model: WordModel | None, baseline: float, sign: int, step: float
) -> Floats:
    """How far each token may push its text's score in the direction of `sign`.

    `tokens` has all tokens of its texts, as `row` (from 0 up), `word` and the text's `score`.
    `step` is that of the scores, or 0 if they are smooth.
    """
    row, score = tokens["row"].to_numpy(), tokens["score"].to_numpy()
    length = np.bincount(row)[row]
    even = (score - baseline) / length
    if model is None:
        return np.asarray(sign * even)

    def in_text(values: Floats) -> Floats:
        return np.bincount(row, values)[row]

    effect, deviation = _by_token(model, tokens["word"]) * np.sqrt(
        (_WORDS_A_TEXT + 4) / (length + 4)
    )
    edge = max(_EDGE, step / 2)
    whole = logit((score.clip(0, 1) + edge) / (1 + 2 * edge))
    # With a random share of the others shown, the logit is about normal.
    mean = whole[:, None] - np.outer(in_text(effect) - effect, 1 - _SHOWN)
    variance = np.outer(in_text(effect**2 + deviation**2) - effect**2, _SHOWN * (1 - _SHOWN))
    damping = 1 / np.sqrt(1 + np.pi / 8 * variance)

    def value(own: Floats) -> Floats:
        added = expit(mean * damping) - expit((mean - own[:, None]) * damping)
        return np.asarray(added @ _NODE_WEIGHTS * (0.5 + edge))

    # A text's values sum to its score less the baseline.
    rest = even - in_text(value(effect)) / length
    return np.asarray(sign * (value(effect + sign * _OPTIMISM * deviation) + rest))


def _by_token(model: WordModel, words: pl.Series) -> Floats:
    """Effects and their deviations, as in a text of the usual length."""
    distinct = words.unique().sort()
    known = np.array(model.of_words(distinct.to_list()))
    return known[:, distinct.search_sorted(words).to_numpy()]
