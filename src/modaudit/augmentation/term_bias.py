"""What a table teaches a model about each identity term, as a linear model sees it.

Equal hateful shares for all terms would not do. A term's weight rests on what the other words of
its texts leave unexplained, and a twin changes that by its own residual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from modaudit.seeding import seeded_uniform

_WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+"
_MOST_WITHOUT_TERMS = 100_000  # texts; more would only slow the fit
_LEAST_FREQUENCY = 5  # for a term's idf, which falls as soon as it gets twins
_C = 2.0  # the inverse of the penalty; models of text are mostly tuned to between 1 and 10


@dataclass
class Bias:
    """In units of the loss's gradient, so that a twin adds its source's `step` to each term."""

    excess: dict[str, float]  # above 0, the term makes a text look more hateful than it should
    step: Mapping[int, float]  # by row
    slack: float  # a typical step
    odds: dict[str, float]  # the excess as a factor on a typical text's odds of being hateful


class TermBias:
    """A term should weigh nothing, or as little as its dominant twin where that is less."""

    def __init__(
        self, rows: pl.DataFrame, twins: Mapping[str, Sequence[str]], terms: Sequence[str]
    ) -> None:
        """`rows` has `row`, `label`, `terms` and `rest`."""
        self._twins, self._names = twins, {name: at for at, name in enumerate(terms)}
        is_plain = (rows["terms"].list.len() == 0).to_numpy()
        chance = np.where(is_plain, min(1, _MOST_WITHOUT_TERMS / max(is_plain.sum(), 1)), 1)
        is_in = seeded_uniform(rows["rest"], 0, "term bias") < chance
        rows, self._weights = rows.filter(is_in), 1 / chance[is_in]
        # The word that is added keeps the vocabulary from being empty.
        texts = (rows["rest"] + " _").to_list()
        self._words = TfidfVectorizer(token_pattern=_WORD, norm=None).fit_transform(texts)
        self._labels = rows["label"].to_numpy()
        self._place = {row: at for at, row in enumerate(rows["row"])}
        self._sources = list(range(rows.height))
        self._terms: list[Sequence[str]] = rows["terms"].to_list()

    def add(self, row: int, terms: Sequence[str]) -> None:
        """A twin of that row."""
        self._sources.append(self._place[row])
        self._terms.append(terms)

    def measure(self) -> Bias:
        labels, weights = self._labels[self._sources], self._weights[self._sources]
        if labels.min() == labels.max():
            return Bias(dict.fromkeys(self._names, 0.0), dict.fromkeys(self._place, 0.0), 0.0, {})
        has = self._term_matrix()
        idf = 1 + np.log(weights.sum() / np.clip(has.sum(axis=0), _LEAST_FREQUENCY, weights.sum()))
        features = sparse.hstack([has * idf, self._words[self._sources]], format="csr")
        scale = 1 / np.sqrt(np.asarray(features.power(2).sum(axis=1)).ravel())
        features = sparse.diags_array(scale) @ features
        model = LogisticRegression(C=_C, solver="liblinear", random_state=0)
        chances = model.fit(features, labels, weights).predict_proba(features)[:, 1]
        weight = dict(zip(self._names, model.coef_[0][: len(idf)] * idf, strict=True))
        gaps = np.array([own - self._due(term, weight) for term, own in weight.items()])
        curvature = has.T @ (scale**2 * chances * (1 - chances)) + 1 / (_C * idf**2)
        steps = (labels - chances) * scale
        return Bias(
            excess=dict(zip(self._names, (gaps * curvature).tolist(), strict=True)),
            step=dict(zip(self._place, steps.tolist(), strict=False)),
            slack=float(np.median(np.abs(steps))),
            odds=dict(zip(self._names, np.exp(gaps * np.median(scale)).tolist(), strict=True)),
        )

    def _due(self, term: str, weight: Mapping[str, float]) -> float:
        return min(0.0, sum(weight[twin] for twin in self._twins.get(term, ())))

    def _term_matrix(self) -> sparse.csr_array:
        columns = np.array([self._names[t] for t in chain.from_iterable(self._terms)], np.int32)
        starts = np.cumsum([0, *map(len, self._terms)], dtype=np.int32)
        shape = len(self._terms), len(self._names)
        return sparse.csr_array((np.ones(len(columns)), columns, starts), shape)
