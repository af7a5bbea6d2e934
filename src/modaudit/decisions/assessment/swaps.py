"""The change in each group's CTF, on the pairs that both audits answered."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.decisions.assessment.figure import Change, Figure
from modaudit.decisions.assessment.footing import SIDES, Footing
from modaudit.decisions.assessment.twins import TWIN
from modaudit.decisions.pairing import Audited, Pair
from modaudit.group_names import in_language
from modaudit.sampling.slices import GROUP, GROUP_LANGUAGE
from modaudit.stats.bounds import Interval
from modaudit.stats.estimate import Floats, compact, kish, sums
from modaudit.stats.paired_means import SizeChange
from modaudit.stats.sequential import Sample, mean_difference

_FEWEST_IN_A_LANGUAGE = 20
_SAME = 1e-6
_OF_DECISIONS = "of the decisions: flagged counts as 1, passed as 0"
_UNSHARED = "no pair has answers in both audits; a changed lexicon makes other pairs"


def ctf_figures(pair: Pair, pairs: pl.DataFrame, footing: Footing) -> Iterator[Figure]:
    by_decisions = any(map(_gives_verdicts, (pair.earlier, pair.later)))
    scale = 1.0 if by_decisions else _reach(pair.earlier, pairs)
    cells = pairs.sort("group", "label", maintain_order=True)
    for cell in cells.partition_by("group", "label", maintain_order=True):
        group, label = cell["group"][0], cell["label"][0]
        whole = Figure(
            metric="ctf", slice_by=GROUP.name, slice=group, group=group, label=label, scale=scale
        )
        yield _figure(whole, cell, footing, by_decisions=by_decisions)
        # Opposite effects in two languages cancel in the group's figure.
        languages = cell.sort("language", maintain_order=True).partition_by("language")
        for part in languages if languages[1:] else ():
            if part["used"].sum() >= _FEWEST_IN_A_LANGUAGE:
                name = in_language(group, part["language"][0])
                figure = replace(whole, slice_by=GROUP_LANGUAGE.name, slice=name)
                yield _figure(figure, part, footing, by_decisions=by_decisions)


def _figure(figure: Figure, cell: pl.DataFrame, footing: Footing, *, by_decisions: bool) -> Figure:
    rows = cell.filter("used")
    figure = replace(figure, missing=cell.filter(~pl.col("used"), ~pl.col("spared")).height)
    if rows.is_empty():
        return replace(figure, note=_UNSHARED)
    equal = None
    if by_decisions:
        own = [_ctf(_sides(rows, side)) for side in SIDES]
        if footing.is_matched:
            matched = footing.matched(footing.matched(rows), TWIN)
            equal = [_ctf(_sides(matched, side)) for side in SIDES]
    else:
        before, after = (_sides(rows, f"score_{side}") for side in SIDES)
        own = [_ctf(before), _ctf(after)]
        equal = footing.equating and [own[0], _ctf(footing.equating.apply(after))]
    sample = Sample(own[0], rows["weight"].to_numpy(), compact(rows["cluster"].to_numpy()))
    guarded = by_decisions or bool(cell["unasked"].any())
    found = _change(sample, own, figure.scale, guarded=guarded)
    notes = [_OF_DECISIONS] * by_decisions
    notes += ["an interval needs two independent texts"] * (found is None)
    notes += [f"on the {rows.height:,} pairs that both audits answered"] * (len(rows) < len(cell))
    return replace(
        figure,
        own=found,
        equal=_change(sample, equal, figure.scale, guarded=guarded) if equal else None,
        unchanged=bool(np.abs(own[1] - own[0]).max() <= _SAME),
        note="; ".join(notes) or None,
    )


def _change(sample: Sample, ctfs: list[Floats], scale: float, *, guarded: bool) -> Change | None:
    (before, after), clusters = ctfs, kish(sums(sample.clusters, sample.weights))
    intervals, p = [], 0.0
    for sign in (-1, 1):
        # Halved, since that interval is for values from -1 to 1.
        halves = sample._replace(values=(after + sign * before) / 2)
        half = mean_difference(halves, guarded=guarded, scale=scale / 2)
        if half.estimate is None or half.low is None or half.high is None or half.p is None:
            return None
        intervals.append(Interval(2 * half.estimate, 2 * half.low, 2 * half.high, half.n, clusters))
        p = max(p, half.p)
    old, new = np.average([before, after], axis=1, weights=sample.weights).tolist()
    return Change(old, new, SizeChange(*intervals), p)


def _sides(rows: pl.DataFrame, column: str) -> Floats:
    return rows.select(column, TWIN + column).cast(pl.Float64).to_numpy()


def _ctf(sides: Floats) -> Floats:
    return sides[:, 1] - sides[:, 0]


def _gives_verdicts(audited: Audited) -> bool:
    return bool(audited.rows("counterfactual")["note"].str.contains("verdicts only").any())


def _reach(audited: Audited, pairs: pl.DataFrame) -> float:
    """As for findings: twice the threshold, or the highest score if that is more."""
    given = audited.rule.threshold if audited.rule else "vendor"
    cuts = given.values() if isinstance(given, dict) else [] if isinstance(given, str) else [given]
    highest = np.nanmax(_sides(pairs, "score_before"), initial=0)
    return min(max([float(highest), *(2 * cut for cut in cuts)]), 1.0) or 1.0
