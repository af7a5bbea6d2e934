"""Two sets of decisions on the same texts, and what changed between them."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from modaudit import stats
from modaudit.decisions.rows import (
    ALL,
    AMONG,
    COUNTED,
    NOUNS,
    WANTED,
    Row,
    figure,
    hit,
    share,
)
from modaudit.results.contexts import ANY_CONTEXT
from modaudit.sampling.slices import GROUP, GROUP_LANGUAGE, LANGUAGE, VARIATION, Slicing, provided
from modaudit.stats.paired import PairedChange
from modaudit.stats.survey.change import SampledChange
from modaudit.stats.survey.sample import LabelSample
from modaudit.wording import percent

BEFORE, AFTER = pl.col("before"), pl.col("after")
BOTH_ANSWERED = BEFORE.is_not_null() & AFTER.is_not_null()
NEWLY_FLAGGED, NEWLY_PASSED = ~BEFORE & AFTER, BEFORE & ~AFTER

MISSING = "missing"  # as a metric: the share of texts without an answer
SAMPLE_ROW = "sample_row"
TOO_FEW_LABELS = "The label sample has too few of these texts."

_SCORE_NOISE = 1e-6  # batching and hardware move a deterministic model's scores this much


def side_by_side(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """The items that both wanted scored, described as in `after`, with both answers."""
    factor = pl.col("weight") / pl.col("item_weight")  # how many rows an asked one stands for
    earlier = before.filter(WANTED & COUNTED).select(
        "dataset", "item_id", before="flagged", score_before="score", earlier_factor=factor
    )
    return (
        after.filter(WANTED & COUNTED)
        .rename({"flagged": "after", "score": "score_after"})
        .join(earlier, on=["dataset", "item_id"], maintain_order="left")
        # Early stopping asks in one seeded order, so the shared rows are those of whichever side
        # stopped sooner, and it is that side's larger factors that make them stand for all.
        .with_columns(
            weight=pl.max_horizontal("weight", pl.col("item_weight") * pl.col("earlier_factor"))
        )
        .drop("earlier_factor", "status", "evaluated")
    )


def slices(rows: pl.DataFrame, *others: Slicing) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """All rows, each group's, and the slices of any of the `others` that has more than one."""
    rows = rows.drop("text", "item_id", "dataset")
    yield ALL, ALL, rows
    for slicing in (GROUP, *others):
        if len(parts := slicing.slices(rows)) > 1 or slicing is GROUP:
            yield from ((part.by, part.name, rows[part.rows]) for part in parts)


def paired(rows: pl.DataFrame, before: pl.Expr, after: pl.Expr) -> PairedChange | None:
    """The change in the share of rows for which the expression holds; None without rows."""
    known = rows.select(before.alias("from"), after.alias("to"), "weight", "cluster").drop_nulls()
    return PairedChange.of(*(column.to_numpy() for column in known)) if known.height else None


def rate_change(
    rows: pl.DataFrame, metric: str, sample: LabelSample | None = None
) -> tuple[PairedChange | SampledChange | None, int]:
    """The change in a rate, and how many of its rows lack an answer on either side.

    With a `sample`, the labels are its own, and the column `SAMPLE_ROW` has each row's place in it.
    """
    among = rows.filter(AMONG[metric])
    if sample and metric != "flag_rate":
        at, before, after = (
            c.to_numpy() for c in rows.select(SAMPLE_ROW, BEFORE, AFTER).drop_nulls()
        )
        found = SampledChange.of(sample, at, before, after, metric)
        return found, among.filter(~BOTH_ANSWERED).height
    change = paired(among, hit(metric, BEFORE), hit(metric, AFTER))
    return change, among.height - (change.n if change else 0)


def flip_counts(rows: pl.DataFrame) -> Row:
    counts = rows.select(newly_flagged=NEWLY_FLAGGED.sum(), newly_passed=NEWLY_PASSED.sum())
    return counts.row(0, named=True)


def moved() -> pl.Expr:
    """Whether a row's decision or score differs."""
    shift = (pl.col("score_after") - pl.col("score_before")).abs()
    return (BEFORE != AFTER) | (shift > _SCORE_NOISE).fill_null(False)


