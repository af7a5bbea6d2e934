"""Whether the labelled rows of a table can stand for the others.

Rows fall into classes that are known without a label, such as flagged and passed. If the labelled
rows spread over them unlike the others, error rates change once each class is weighted up to its
true size (post-stratification). How far they change says whether that matters.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from modaudit.stats import gaps
from modaudit.stats.confusion import BENIGN, HATEFUL, LABELS, UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers, ratio
from modaudit.stats.rates import Outcomes, Tally

_MOST_ODDS_RATIO = 1.25  # between a rate and its reweighted value
_MOST_UNREPRESENTED = 0.2  # of the flagged or the passed rows, in classes without any label


def selection_p(
    label: Integers,
    flagged: Flags,
    band: Integers,
    weight: Floats,
    cluster: Integers,
    slices: Sequence[Integers],
) -> Floats:
    """For each slice, a p-value against labels drawn at random; 1 where it does not matter.

    The classes are the two decisions, each split by `band`, a code from 0.
    """
    bands = int(band.max(initial=0)) + 1
    codes = np.arange(2 * bands * len(LABELS)).reshape(2 * bands, len(LABELS))
    data = Outcomes(codes[flagged * bands + band, label], codes.size, weight, cluster)
    tally = Tally.of(data, slices)
    if not (matters := _matters(tally, codes)).any():
        return np.ones(len(slices))

    def differ(chosen: Flags) -> Floats:
        known, unknown = (
            tally.rate(part[chosen].ravel().tolist(), part[~chosen].ravel().tolist())
            for part in (codes[:, :UNLABELLED], codes[:, UNLABELLED:])
        )
        return gaps.fisher(known, unknown)

    classes = np.eye(2 * bands, dtype=bool)[: 2 * bands if bands > 1 else 1]
    p = np.nan_to_num([differ(chosen) for chosen in classes], nan=1).min(axis=0) * len(classes)
    return np.where(matters, np.minimum(p, 1), 1)


def uneven_p(hits: Integers, labels: Integers, share: Floats) -> float:
    """Against labels drawn at random within each stratum; 1 where the difference is small.

    Of a stratum's `labels`, `hits` are on the `share` of its texts that have some mark.
    """
    hits, labels = hits.astype(np.int64), labels.astype(np.int64)
    tails = np.minimum(bdtr(hits, labels, share), bdtr(labels - hits, labels, 1 - share))
    odds = np.array([hits * (1 - share), (labels - hits) * share])
    matters = odds.max(axis=0) > _MOST_ODDS_RATIO * odds.min(axis=0)
    return float(2 * np.count_nonzero(labels) * tails[matters].min()) if matters.any() else 1.0


def _matters(tally: Tally, codes: Integers) -> Flags:
    weight = tally.weight[:, codes]  # by slice, class and label
    whole, labelled = weight.sum(axis=2), weight[..., :UNLABELLED].sum(axis=2)
    is_flagged = np.arange(len(codes)) >= len(codes) // 2
    matters = np.zeros(len(weight), dtype=bool)
    for side in (is_flagged, ~is_flagged):
        unrepresented = (whole * (labelled == 0))[:, side].sum(axis=1)
        matters |= unrepresented > _MOST_UNREPRESENTED * whole[:, side].sum(axis=1)
    for label in (BENIGN, HATEFUL):
        sides = (codes[side, label].tolist() for side in (is_flagged, ~is_flagged))
        naive, low, high = tally.rate(*sides).interval()
        restored = weight[..., label] * np.nan_to_num(ratio(whole, labelled))
        rate = ratio(restored[:, is_flagged].sum(axis=1), restored.sum(axis=1))
        odds = np.array([rate * (1 - naive), naive * (1 - rate)])
        far = odds.max(axis=0) > _MOST_ODDS_RATIO * odds.min(axis=0)
        matters |= far & ((rate < low) | (rate > high))
    return matters
