"""People label the texts that were drawn from a dataset. Nothing here knows a score."""

from modaudit.coding.labels.store import Draw, add_draw
from modaudit.coding.labels.summary import (
    MARKS,
    Labels,
    agreement,
    labels_to_show,
    read_labels,
    waiting_notices,
)

__all__ = [
    "MARKS",
    "Draw",
    "Labels",
    "add_draw",
    "agreement",
    "labels_to_show",
    "read_labels",
    "waiting_notices",
]
