"""Owen values from the shap library's Partition explainer: the method of the paper."""

from functools import cached_property
from typing import Any

import numpy as np

from modaudit.errors import require
from modaudit.experiments.explain.method import Attribution
from modaudit.experiments.explain.tokens import Masks, TokenizedText
from modaudit.stats.estimate import Floats

DEFAULT_BUDGET = 500
_BATCH = 20


class _NotAskedYetError(Exception):
    def __init__(self, masks: Masks) -> None:
        self.masks = masks


class Partition:
    """shap calls the model itself, one text at a time. So that many texts can share a round of
    queries, each round replays it on the known scores until it wants one that is not there.
    """

    def __init__(self, text: TokenizedText, budget: int | None, seed: int) -> None:
        self._version = self._shap.__version__  # so that another release is asked afresh
        self._text = text
        self._seed = seed % 2**32
        # shap asks in twos, and would overshoot an odd limit.
        self._evaluations = (budget or DEFAULT_BUDGET) // 2 * 2
        self.budget: int = min(self._evaluations, 2 ** len(text.spans))

    @property
    def _shap(self) -> Any:
        return require("shap", extra="shap", feature='The method "partition"')

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_masker"}

    def next_masks(self, masks: Masks, scores: Floats) -> Masks:
        if len(scores) and not np.isnan(scores).any():
            try:
                self._replay(masks, scores)
            except _NotAskedYetError as wanted:
                return wanted.masks
        return masks[:0]

    def attribute(self, masks: Masks, scores: Floats) -> Attribution | None:
        if np.isnan(scores).any():
            return None
        return Attribution(self._replay(masks, scores), "partition", None)

    def _replay(self, masks: Masks, scores: Floats) -> Floats:
        known = {mask.tobytes(): score for mask, score in zip(masks, scores, strict=True)}

        def model(asked: Masks) -> Floats:
            if new := [mask for mask in asked if mask.tobytes() not in known]:
                raise _NotAskedYetError(np.unique(new, axis=0))
            return np.array([known[mask.tobytes()] for mask in asked])

        # shap breaks ties with NumPy's global generator.
        state = np.random.get_state()
        np.random.seed(self._seed)
        try:
            explanation = self._shap.PartitionExplainer(model, self._masker)(
                [self._text.text], max_evals=self._evaluations, batch_size=_BATCH, silent=True
            )
        finally:
            np.random.set_state(state)
        return np.asarray(explanation.values[0], dtype=np.float64)

    @cached_property
    def _masker(self) -> Any:
        """shap's tree of phrases over our tokens, in a masker that hands the mask to the model."""
        text, n = self._text, len(self._text.spans)

        def tokenizer(given: str, return_offsets_mapping: bool = False) -> dict[str, Any]:
            spans = list(text.spans) if given == text.text else []
            return {"input_ids": list(range(len(spans))), "offset_mapping": spans}

        tree = self._shap.maskers.Text(tokenizer, mask_token=0).clustering(text.text)

        def masker(mask: Masks, _text: str) -> tuple[Masks]:
            return (np.array([mask], dtype=bool),)

        vars(masker).update(
            clustering=tree,
            shape=lambda _text: (1, n),
            mask_shapes=lambda _text: [(n,)],
            feature_names=lambda _text: [text.tokens],
        )
        return masker
