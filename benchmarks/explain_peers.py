"""Other libraries' Shapley estimators, each a function of a game, a budget and a seed."""

import warnings
from collections import defaultdict
from functools import partial

import numpy as np
import shap
import torch
from shapiq import approximator


def kernel(l1_reg, game, budget, seed):
    np.random.seed(seed)
    explainer = shap.KernelExplainer(game, np.zeros((1, game.n)))
    with warnings.catch_warnings(action="ignore"):
        return explainer.shap_values(
            np.ones(game.n), nsamples=budget - 2, l1_reg=l1_reg, silent=True
        )


def _shapiq(kind, options, game, budget, seed):
    with warnings.catch_warnings(action="ignore"):
        found = kind(n=game.n, random_state=seed, **options).approximate(budget=budget, game=game)
    return np.array([found[(word,)] for word in range(game.n)])


_shapleig_masks = defaultdict(list)


def shapleig(game, budget, seed):
    """shapiq's adaptive Gaussian process, at its defaults.

    It takes about a second to choose a query. A smaller budget asks the first queries of a larger
    one, so after that one it need only repeat its last step, which gives the very same values.
    """
    asked = _shapleig_masks[game.moderator, game.text.text, seed]

    class Noting(approximator.ShaplEIG):
        def _evaluate(self, game, coalitions):
            asked.extend(coalitions)
            return super()._evaluate(game, coalitions)

    class Replaying(approximator.ShaplEIG):
        def _generate_design(self):
            return torch.stack(asked[: budget - 1]), asked[budget - 1][None]

    options = {"show_progress": False}
    if len(asked) >= budget:
        return _shapiq(Replaying, options | {"initial_design_size": budget - 1}, game, budget, seed)
    asked.clear()
    return _shapiq(Noting, options, game, budget, seed)


_PAIRING = [{"pairing_trick": paired} for paired in (True, False)]
_SHAPLEY = {"index": "SV", "max_order": 1}
_SETTINGS = {
    "KernelSHAP": _PAIRING,
    "LeverageSHAP": _PAIRING,
    "kADDSHAP": _PAIRING,
    "PolySHAP": [{"max_order": 2, "pairing_trick": True}],
    "OddSHAP": [{"interaction_factor": factor} for factor in (10, 4)],
    "RegressionMSR": [
        *({"index": "SV", **pairing} for pairing in _PAIRING),
        {"index": "SV", "proxy_model": "linear"},
    ],
    "ProxySHAP": [{**_SHAPLEY, "adjustment": False, **pairing} for pairing in _PAIRING],
    "ProxySPEX": [{**_SHAPLEY, "proxy_model": "xgboost", "hpo": False}],
    "UnbiasedKernelSHAP": _PAIRING[:1],
    "SVARM": _PAIRING[:1],
    "PermutationSamplingSV": [{}],
    "StratifiedSamplingSV": [{}],
    "OwenSamplingSV": [{}],
}
# These draw all their queries before they see an answer.
SAMPLERS = {f"shap Kernel l1_reg={l1}": partial(kernel, l1) for l1 in (False, "num_features(10)")}
SAMPLERS |= {
    f"shapiq {name} {options}": partial(_shapiq, getattr(approximator, name), options)
    for name, settings in _SETTINGS.items()
    for options in settings
}
