"""Experiment 1: how well a moderator detects hate, overall and for each slice of a dataset."""

from modaudit.experiments.performance.asking import asking_order, score
from modaudit.experiments.performance.experiment import Performance
from modaudit.experiments.performance.metrics import measure
from modaudit.experiments.performance.widths import reachable_widths

__all__ = ["Performance", "asking_order", "measure", "reachable_widths", "score"]
