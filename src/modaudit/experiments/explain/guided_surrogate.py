"""One text's Shapley values under the method "guided": the surrogate, led by a word model."""

from collections.abc import Sequence
from functools import cached_property

from modaudit.experiments.explain.design import Search
from modaudit.experiments.explain.guided_kernel import guided_prior
from modaudit.experiments.explain.kernel import Prior
from modaudit.experiments.explain.surrogate import Surrogate
from modaudit.experiments.explain.word_model import WordPrior


class GuidedSurrogate(Surrogate):
    _name = "guided"
    # Judging fewer subsets more precisely finds better ones.
    _search = Search(candidates=200, points=500, steps=3)
    _final_points, _final_evaluations = 2000, 20

    def __init__(
        self, tokens: Sequence[str], budget: int | None, seed: int, words: WordPrior
    ) -> None:
        super().__init__(tokens, budget, seed)
        self._words = words

    @cached_property
    def _prior(self) -> Prior:
        return guided_prior(self._tokens, self._words)
