"""Experiment 1: how well a moderator detects hate, overall and for each slice of a dataset."""

from modaudit.experiments.performance.asking import asking_order, score
from modaudit.experiments.performance.metrics import measure
from modaudit.experiments.performance.shared import on_shared_texts
from modaudit.experiments.performance.widths import reachable_widths

__all__ = ["asking_order", "measure", "on_shared_texts", "reachable_widths", "score"]
