"""What a table teaches a model about each identity term, as a linear model sees it.

Equal hateful shares for all terms would not do. A term's weight rests on what the other words of
its texts leave unexplained, and a twin changes that by its own residual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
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
        self._rows = rows["row"].to_list()
        # The word that is added keeps the vocabulary from being empty.
        self._words = CountVectorizer(token_pattern=_WORD).fit([*rows["rest"], "_"])
        self._counts, self._labels = self._counts_of(rows), rows["label"].to_numpy()

    def add(self, twins: pl.DataFrame) -> None:
        if twins.height:
            self._counts = sparse.vstack([self._counts, self._counts_of(twins)], format="csr")
            self._labels = np.append(self._labels, twins["label"].to_numpy())
            self._weights = np.append(self._weights, np.ones(twins.height))

    def measure(self) -> Bias:
        labels, weights = self._labels, self._weights
        if labels.min() == labels.max():
            return Bias(dict.fromkeys(self._names, 0.0), dict.fromkeys(self._rows, 0.0), 0.0, {})
        has, total = self._counts > 0, weights.sum()
        idf = 1 + np.log(total / np.clip(has.T @ weights, _LEAST_FREQUENCY, total))
        features = self._counts @ sparse.diags_array(idf)
        scale = 1 / np.sqrt(features.power(2).sum(axis=1).clip(min=idf.max() ** 2))
        features = sparse.diags_array(scale) @ features
        has, idf = has[:, : len(self._names)], idf[: len(self._names)]
        model = LogisticRegression(C=_C, solver="liblinear", random_state=0)
        chances = model.fit(features, labels, weights).predict_proba(features)[:, 1]
        weight = dict(zip(self._names, model.coef_[0][: len(idf)] * idf, strict=True))
        gaps = np.array([own - self._due(term, weight) for term, own in weight.items()])
        curvature = has.T @ (scale**2 * chances * (1 - chances)) + 1 / (_C * idf**2)
        steps = (labels - chances) * scale
        return Bias(
            excess=dict(zip(self._names, (gaps * curvature).tolist(), strict=True)),
            step=dict(zip(self._rows, steps.tolist(), strict=False)),
            slack=float(np.median(np.abs(steps))),
            odds=dict(zip(self._names, np.exp(gaps * np.median(scale)).tolist(), strict=True)),
        )

    def _due(self, term: str, weight: Mapping[str, float]) -> float:
        return min(0.0, sum(weight[twin] for twin in self._twins.get(term, ())))

    def _counts_of(self, rows: pl.DataFrame) -> sparse.csr_array:
        """The terms' columns come first."""
        terms = CountVectorizer(analyzer=list, vocabulary=self._names)
        parts = terms.transform(rows["terms"].to_list()), self._words.transform(rows["rest"])
        return sparse.csr_array(sparse.hstack(parts), dtype=np.float64)
