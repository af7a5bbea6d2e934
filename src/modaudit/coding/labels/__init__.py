"""People label the texts that were drawn from a dataset. Nothing here knows a score."""

from modaudit.coding.labels.store import Draw, add_draw
from modaudit.coding.labels.summary import Labels, agreement, labels_to_show, read_labels

__all__ = ["Draw", "Labels", "add_draw", "agreement", "labels_to_show", "read_labels"]
