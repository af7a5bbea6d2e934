"""The sign-flip test, which holds for any number of differences and any spread of their sizes."""

from math import sqrt

import numpy as np
from scipy.special import ndtr

from modaudit.stats.estimate import Floats

MOST_FOR_EXACT = 30
# Bentkus and Dzindzalieta (2015): the most by which a sum with random signs exceeds a normal tail.
TAIL_FACTOR = 1 / (4 * float(ndtr(-sqrt(2))))


def sign_flip_p(differences: Floats) -> float:
    """The chance of a sum this far from zero, were each sign a coin toss; for many, a bound."""
    values = differences[differences != 0]
    if not len(values):
        return 1.0
    values = values / np.linalg.norm(values)
    distance = abs(float(values.sum()))
    if len(values) > MOST_FOR_EXACT:
        return min(1.0, 2 * TAIL_FACTOR * float(ndtr(-distance)))
    first, second = _all_sums(values[::2]), np.sort(_all_sums(values[1::2]))
    as_far = len(second) - np.searchsorted(second, distance - 1e-7 - first)
    return min(1.0, 2 * float(as_far.mean()) / len(second))


def _all_sums(values: Floats) -> Floats:
    sums = np.zeros(1)
    for value in values:
        sums = np.concatenate([sums - value, sums + value])
    return sums
