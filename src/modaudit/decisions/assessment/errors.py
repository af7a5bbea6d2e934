"""Error rates, AUCs and the gaps between groups, on the texts that both audits answered."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.decisions.assessment.figure import RATES, Change, Figure
from modaudit.decisions.assessment.footing import SIDES, Footing
from modaudit.decisions.changes import BOTH_ANSWERED, moved, rate_change, slices
from modaudit.decisions.pairing import Pair
from modaudit.decisions.rows import ALL, AMONG
from modaudit.results.tables import POOLS_LANGUAGES
from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import GROUP, GROUP_LANGUAGE, LANGUAGE, VARIATION, Slice, provided
from modaudit.stats.contrasts import against_rest, on_templates
from modaudit.stats.estimate import Flags, Floats, compact
from modaudit.stats.paired_gaps import Groups
from modaudit.stats.paired_means import Mean
from modaudit.stats.paired_roc import LabelledRows

_LABEL_SAMPLE = "a label sample may have met few of the hateful texts that pass"
_LEVELLED = "it narrows because errors rose on the side that had fewer"
_OUTPACED = "it widens because errors fell on the side that has fewer"


def rate_figures(pair: Pair, footing: Footing) -> Iterator[Figure]:
    others = LANGUAGE, GROUP_LANGUAGE, VARIATION, *provided(pair.rows)
    rows = pair.rows.with_columns(footing.matched(pair.rows)[SIDES].rename(lambda s: f"equal_{s}"))
    for slice_by, name, members in slices(rows, *others) if rows["label"].count() else ():
        matched = members.with_columns(before="equal_before", after="equal_after")
        for metric in RATES:
            (own, missing), (equal, _) = (
                rate_change(each, metric, pair.sample) for each in (members, matched)
            )
            if own:
                equal = equal if footing.is_matched else None
                yield Figure(
                    metric=metric,
                    slice_by=slice_by,
                    slice=name,
                    own=Change(own.before, own.after, own, own.p),
                    equal=Change(equal.before, equal.after, equal, equal.p) if equal else None,
                    missing=missing,
                )


def auc_figures(pair: Pair) -> Iterator[Figure]:
    """No rescaling moves an AUC, so it has no second form."""
    rows = pair.rows.drop_nulls("label")
    if rows["label"].n_unique() < 2:
        return
    scores = pl.col("score_before", "score_after")
    scored = pl.all_horizontal(scores.is_not_null())
    levels = rows.filter(scored).select(scores.n_unique()).row(0)
    if pair.sample or not min(levels):
        yield Figure(metric="auc", note=_LABEL_SAMPLE if pair.sample else "it needs scores")
        return
    caveat = "one side has only two different scores, which alone makes an AUC lower"
    for slice_by, name, members in slices(rows):
        own = members.filter(scored)
        if own["label"].n_unique() < 2:
            continue
        hateful, weight = (own["label"] == 1).to_numpy(), own["weight"].to_numpy()
        labelled = LabelledRows(hateful, weight, compact(own["cluster"].to_numpy()))
        before, after = (labelled.auc(own[f"score_{side}"].to_numpy()) for side in SIDES)
        found = labelled.difference(after, before)
        yield Figure(
            metric="auc",
            slice_by=slice_by,
            slice=name,
            group=None if slice_by == ALL else name,
            own=Change.of(before.value, after.value, found, min(labelled.clusters)),
            missing=members.height - own.height,
            unchanged=not own.select(moved().any()).item(),
            caveat=caveat if min(levels) == 2 < max(levels) else None,
            note=found.reason,
        )


def gap_figures(pair: Pair, footing: Footing, *, templated: bool) -> Iterator[Figure]:
    """As in `metrics`: the widest between two groups, and each group's against the others."""
    rows = pair.rows.filter(BOTH_ANSWERED)
    layout = Layout(rows)
    if not layout.groups or not rows["label"].count():
        return
    if pair.sample:
        yield from (Figure(metric=f"{rate}_gap", note=_LABEL_SAMPLE) for rate in RATES)
        return
    among = layout.grouped | (len(layout.groups) == 1)
    by_language = rows["language"].filter(among).n_unique() > 1
    bases = [rows, footing.matched(rows)][: 1 + footing.is_matched]
    for label, rate in enumerate(RATES):
        weight = rows["weight"].to_numpy() * (layout.label == label)
        errors = [[each[side].to_numpy() ^ bool(label) for side in SIDES] for each in bases]
        lost = pair.rows.filter(~BOTH_ANSWERED, AMONG[rate])
        missing = {part.name: len(part.rows) for part in GROUP.slices(lost)}
        whole = Figure(metric=f"{rate}_gap", missing=int(Layout(lost).grouped.sum()))
        yield from _widest(whole, layout, weight, errors)
        at = np.flatnonzero(weight * among)
        cluster, errors = compact(layout.cluster[at]), [[e[at] for e in both] for both in errors]
        language, filling = layout.language[at], layout.filling[at] if templated else None
        for group in layout.groups:
            if not (inside := np.isin(at, group.rows, kind="table")).any():
                continue
            sides = None
            if filling is not None:
                sides = on_templates(inside, weight[at], cluster, filling, language)
            sides = sides or against_rest(inside, weight[at], language * by_language)
            if sides:
                figure = replace(whole, missing=missing.get(group.name, 0))
                means = [[[Mean.of(e, w, cluster) for w in sides] for e in both] for both in errors]
                same = bool(np.array_equal(*errors[0]))
                yield _group_gap(figure, group, means, int(np.count_nonzero(sides[0])), same)


def _group_gap(
    figure: Figure, group: Slice, means: list[list[list[Mean]]], n: int, unchanged: bool
) -> Figure:
    """`means` are by basis, then by audit, then for the group and for the others."""
    gaps = ([inside.plus(others, -1) for inside, others in both] for both in means)
    own, *equal = (Change.in_size(before, after, n) for before, after in gaps)
    rises = [after.value - before.value for before, after in zip(*means[0], strict=True)]
    # The side with more errors, in the audit where the gap is wider.
    higher = int(max(own.before, own.after, key=abs) < 0)
    return replace(
        figure,
        slice_by=group.by,
        slice=group.name,
        group=group.name,
        own=own,
        equal=next(iter(equal), None),
        unchanged=unchanged,
        caveat=_caveat(own, rises[higher]),
        is_echo=abs(rises[0]) < abs(rises[1]) and (bool(higher) or own.evidence.estimate > 0),
    )


def _widest(
    figure: Figure, layout: Layout, weight: Floats, errors: list[list[Flags]]
) -> Iterator[Figure]:
    members = [at for group in layout.groups if len(at := group.rows[weight[group.rows] > 0])]
    if len(members) < 2 or len(groups := Groups(members, weight, layout.cluster)) < 2:
        return
    rates = [[groups.rates(each) for each in both] for both in errors]
    own, *equal = (Change.of(old.gap, new.gap, groups.difference(new, old)) for old, new in rates)
    assert own, "a difference of gaps has an interval"
    yield replace(
        figure,
        own=own,
        equal=next(iter(equal), None),
        caveat=_caveat(own, rates[0][1].rate.max() - rates[0][0].rate.max()),
        note=POOLS_LANGUAGES if layout.mixes_languages else None,
    )


def _caveat(gap: Change, rise: float) -> str | None:
    """A gap's change counts only if half of it is that of the side with more errors."""
    growth = gap.evidence.estimate
    if not growth or rise / growth >= 0.5:
        return None
    return _OUTPACED if growth > 0 else _LEVELLED
