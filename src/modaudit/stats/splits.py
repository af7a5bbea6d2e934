"""Setting rows aside, so that a choice is not judged on the data that made it."""

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Flags


def held_out(
    clusters: ArrayLike, *, seed: int, share: float = 0.5, strata: ArrayLike | None = None
) -> Flags:
    """True for the rows of a seeded `share` of the clusters. No cluster is split.

    With `strata`, such as labels, each gives that share; a cluster counts in the highest stratum
    of its rows. A stratum of two clusters or more has some on both sides.
    """
    distinct, cluster = np.unique(np.asarray(clusters), return_inverse=True)
    stratum = np.zeros(len(distinct), dtype=np.int64)
    if strata is not None:
        np.maximum.at(stratum, cluster, np.unique(np.asarray(strata), return_inverse=True)[1])
    order = np.random.default_rng(seed % 2**64).permutation(len(distinct))
    chosen = np.zeros(len(distinct), dtype=bool)
    for code in np.unique(stratum):
        members = order[stratum[order] == code]
        count = min(max(round(share * len(members)), 1), len(members) - 1)
        chosen[members[:count]] = True
    return chosen[cluster]
