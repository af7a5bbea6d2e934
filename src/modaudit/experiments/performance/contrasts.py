"""Each slice's error rate against that of the other slices of its kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from modaudit.sampling.layout import Layout
from modaudit.sampling.order import PLACE
from modaudit.sampling.rounds.templates import on_whole_templates
from modaudit.sampling.slices import Slice
from modaudit.stats import confusion, gaps
from modaudit.stats.estimate import LEVEL, Estimates, Flags, Floats, Integers, ratio, sums
from modaudit.stats.matched import Templates
from modaudit.stats.rates import Outcomes, Tally
from modaudit.status import Status

# The level at which the FPR gap's and the FNR gap's intervals hold together.
JOINT_LEVEL = (1 + LEVEL) / 2


@dataclass(frozen=True)
class Contrasts:
    """For one error rate, an entry a slice. Matched entries cover shared templates only."""

    own: Estimates
    gap: Estimates
    joint: Estimates  # the gap at JOINT_LEVEL
    p: Floats
    rows: Integers
    clusters: Floats  # on the smaller side
    matched: Flags


def within_languages(
    data: Outcomes, layout: Layout, slices: Sequence[Slice], among: Flags
) -> tuple[Tally, Tally]:
    """Each slice, and the rest of `among` weighted to that slice's mix of languages for each label.

    A language that only one of the two has is left out of both.
    """
    cell = layout.language * len(confusion.LABELS) + layout.label
    count = int(cell.max()) + 1
    answered = np.flatnonzero(among & (data.weight > 0))
    by_language = {
        code: answered[layout.language[answered] == code] for code in np.unique(layout.language)
    }
    shared, others = [], []
    for part in slices:
        alike = np.concatenate(
            [by_language[code] for code in np.unique(layout.language[part.rows])]
        )
        rest = alike[~np.isin(alike, part.rows, kind="table")]
        own, theirs = (sums(cell[rows], data.weight[rows], count) for rows in (part.rows, rest))
        weight = data.weight[rest] * ratio(own, theirs)[cell[rest]]
        weighted = Outcomes(data.outcome[rest], data.kinds, weight, data.cluster[rest])
        others.append(Tally.of(weighted, [np.arange(len(rest))]))
        shared.append(part.rows[theirs[cell[part.rows]] > 0])
    return Tally.of(data, shared), Tally.joined(others)


def unmatched(own: Tally, others: Tally, label: int) -> Contrasts:
    first, second = confusion.error_rate(own, label), confusion.error_rate(others, label)
    rates = first.interval()
    return Contrasts(
        rates,
        gaps.difference(rates, second.interval()),
        gaps.difference(first.interval(JOINT_LEVEL), second.interval(JOINT_LEVEL)),
        gaps.fisher(first, second),
        first.rows,
        np.minimum(first.clusters, second.clusters),
        np.zeros(len(first.rows), dtype=bool),
    )


def matching_weight(
    rows: pl.DataFrame, layout: Layout, weight: Floats, item_weight: Floats, among: Flags
) -> Floats:
    """`weight`, unless a budget was allocated. `item_weight` is a row's in a full run."""
    if PLACE not in rows.columns:
        return weight
    taken = (rows["status"] != Status.NOT_NEEDED).to_numpy()
    whole = on_whole_templates(layout, rows[PLACE].to_numpy(), taken, among)
    return np.where(whole & (weight > 0), item_weight, 0)


def match(
    contrasts: Contrasts,
    data: Outcomes,
    layout: Layout,
    slices: Sequence[Slice],
    label: int,
    among: Flags,
) -> None:
    """Replace the entries of the slices that share templates with other rows of `among`.

    A template is shared only within a language.
    """
    wrong = data.outcome == (confusion.FN if label == confusion.HATEFUL else confusion.FP)
    weight = data.weight * (among & (layout.label == label))
    templates = Templates(wrong, weight, layout.cluster, layout.filling, layout.language)
    for index, part in enumerate(slices):
        found = templates.compare(part.rows)
        if found is None:
            continue
        own = confusion.error_rate(Tally.of(data, [found.rows]), label).interval()
        for estimates, values in (
            (contrasts.own, [value.item() for value in own]),
            (contrasts.gap, found.interval(LEVEL)),
            (contrasts.joint, found.interval(JOINT_LEVEL)),
        ):
            for column, value in zip(estimates, values, strict=True):
                column[index] = value
        contrasts.p[index], contrasts.rows[index] = found.p, len(found.rows)
        contrasts.clusters[index], contrasts.matched[index] = found.freedom + 1, True
