"""What a changed moderator would do to other texts, going by texts that it decided twice."""

import numpy as np

from modaudit.stats.estimate import Flags, Floats, sums
from modaudit.stats.rates import exact_interval

_MOST_BINS = 20
_ONE_ERROR = 0.68  # the bins' errors mostly cancel, so each needs no more than one standard error


def flag_chances(
    score: Floats, before: Flags, after: Flags, other_score: Floats, other_before: Flags
) -> Floats:
    """A low and a high chance that each other text is flagged afterwards.

    It is taken to fare like the shared texts with its earlier decision and about its earlier score.
    """
    bounds = np.array([np.zeros(len(other_score)), np.ones(len(other_score))])
    for decision in np.unique(before):
        own, others = before == decision, other_before == decision
        count = int(np.clip(np.sqrt(own.sum()), 1, _MOST_BINS))
        edges = np.unique(np.quantile(score[own], np.arange(1, count) / count))
        bins, at = np.searchsorted(edges, score[own]), np.searchsorted(edges, other_score[others])
        size = np.bincount(bins, minlength=len(edges) + 1)
        share = sums(bins, after[own] * 1.0, len(size)) / np.maximum(size, 1)
        # A bin that went one way as a whole lies away from the new threshold.
        mixed = (share > 0) & (share < 1) | (size == 0)
        _, low, high = exact_interval(share, size, _ONE_ERROR)
        low, high = np.where(mixed, low, share), np.where(mixed, high, share)
        # The other texts may crowd at either end of a bin, and so fare like its neighbours.
        padded = np.pad(share, 1, mode="edge")
        bounds[0, others] = np.minimum(low, padded[:-2])[at]
        bounds[1, others] = np.maximum(high, padded[2:])[at]
    return bounds
