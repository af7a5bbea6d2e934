"""Setting rows aside, so that a choice is not judged on the data that made it."""

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Flags


def held_out(
    clusters: ArrayLike, *, seed: int, share: float = 0.5, strata: ArrayLike | None = None
) -> Flags:
    """True for the rows of a seeded `share` of the clusters. No cluster is split.

    With `strata`, such as labels, each gives that share; a cluster counts in the stratum of its
    first row. A stratum of two clusters or more has some on both sides.
    """
    _, first, cluster = np.unique(np.asarray(clusters), return_index=True, return_inverse=True)
    stratum = np.zeros(len(first)) if strata is None else np.asarray(strata)[first]
    _, stratum = np.unique(stratum, return_inverse=True)
    order = np.random.default_rng(seed % 2**64).permutation(len(first))
    chosen = np.zeros(len(first), dtype=bool)
    for code in np.unique(stratum):
        members = order[stratum[order] == code]
        count = min(max(round(share * len(members)), 1), len(members) - 1)
        chosen[members[:count]] = True
    return chosen[cluster]
