"""Figures from each audit's own tables, where no texts can be paired."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from modaudit.decisions.assessment.figure import RATES, Change, Figure
from modaudit.decisions.assessment.measuring import Measured
from modaudit.decisions.pairing import Audited
from modaudit.decisions.rows import ALL, Row
from modaudit.rewrite_names import HARMS
from modaudit.stats.bounds import Interval
from modaudit.stats.paired_means import SizeChange, independent

_NEEDS_PAIRS = "it needs the same texts, in folders written without `--public`"
_OTHER_UNITS = "only one audit has scores, and the other's CTF is of verdicts"
_SLICE_BY = pl.when(pl.col("group").is_null()).then(pl.lit(ALL)).otherwise(pl.lit("group"))


def measure_apart(
    earlier: Audited, later: Audited, changes: Sequence[Row], *, same_texts: bool
) -> Measured:
    """`changes` are this dataset's unpaired rows.

    On other texts, error rates alone say as much of the traffic as of the moderator. So there is
    no figure unless both audits tried twins, which are each compared with their own text.
    """
    figures = [*_ctfs(earlier, later), *_rewrites(earlier, later)]
    if not (same_texts or any(figure.own for figure in figures)):
        return Measured([])
    for row in changes:
        if row["metric"] in RATES and row["low"] is not None:
            own = Change(row["before"], row["after"], _interval(row), 1.0)
            figures.append(_figure(row, row["missing"], own))
    if any(figure.metric in RATES and figure.slice_by == "group" for figure in figures):
        figures += [Figure(metric=f"{rate}_gap", paired=False, note=_NEEDS_PAIRS) for rate in RATES]
    for old, new in _both(earlier, later, "metrics", metric="auc") if same_texts else ():
        figures.append(_compared(old, new))
    return Measured(figures)


def _ctfs(earlier: Audited, later: Audited) -> Iterator[Figure]:
    found = list(_both(earlier, later, "counterfactual", pl.col("token").is_null()))
    kinds = {"verdicts only" in (row["note"] or "") for both in found for row in both}
    if len(kinds) > 1:
        yield Figure(metric="ctf", paired=False, note=_OTHER_UNITS)
        return
    yield from (_compared(old, new | {"metric": "ctf"}) for old, new in found)


def _rewrites(earlier: Audited, later: Audited) -> Iterator[Figure]:
    for old, new in _both(earlier, later, "rewrites"):
        if new["metric"] in HARMS[new["label"]]:
            yield _compared(old, new)


def _both(
    earlier: Audited, later: Audited, table: str, *wanted: pl.Expr, **equal: str
) -> Iterator[tuple[Row, Row]]:
    """The overall and the groups' rows that have an interval in both audits."""
    sides = []
    for side in (earlier, later):
        if table not in side.results.tables:
            return
        rows = side.rows(table).filter(pl.col("low").is_not_null(), *wanted, **equal)
        if "group" in rows.columns:
            rows = rows.with_columns(slice_by=_SLICE_BY, slice=pl.col("group").fill_null(ALL))
        keys = "slice_by", "slice", "metric", "label", "rewrite"
        own = rows.filter(pl.col("slice_by").is_in([ALL, "group"])).to_dicts()
        sides.append({tuple(map(row.get, keys)): row for row in own})
    yield from ((sides[0][key], row) for key, row in sides[1].items() if key in sides[0])


def _compared(old: Row, new: Row) -> Figure:
    evidence: Interval | SizeChange
    evidence, p = independent(_interval(new), _interval(old), -1)
    if new["metric"] == "ctf":
        total, other_p = independent(_interval(new), _interval(old), 1)
        evidence, p = SizeChange(evidence, total), max(p, other_p)
    own = Change(old["estimate"], new["estimate"], evidence, p)
    figure = _figure(new, old["missing"] + new["missing"], own)
    return replace(figure, label=new.get("label"), rewrite=new.get("rewrite"))


def _figure(row: Row, missing: int, own: Change) -> Figure:
    where = {key: row[key] for key in ("metric", "slice_by", "slice")}
    return Figure(**where, own=own, missing=missing, paired=False)


def _interval(row: Row) -> Interval:
    # Earlier results do not count their clusters.
    return Interval(row["estimate"], row["low"], row["high"], row["n"], row.get("clusters"))
