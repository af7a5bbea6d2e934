"""An estimated share with bounds at any level, after Clopper and Pearson, and Fay and Feuer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr

from modaudit.stats.estimate import Flags, Floats, ratio

# At this, the worst case, where all hate is among the heaviest rows, is still covered 95% of the
# time. Where weights are near equal, their mean is more, and counts instead.
_OF_THE_HEAVIEST = 0.8


@dataclass(frozen=True)
class Share:
    """An entry a cell. Weights are given as parts of the whole that the share is of."""

    estimate: Floats
    variance: Floats
    squares: Floats  # the sum of the sampled rows' squared weights
    heaviest: Floats  # the most that one more sampled row could weigh
    known: Flags  # false: nothing was sampled, and `estimate` is a stand-in

    def bound(self, z: ArrayLike, *, upper: bool) -> Floats:
        """The bound that is `z` standard errors away.

        It supposes one more row of the heaviest kind, on the side of the bound. So a sample that
        has met no hate among its heavy rows still allows for it. For equal weights and a large
        population, this is the exact binomial bound.
        """
        share, step = self.estimate, np.fmax(_OF_THE_HEAVIEST * self.heaviest, self.squares)
        mean = (share + step * upper) / (1 + step)
        variance = self.variance + (mean - share) ** 2 * self.squares + (step * (upper - mean)) ** 2
        size = ratio(mean * (1 - mean) * (1 + step) ** 2, variance)
        tail = ndtr(np.asarray(z) * (1 if upper else -1))
        found = betaincinv(mean * size, (1 - mean) * size, tail)
        found = np.fmax(found, share) if upper else np.fmin(found, share)
        return np.where(self.known, found, float(upper))


@dataclass(frozen=True)
class Cells:
    """Sets of texts, an entry each. All amounts are totals of the texts' weights."""

    total: Floats
    hateful: Floats  # seen in the labelled texts themselves
    unlabelled: Floats
    share: Share  # the hateful share of the unlabelled part
    labels: Floats  # how many texts are labelled benign and hateful; the last axis
    unreached: Floats  # had no chance to be labelled
    squares: Floats  # of all texts' weights, and the largest one. For `flagged_share`
    heaviest: Floats

    def hateful_at(self, share: Floats) -> Floats:
        return np.minimum(self.hateful + self.unlabelled * share, self.total)

    def hateful_bound(self, z: ArrayLike, *, upper: bool) -> Floats:
        return self.hateful_at(self.share.bound(z, upper=upper))


def flagged_share(flagged: Cells, passed: Cells) -> Share:
    """For texts that are themselves only a sample of the population."""
    total = flagged.total + passed.total
    share = np.nan_to_num(ratio(flagged.total, total))
    variance = flagged.squares * (1 - share) ** 2 + passed.squares * share**2
    return Share(
        share,
        ratio(variance, total**2),
        ratio(flagged.squares + passed.squares, total**2),
        ratio(np.maximum(flagged.heaviest, passed.heaviest), total),
        total > 0,
    )
