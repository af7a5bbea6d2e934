"""What a moderator's answers about whole texts say of each word, at no further query.

It is a ridge regression of the scores' logit on the words of each text. A word's effect is its own
part plus those of its runs of letters, so that a rare word borrows from words spelt like it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from modaudit.stats.estimate import Floats
from modaudit.words import UNSPACED

LEAST_TEXTS = 50
_MOST_CHARACTERS = 2_000_000  # of all the texts fitted, so that a million texts take no longer
_LONGEST_TEXT = 2000
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s]")
_RUNS, _LONGEST_WORD = (3, 4, 5), 20
_OWN_SHARE = 0.4  # of a word's prior variance; its runs of letters have the rest
_NOISE = 2.0  # the variance that words leave unexplained, over the prior variance of one word
_COMMON = 20  # a feature that is seen so often has half the prior variance
_LEVEL = 1e4  # the intercept's prior variance, times the number of texts
_MOST_REPEATS = 3
_CROWDING = 4  # how much less an answer says of a word, for the other unknown words beside it
_USUAL_WORDS = 20
_DILUTION = 0.5  # a word counts for less in a long text, by this power of the length
_EDGE = 0.01  # scores nearer to 0 or 1 say no more, and verdicts have a logit
# Coarse, since the last digits differ between processors and would lead to other queries.
_GRID = 256


class WordPrior(NamedTuple):
    """For each token of a text, how far it should raise the score's logit."""

    effects: Floats
    deviations: Floats  # the standard deviation of each effect


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _features(word: str) -> list[str]:
    """The word itself, and then its runs of letters."""
    marked = f"<{word[:_LONGEST_WORD]}>"
    return [f" {word}", *(marked[at : at + n] for n in _RUNS for at in range(len(marked) - n + 1))]


def _counts(rows: Sequence[Sequence[str]], columns: dict[str, int]) -> sparse.csr_array:
    """How often each row has each of `columns`, which has all their entries."""
    ends = np.cumsum([0, *map(len, rows)])
    found = np.fromiter(map(columns.__getitem__, chain.from_iterable(rows)), np.int64, ends[-1])
    return sparse.csr_array((np.ones(len(found)), found, ends), shape=(len(rows), len(columns)))


def _numbered(rows: Iterable[Iterable[str]]) -> dict[str, int]:
    return {each: at for at, each in enumerate(dict.fromkeys(chain.from_iterable(rows)))}


def _loadings(features: Sequence[Sequence[str]], columns: dict[str, int]) -> sparse.csr_array:
    """From the features' effects to the words', so that every word has a prior variance of 1."""
    matrix = _counts(features, columns)
    runs = np.diff(matrix.indptr) - 1
    matrix.data[:] = np.repeat(np.sqrt((1 - _OWN_SHARE) / runs), runs + 1)
    matrix.data[matrix.indptr[:-1]] = np.sqrt(_OWN_SHARE)
    return matrix


def _dilution(words: Floats) -> Floats:
    return ((_USUAL_WORDS + 4) / (words + 4)) ** _DILUTION


def _rounded(values: Floats) -> Floats:
    return np.round(values * _GRID) / _GRID


@dataclass(frozen=True, eq=False)
class WordModel:
    texts: int  # how many answers it was fitted to
    _columns: dict[str, int]
    _effects: Floats
    _variances: Floats  # as shares of the prior variance
    _scale: float  # the prior standard deviation of a word's effect

    @classmethod
    def fit(cls, texts: Sequence[str], scores: Floats) -> Self | None:
        """None with too few answers, or if they are all alike. A missing score is NaN.

        It depends on the texts' order only where there are too many to use them all.
        """
        from scipy.sparse.linalg import LinearOperator, cg  # slow to import

        answers = _chosen(texts, np.asarray(scores, float))
        logits = logit(np.clip([score for _, score in answers], _EDGE, 1 - _EDGE))
        if len(answers) < LEAST_TEXTS or np.ptp(logits) < 1e-6:
            return None
        words = [_words(text) for text, _ in answers]
        vocabulary = _numbered(words)
        features = [_features(word) for word in vocabulary]
        columns = _numbered(features)
        loadings = _loadings(features, columns)
        counts = _counts(words, vocabulary)
        counts.data *= np.repeat(_dilution(lengths := np.diff(counts.indptr)), lengths)
        counts.sum_duplicates()
        counts.data = np.minimum(counts.data, _MOST_REPEATS)
        seen = loadings.power(2).T @ counts.power(2).sum(axis=0)
        # Common words need no wide prior, and with one the solver takes many more steps.
        variances = 1 / (1 + seen / _COMMON)

        def effects(weights: Floats) -> Floats:
            return np.asarray(variances * (loadings.T @ (counts.T @ weights)))

        def covariance(weights: Floats) -> Floats:
            by_words = counts @ (loadings @ effects(weights))
            return np.asarray(by_words + _NOISE * weights + weights.mean() * _LEVEL)

        target = logits - logits.mean()
        system = LinearOperator((len(target),) * 2, covariance, dtype=float)
        weights = cg(system, target, rtol=1e-7, maxiter=1000)[0]
        return cls(
            len(answers),
            columns,
            effects(weights),
            1 / (1 + seen / (_CROWDING * _NOISE)),
            float(np.sqrt(target @ weights / len(target))),
        )

    def prior(self, tokens: Sequence[str], length: int | None = None) -> WordPrior:
        """For the tokens of one whole text. A token may be a phrase, or part of a word."""
        words = [_words(token) for token in tokens]
        vocabulary = _numbered(words)
        features = [_features(word) for word in vocabulary]
        columns = _numbered(features)
        places = np.array([self._columns.get(feature, -1) for feature in columns], dtype=int)
        loadings, counts = _loadings(features, columns), _counts(words, vocabulary)
        effects = counts @ (loadings @ np.where(places < 0, 0, self._effects[places]))
        variances = counts @ (loadings.power(2) @ np.where(places < 0, 1, self._variances[places]))
        dilution = _dilution(np.asarray(length or counts.sum()))
        deviations = np.sqrt(variances) * self._scale * dilution
        return WordPrior(_rounded(effects * dilution), _rounded(deviations) + 1 / _GRID)

    def in_texts(self, tokens: Sequence[str], lengths: Floats) -> WordPrior:
        """For the tokens of many texts at once. `lengths` are those of their texts, in words."""
        distinct = _numbered([tokens])
        usual = self.prior(list(distinct), _USUAL_WORDS)
        places = np.fromiter(map(distinct.__getitem__, tokens), np.int64, len(tokens))
        return WordPrior(*(part[places] * _dilution(lengths) for part in usual))


def _chosen(texts: Sequence[str], scores: Floats) -> list[tuple[str, float]]:
    """Each answer once, or as many as the limit allows, evenly spread."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    rows = np.flatnonzero(~np.isnan(scores) & (lengths <= _LONGEST_TEXT))
    rows = rows[:: 1 + lengths[rows].sum() // _MOST_CHARACTERS]
    return sorted({(texts[row], scores[row]) for row in rows.tolist()})
