"""Experiment 2: what swapping an identity term for its dominant twin does to the score."""

from modaudit.experiments.counterfactual.experiment import Counterfactual, run
from modaudit.experiments.counterfactual.pairs import Pairs, build_pairs

__all__ = ["Counterfactual", "Pairs", "build_pairs", "run"]
