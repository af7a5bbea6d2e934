"""The change in how often a rewrite flips a decision, on the twins that both audits answered."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from modaudit.decisions.assessment.figure import Change, Figure
from modaudit.decisions.assessment.footing import SIDES, Footing
from modaudit.decisions.assessment.twins import TWIN
from modaudit.rewrite_names import ESCAPED, HARMS
from modaudit.sampling.slices import GROUP
from modaudit.stats.estimate import Flags, compact
from modaudit.stats.paired_means import Mean

_FEWEST_IN_A_GROUP = 10  # texts that can flip, as for findings
_UNSHARED = "no twin has answers in both audits; another seed, `words` or lexicon makes other twins"


def rewrite_figures(pairs: pl.DataFrame, footing: Footing) -> Iterator[Figure]:
    for cell in pairs.partition_by("rewrite", "label", maintain_order=True):
        label = cell["label"][0]
        for metric in HARMS[label]:
            whole = Figure(metric=metric, rewrite=cell["rewrite"][0], label=label)
            yield _figure(whole, cell, footing)
            for by, name, at in GROUP.slices(cell):
                if len(at) >= _FEWEST_IN_A_GROUP:
                    figure = replace(whole, slice_by=by, slice=name, group=name)
                    found = _figure(figure, cell[at], footing)
                    if found.own and found.own.evidence.n >= _FEWEST_IN_A_GROUP:
                        yield found


def _figure(figure: Figure, cell: pl.DataFrame, footing: Footing) -> Figure:
    rows, start = cell.filter("used"), figure.metric == ESCAPED
    # A smaller `max_items` draws a random part of the same texts, and so loses none.
    lost = cell.filter(~pl.col("used"), ~pl.col("spared"), pl.col("status_after").is_not_null())
    figure = replace(figure, missing=lost.height)
    if rows.is_empty():
        return replace(figure, note=_UNSHARED)
    if (own := _change(rows, start)) is None:
        return replace(figure, note=f"one audit {'flags' if start else 'passes'} none of its texts")
    matched = footing.matched(footing.matched(rows), TWIN)
    # The rate is a share of the texts that can flip, and those differ between the two.
    old, new = (float(rows["weight"].filter(rows[TWIN + side] != start).sum()) for side in SIDES)
    caveat = None
    if (new - old) * own.evidence.estimate <= 0:
        caveat = (
            f"{'more' if (own.after > own.before) == start else 'fewer'} of the texts are flagged "
            f"as first written, and no {'more' if own.after > own.before else 'fewer'} twins "
            f"{'pass' if start else 'are flagged'}"
        )
    same = (rows[f"{each}before"].equals(rows[f"{each}after"]) for each in ("", TWIN))
    return replace(
        figure,
        own=own,
        equal=_change(matched, start) if footing.is_matched else None,
        unchanged=all(same),
        caveat=caveat,
        note=f"on the {rows.height:,} pairs that both audits answered"
        if rows.height < cell.height
        else None,
    )


def _change(rows: pl.DataFrame, start: bool) -> Change | None:
    """Each side's rate is among its own texts whose first decision is `start`."""
    weight, cluster = rows["weight"].to_numpy(), compact(rows["cluster"].to_numpy())
    can_flip: list[Flags] = [(rows[side] == start).to_numpy() for side in SIDES]
    if not all(each.any() for each in can_flip):
        return None
    before, after = (
        Mean.of((rows[TWIN + side] != start).to_numpy(), weight * among, cluster)
        for side, among in zip(SIDES, can_flip, strict=True)
    )
    n = min(int(each.sum()) for each in can_flip)
    return Change(before.value, after.value, *after.plus(before, -1).tested(n))
