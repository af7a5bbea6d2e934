"""AUCs from a label sample."""

from collections.abc import Sequence

import numpy as np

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
    labelled, position = sample.labelled, np.cumsum(sample.labelled) - 1
    weight, hateful = sample.expansion * scored[labelled], sample.label[labelled] == HATEFUL
    known = np.nan_to_num(score[labelled])
    ranking = Ranking(hateful, known, weight, np.arange(len(weight)))
    found = ranking.aucs([position[rows[labelled[rows]]] for rows in slices])

    # Such hate would be among the rows that count most, and rank as they do.
    order = np.argsort(known[~hateful])
    benign = weight[~hateful][order]
    place = ratio(np.cumsum(benign) - benign / 2, benign.sum())
    usual = float(np.nan_to_num(ratio(place @ benign**2, benign @ benign)))

    def widened(area: Estimates, cells: Decided) -> Estimates:
        passed = cells.passed
        unseen = np.nan_to_num(np.minimum(_UNSEEN_ROWS * passed.share.heaviest, 1))
        seen = sum(each.hateful_at(each.share.estimate) for each in (cells.flagged, passed))
        part = ratio(unseen * passed.unlabelled, seen + unseen * passed.unlabelled)
        down = np.maximum(area.estimate - area.low, part * (area.estimate - usual))
        return area._replace(low=np.maximum(area.estimate - down, 0))

    return SliceAucs(
        widened(found.within, decided),
        widened(found.pinned, decided),
        widened(found.bpsn, whole),
        widened(found.bnsp, decided),
    )
