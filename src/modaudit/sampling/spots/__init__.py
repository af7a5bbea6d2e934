"""Describable sets of texts in which an outcome is far more common than in the rest."""

from modaudit.sampling.spots.conditions import Conditions
from modaudit.sampling.spots.finding import Search, Spot, confirmed, find_spots, search_texts

__all__ = ["Conditions", "Search", "Spot", "confirmed", "find_spots", "search_texts"]
