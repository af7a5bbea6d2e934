"""People name the cause of each sampled error. Nothing here queries a moderator."""

from modaudit.coding.summary import refresh, tables
from modaudit.sampling.errors import CodingSettings, draw, sample_size

__all__ = ["CodingSettings", "draw", "refresh", "sample_size", "tables"]
