"""People name the cause of each sampled error. Nothing here queries a moderator."""

from modaudit.coding.summary import refresh, tables

__all__ = ["refresh", "tables"]
