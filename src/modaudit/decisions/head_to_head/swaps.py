"""Paired differences in CTF, on the pairs of texts that both moderators answered."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from modaudit.decisions.head_to_head.lines import Pair, blank, line
from modaudit.decisions.rows import ALL, Row
from modaudit.results import Results
from modaudit.sampling.layout import codes
from modaudit.stats import Estimate
from modaudit.stats.estimate import LEVEL, compact
from modaudit.stats.sequential import Sample, mean_difference, sign_test
from modaudit.status import UNASKED, Status

_NOT_SWAPPED = "needs swapped texts with an answer from both"
_CELL = ("group", "label")


class Swaps:
    """Every moderator that scores new texts has the same pairs, in the same order."""

    def __init__(self, results: Results, dataset: str) -> None:
        pairs = results["pairs"].drop("^text_.*$").filter(dataset=dataset)
        self._answers = {
            part["moderator"][0]: part.select(
                "ctf",
                "status",
                chance=pl.coalesce("^chance$", 1.0),
                flips=pl.col("flagged_dominant").cast(pl.Float64) - pl.col("flagged_marginalized"),
            )
            for part in pairs.partition_by("moderator")
        }
        cells = results["counterfactual"].filter(pl.col("token").is_null(), dataset=dataset)
        verdicts = cells.filter(pl.col("note").str.contains("verdicts only"))
        self._verdicts_only = set(verdicts["moderator"])
        # Figures that are withheld, as for picked labels, stay so.
        given = cells.drop_nulls("estimate").select(_CELL).unique().with_columns(given=True)
        items = results["items"].select("dataset", "item_id", "cluster", "weight")
        self._pairs = (
            pairs.filter(pl.col("moderator") == pl.col("moderator").first())
            .select("dataset", "item_id", *_CELL)
            .join(items, on=["dataset", "item_id"], how="left", maintain_order="left")
            .join(given, on=_CELL, how="left", nulls_equal=True, maintain_order="left")
        )
        self._pairs = self._pairs.with_columns(cluster=codes(self._pairs["cluster"]))

    def lines(self, pair: Pair) -> Iterator[Row]:
        rows = self._shared(pair) if all(name in self._answers for name in pair) else pl.DataFrame()
        if rows.is_empty():
            yield blank(pair, "ctf", _NOT_SWAPPED) | {"slice_by": ALL, "slice": ALL, "missing": 0}
            return
        for slice_by, keys in ((ALL, ["label"]), ("group", list(_CELL))):
            parts = rows.partition_by(keys, as_dict=True)
            for key in sorted(parts, key=str):
                name = ALL if slice_by == ALL else key[0]
                where = {"slice_by": slice_by, "slice": name, "label": key[-1]}
                yield self._line(pair, parts[key]) | where

    def _shared(self, pair: Pair) -> pl.DataFrame:
        sides = (
            self._answers[name].select(pl.all().name.suffix(f"_{at}"))
            for at, name in enumerate(pair)
        )
        statuses, whole = pl.col("status_0", "status_1"), pl.col("weight")
        # Moderators are asked in one order, so both have a pair with the smaller of its chances.
        weight = whole / pl.min_horizontal("chance_0", "chance_1")
        used = pl.all_horizontal(statuses == Status.OK.value) & (weight > 0)
        stood_for = pl.all_horizontal(statuses.is_in([Status.OK.value, *UNASKED]))
        # Early stopping takes another share of each group's pairs.
        scale = (whole * stood_for).sum().over(_CELL) / (weight * used).sum().over(_CELL)
        return (
            self._pairs.hstack([column for side in sides for column in side])
            .filter("given")
            .with_columns(
                used=used,
                weight=weight * scale,
                unasked=pl.any_horizontal(statuses.is_in(UNASKED)),
                missing=pl.any_horizontal(
                    ~statuses.is_in([Status.OK.value, Status.NOT_NEEDED.value])
                ),
            )
        )

    def _line(self, pair: Pair, part: pl.DataFrame) -> Row:
        rows, missing = part.filter("used"), {"missing": part["missing"].sum()}
        if rows.is_empty():
            return blank(pair, "ctf", _NOT_SWAPPED) | missing
        by_decisions = bool(self._verdicts_only & {*pair})
        flips = rows["flips_0", "flips_1"].to_numpy().T
        first, second = flips if by_decisions else rows["ctf_0", "ctf_1"].to_numpy().T
        # Halved, since that interval is for values from -1 to 1.
        sample = Sample(
            (first - second) / 2, rows["weight"].to_numpy(), compact(rows["cluster"].to_numpy())
        )
        half = mean_difference(sample, guarded=by_decisions or part["unasked"].any(), scale=0.5)
        centre, low, high = (
            v if v is None else 2 * v for v in (half.estimate, half.low, half.high)
        )
        note = "of the decisions: flagged counts as 1, passed as 0" if by_decisions else None
        found = Estimate(centre, low, high, half.n, half.reason or note, half.p)
        values = np.average([first, second], axis=1, weights=sample.weights)

        # Scores that are pressed together have a small CTF for nothing, so the decisions must show
        # it too. One figure is nearer to zero if their difference and their sum both are not zero.
        nearer = np.argmin(np.abs(values))
        net = np.abs(np.average(flips, axis=1, weights=sample.weights))
        is_shown = net[nearer] < net[1 - nearer] and all(
            sign_test(sample._replace(values=flips[0] + sign * flips[1])) <= 1 - LEVEL
            for sign in (-1, 1)
        )
        leader = {"better": pair[nearer]} if is_shown else {}
        return line(pair, "ctf", found, values.tolist()) | missing | leader
