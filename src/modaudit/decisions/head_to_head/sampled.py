"""Paired differences in error rates, where the labels come from a label sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from modaudit.decisions.head_to_head.errors import GAPS
from modaudit.decisions.head_to_head.lines import Pair, blank, line
from modaudit.decisions.head_to_head.texts import Texts
from modaudit.decisions.rows import ALL, Row
from modaudit.sampling.labels.design import Answered, LabelDesign
from modaudit.sampling.slices import Slice
from modaudit.stats import Estimate
from modaudit.stats.estimate import Integers, compact
from modaudit.stats.survey.change import SampledChange
from modaudit.stats.survey.paired import balanced_change, clustered_p

_FEWEST_TO_TEST = 5  # labels, as for findings
_TOO_FEW = "the label sample has too few labels"
_UNSEEN = "not compared on a label sample, which may have met few of the hateful texts that pass"


def answered_by(design: LabelDesign, names: Sequence[str]) -> Answered:
    """The texts that all of these moderators answered."""
    own = [design.answered(name) for name in names]
    rows = np.all([each.rows for each in own], axis=0)
    is_alone = any(each.sample.is_alone for each in own)
    return Answered(design.sample.alone() if is_alone else design.within(rows), rows)


def sampled_lines(
    texts: Texts, design: LabelDesign, pair: Pair, among: Sequence[str], slices: list[Slice]
) -> Iterator[Row]:
    shared = answered_by(design, among)
    missing = design.missing(shared)
    for part in slices:
        where = {"slice_by": part.by, "slice": part.name, "missing": int(missing[part.rows].sum())}
        found = _slice(texts, shared, part.rows[shared.rows[part.rows]], pair, whole=part.by == ALL)
        yield from (each | where for each in found)


def _slice(
    texts: Texts, shared: Answered, rows: Integers, pair: Pair, *, whole: bool
) -> Iterator[Row]:
    first, second = (texts.answers[name].flagged[rows] for name in pair)
    moves = shared.sample.weight[rows] * (first.astype(float) - second)
    clusters = compact(texts.layout.cluster[rows])

    def clustered(found: Estimate) -> Estimate:
        return replace(found, p=clustered_p(found.p or 0, moves, clusters))

    changes = {}
    has_labels = np.count_nonzero(shared.sample.labelled[rows]) >= _FEWEST_TO_TEST
    for metric in ("fpr", "fnr"):
        change = has_labels and SampledChange.of(shared.sample, rows, second, first, metric)
        if change and change.n >= _FEWEST_TO_TEST:
            changes[metric] = change
            yield line(pair, metric, clustered(change.summary()), (change.after, change.before))
        else:
            yield blank(pair, metric, _TOO_FEW)
    if not whole:
        return
    if len(changes) == 2:
        fpr, fnr = changes.values()
        values = 1 - (fpr.after + fnr.after) / 2, 1 - (fpr.before + fnr.before) / 2
        yield line(pair, "balanced_accuracy", clustered(balanced_change(fpr, fnr)), values)
    else:
        yield blank(pair, "balanced_accuracy", _TOO_FEW)
    yield from (blank(pair, metric, _UNSEEN) for metric in ("auc", "fnr_at_equal_fpr", *GAPS))
