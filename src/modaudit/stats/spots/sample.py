"""The rows of a search, and what counts as a far higher rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from modaudit.stats.estimate import Flags, Floats, Integers

LEAST_ODDS_RATIO = 2.0


@dataclass(frozen=True)
class Sample:
    """Rows with a 0/1 outcome. The weights of the hits have a mean of 1, and so have the others.

    A label sample draws flagged texts far more often than passed ones. Under its plain weights, a
    set that happens to hold no heavy row would show a rate of 100%, and look certain. Scaling by
    outcome removes that and changes no odds ratio; `rate` undoes it.
    """

    hit: Flags
    weight: Floats
    cluster: Integers
    odds_factor: float

    @classmethod
    def of(cls, hit: Flags, weight: Floats, cluster: Integers) -> Self:
        """The weights are positive, and both outcomes occur."""
        of_hits, of_others = float(weight[hit].mean()), float(weight[~hit].mean())
        return cls(hit, weight / np.where(hit, of_hits, of_others), cluster, of_hits / of_others)

    def __getitem__(self, rows: Flags) -> "Sample":
        return Sample(self.hit[rows], self.weight[rows], self.cluster[rows], self.odds_factor)

    def rate(self, share: ArrayLike) -> Floats:
        """The population's rate, from a share under the scaled weights."""
        scaled = np.asarray(share, dtype=np.float64)
        found: Floats = scaled * self.odds_factor / (scaled * self.odds_factor + 1 - scaled)
        return found

    def is_far_above(self, share: ArrayLike, rest: ArrayLike, least_gap: float) -> Flags:
        own, other = self.rate(share), self.rate(rest)
        by_odds = own * (1 - other) >= LEAST_ODDS_RATIO * other * (1 - own)
        return by_odds & (own - other >= least_gap) & (own > other)
