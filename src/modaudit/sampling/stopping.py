"""Early stopping: take more of a cell, such as a group and label, only while it is imprecise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Floats

# Few, spaced looks leave chance little room to stop the asking at a flattering moment.
_LEAST_GROWTH = 1.05


class Growth(NamedTuple):
    """A cell grows by a power of the factor by which its interval is too wide."""

    power: int
    most: float
    whole: bool  # its size is a count, not a share


def until_precise(
    look: Callable[[Floats], Floats], sizes: Floats, precision: float, growth: Growth
) -> None:
    """`look` brings each cell up to its size, and returns its `margin`: 0 if it cannot grow."""
    while (wide := ~((excess := look(sizes) / precision) <= 1)).any():
        grown = sizes * np.fmin(excess**growth.power, growth.most).clip(min=_LEAST_GROWTH)
        sizes = np.where(wide, np.ceil(grown) if growth.whole else grown, sizes)


def margin(*interval: ArrayLike | None) -> Floats:
    """From an estimate to the farther end of its interval. NaN without an interval."""
    estimate, low, high = np.array(interval, dtype=np.float64)
    longer: Floats = np.maximum(estimate - low, high - estimate)
    return longer
