"""From a figure to its texts: the errors and pairs that the page holds, as JSON."""

from modaudit.report.texts.holding import held_texts

__all__ = ["held_texts"]
