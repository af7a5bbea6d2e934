"""How long a moderator takes to answer."""

from array import array

import numpy as np


class Latency:
    """Medians over the answered requests or batches of a run. Waiting for a limit is not timed."""

    def __init__(self) -> None:
        self._seconds, self._texts = array("d"), array("d")

    def add(self, seconds: float, texts: int) -> None:
        self._seconds.append(seconds)
        self._texts.append(texts)

    @property
    def seconds(self) -> float | None:
        return float(np.median(self._seconds)) if self._seconds else None

    @property
    def texts(self) -> float | None:
        return float(np.median(self._texts)) if self._texts else None