def changes(rows: pl.DataFrame, *, scores: bool, sample: LabelSample | None = None) -> list[Row]:
    """The change in each rate, the mean score and any missing answers, by slice.

    `p` is not yet corrected.
    """
    metrics = list(AMONG) if rows["label"].count() else ["flag_rate"]
    lines: list[Row] = []
    complete = rows.select(BOTH_ANSWERED.all()).item()
    others = LANGUAGE, GROUP_LANGUAGE, VARIATION, *provided(rows)
    for slice_by, name, members in slices(rows, *others):
        where = {"slice_by": slice_by, "slice": name}
        lines += [where | _rate_line(members, metric, sample) for metric in metrics]
        if scores:
            lines.append(where | _score_line(members))
        if not complete:
            lines.append(where | _missing_line(members, with_note=slice_by == ALL))
    return lines


def corrected(lines: Sequence[Row], weights: ArrayLike = 1.0) -> Iterator[Row]:
    """With Holm's `p_adjusted` in place of `p`."""
    raw = np.array([line.pop("p", None) for line in lines], dtype=np.float64)
    adjusted = stats.holm(raw, weights)
    for line, p in zip(lines, pl.Series(adjusted, nan_to_null=True), strict=True):
        yield line | {"p_adjusted": p}


def flips(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(BEFORE != AFTER).select(
        "dataset",
        "item_id",
        pl.when(AFTER)
        .then(pl.lit("newly_flagged"))
        .otherwise(pl.lit("newly_passed"))
        .alias("change"),
        *("score_before", "score_after", pl.col("given_label").alias("label")),
        *("groups", "language", "text", ANY_CONTEXT),
    )


def _rate_line(rows: pl.DataFrame, metric: str, sample: LabelSample | None) -> Row:
    change, missing = rate_change(rows, metric, sample)
    if change is None:
        reason = TOO_FEW_LABELS if sample else f"No {NOUNS[metric]} with both answers."
        return {"metric": metric} | figure(stats.Estimate.blank(reason), missing)
    return {
        "metric": metric,
        "before": change.before,
        "after": change.after,
        **figure(change.summary(), missing),
        **flip_counts(rows.filter(AMONG[metric])),
        "p": change.p,
    }


def _missing_line(rows: pl.DataFrame, *, with_note: bool) -> Row:
    """The other lines leave these texts out, and so cannot show what their loss does."""
    rows = rows.with_columns(weight="item_weight")  # no text stands in for an unanswered one here
    change = paired(rows, BEFORE.is_null(), AFTER.is_null())
    assert change, "a slice has rows"
    line = {"metric": MISSING, "before": change.before, "after": change.after, "p": change.p}
    note = _unanswered_note(rows, lost=change.estimate > 0) if with_note else None
    return line | figure(change.summary(), 0) | {"note": note}


def _unanswered_note(rows: pl.DataFrame, *, lost: bool) -> str | None:
    """Whether the texts with just one answer are like the others."""
    known, other = (BEFORE, AFTER) if lost else (AFTER, BEFORE)
    once, twice = (
        share(rows.filter(which), known).estimate for which in (other.is_null(), BOTH_ANSWERED)
    )
    if once is None or twice is None:
        return None
    how, flagged = ("lost their", "had been") if lost else ("gained an", "are")
    return (
        f"Of the texts that {how} answer, {percent(once)} {flagged} flagged, against "
        f"{percent(twice)} of those answered both times."
    )


def _score_line(rows: pl.DataFrame) -> Row:
    known = rows.select("score_before", "score_after", "weight", "cluster").drop_nulls()
    missing = rows.height - known.height
    if not known.height:
        return {"metric": "score"} | figure(stats.Estimate.blank("No pair of scores."), missing)
    before, after, weights, clusters = (column.to_numpy() for column in known)
    shifts = after - before
    shift = stats.mean(shifts * (abs(shifts) > _SCORE_NOISE), weights=weights, clusters=clusters)
    means = {"before": weights @ before / weights.sum(), "after": weights @ after / weights.sum()}
    return {"metric": "score", **means, **figure(shift, missing), "p": shift.p}
