"""Describable sets of texts with far more errors than the rest. It asks nothing."""

from modaudit.experiments.weak_spots.experiment import WeakSpots

__all__ = ["WeakSpots"]
