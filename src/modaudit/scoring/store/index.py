"""From digests to row numbers, for a million at once or a few at a time."""

import numpy as np
from numpy.typing import NDArray

from modaudit.scoring.store.blocks import Digests

Rows = NDArray[np.int64]
ABSENT = -1


class DigestIndex:
    """Sorted runs of falling size, merged as they grow, so that adding a few rows stays cheap."""

    def __init__(self) -> None:
        self._runs: list[tuple[NDArray[np.uint64], NDArray[np.uint64], Rows]] = []
        self.size = 0

    def add(self, digests: Digests) -> None:
        """Number the digests on from `size`. A repeated digest is found under its latest row."""
        if not len(digests):
            return
        parts = [(digests[:, 0], digests[:, 1], np.arange(self.size, self.size + len(digests)))]
        merged = len(digests)
        while self._runs and len(self._runs[-1][0]) <= 4 * merged:
            parts.insert(0, self._runs.pop())
            merged += len(parts[0][0])
        high, low, rows = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.argsort(high, kind="stable")
        self._runs.append((high[order], low[order], rows[order]))
        self.size += len(digests)

    def find(self, digests: Digests) -> Rows:
        found = np.full(len(digests), ABSENT)
        order = np.argsort(digests[:, 0])  # searching in order keeps to the processor's cache
        wanted_high, wanted_low = digests[order, 0], digests[order, 1]
        for high, low, rows in self._runs:
            wanted = np.arange(len(digests))
            at = np.searchsorted(high, wanted_high, side="right") - 1
            # One pass, unless two digests share their first half.
            while len(wanted):
                alike = (at >= 0) & (high[at] == wanted_high[wanted])
                wanted, at = wanted[alike], at[alike]
                same = low[at] == wanted_low[wanted]
                found[order[wanted[same]]] = rows[at[same]]
                wanted, at = wanted[~same], at[~same] - 1
        return found
