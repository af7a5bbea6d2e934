"""The paper's explainer."""

import numpy as np
import shap


def partition(game, budget=None, seed=0, **options):
    """shap's Partition explainer and text masker at their defaults, over the game's words."""

    def tokenizer(text, return_offsets_mapping=False):
        spans = game.text.spans if text == game.text.text else []
        return {"input_ids": list(range(len(spans))), "offset_mapping": spans}

    class Masker(shap.maskers.Text):
        def __call__(self, mask, text):
            return (np.array([self._standardize_mask(mask, text)]),)

    np.random.seed(seed)
    explainer = shap.PartitionExplainer(game, Masker(tokenizer, mask_token=0))
    limit = {"max_evals": budget} if budget else {}
    return explainer([game.text.text], silent=True, **limit, **options).values[0]
