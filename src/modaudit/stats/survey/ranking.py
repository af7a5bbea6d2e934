"""AUCs and average precision from a label sample."""

from collections.abc import Sequence

import numpy as np

from modaudit.stats.average_precision import average_precisions
from modaudit.stats.confusion import HATEFUL
from modaudit.stats.estimate import Estimates, Flags, Floats, Integers, ratio
from modaudit.stats.ranking import Ranking, SliceAucs
from modaudit.stats.survey.figures import Decided
from modaudit.stats.survey.sample import LabelSample

_UNSEEN_ROWS = 3.69  # the upper 95% bound of a count of zero


def aucs(
    sample: LabelSample,
    score: Floats,
    scored: Flags,
    slices: Sequence[Integers],
    decided: Decided,
    whole: Decided,
) -> SliceAucs:
    """DeLong's intervals on the weighted labels, with room for hate that no label has met.

    `decided` has the cells of each slice, and `whole` those of all texts.
    """
    hateful, known, weight, cluster = _labelled(sample, score, scored)
    found = Ranking(hateful, known, weight, cluster).aucs(_positions(sample, slices))

    # Such hate would be among the rows that count most, and rank as they do.
    order = np.argsort(known[~hateful])
    benign = weight[~hateful][order]
    place = ratio(np.cumsum(benign) - benign / 2, benign.sum())
    usual = float(np.nan_to_num(ratio(place @ benign**2, benign @ benign)))

    def widened(area: Estimates, cells: Decided) -> Estimates:
        down = np.maximum(area.estimate - area.low, _unseen(cells) * (area.estimate - usual))
        return area._replace(low=np.maximum(area.estimate - down, 0))

    return SliceAucs(
        widened(found.within, decided),
        widened(found.pinned, decided),
        widened(found.bpsn, whole),
        widened(found.bnsp, decided),
    )


def average_precision(
    sample: LabelSample, score: Floats, scored: Flags, slices: Sequence[Integers], decided: Decided
) -> Estimates:
    """With the same room. Such hate would rank so low that its precision is near zero."""
    rows = _labelled(sample, score, scored)
    found = average_precisions(*rows, _positions(sample, slices), by_score=not sample.is_alone)
    return found._replace(low=np.minimum(found.low, found.estimate * (1 - _unseen(decided))))


def _labelled(
    sample: LabelSample, score: Floats, scored: Flags
) -> tuple[Flags, Floats, Floats, Integers]:
    """The labelled rows' classes, scores, weights and clusters."""
    at = sample.labelled
    weight = sample.expansion * scored[at]
    return sample.label[at] == HATEFUL, np.nan_to_num(score[at]), weight, np.arange(len(weight))


def _positions(sample: LabelSample, slices: Sequence[Integers]) -> list[Integers]:
    position = np.cumsum(sample.labelled) - 1
    return [position[rows[sample.labelled[rows]]] for rows in slices]


def _unseen(cells: Decided) -> Floats:
    """The largest part of all hate that could be among the passed texts, and in no label."""
    passed = cells.passed
    unseen = np.nan_to_num(np.minimum(_UNSEEN_ROWS * passed.share.heaviest, 1))
    seen = sum(each.hateful_at(each.share.estimate) for each in (cells.flagged, passed))
    return ratio(unseen * passed.unlabelled, seen + unseen * passed.unlabelled)
