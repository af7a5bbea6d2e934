"""What an allocated budget left unasked, and how large a finding could hide there."""

from collections.abc import Iterator

import polars as pl

from modaudit.results import Results
from modaudit.wording import decimals, points

_KEYS = ("slice_by", "slice", "metric")


def budget_caveats(
    results: Results, moderator: str, dataset: str
) -> Iterator[dict[str, str | float | None]]:
    if results.manifest.moderators[moderator].allocation is None:
        return

    def own(name: str) -> pl.DataFrame:
        table = results.tables.get(name)
        if table is None:
            return pl.DataFrame()
        return table.filter(moderator=moderator, dataset=dataset)

    parts = []
    if (answers := own("answers")).height and (left := answers["not_needed"][0]):
        parts.append(f"{left:,} of {results.manifest.datasets[dataset].rows:,} texts")
    if (swaps := own("counterfactual")).height:
        groups = swaps.filter(pl.col("token").is_null())
        pairs = results["pair_descriptives"].filter(dataset=dataset, group="all")["n"].sum()
        if left := int(pairs) - int((groups["n"] + groups["missing"]).sum()):
            parts.append(f"{left:,} of {pairs:,} pairs")
    if not parts:
        return
    sentence = (
        f"In {dataset}, the budget left {' and '.join(parts)} unasked. The others are weighted to "
        "stand for them."
    )
    if unseen := [*_gaps(own("metrics"), own("findings")), *_terms(swaps, own("findings"))]:
        sentence += f" Without a finding, {', and '.join(unseen)}."
    yield {"kind": "budget", "sentence": sentence}


def _gaps(metrics: pl.DataFrame, findings: pl.DataFrame) -> Iterator[str]:
    if metrics.is_empty():
        return
    gaps = metrics.filter(
        pl.col("metric").is_in(["fpr_gap", "fnr_gap"]), pl.col("slice_by") != "all"
    )
    gaps = gaps.with_columns(pl.col("metric").str.strip_suffix("_gap"))
    rest = gaps.join(findings, on=_KEYS, how="anti").filter(pl.col("high") > 0)["high"].sort()
    if len(rest):
        yield (
            f"an error rate could still exceed that of other texts by up to {points(rest[-1])} "
            f"({points(rest[len(rest) // 2])} or less in most comparisons)"
        )


def _terms(swaps: pl.DataFrame, findings: pl.DataFrame) -> Iterator[str]:
    if swaps.is_empty():
        return
    terms = swaps.drop_nulls(["token", "low"]).select(
        "label",
        slice="token",
        group="group",
        size=pl.max_horizontal(pl.col("low", "high").abs()),
        alone=pl.len().over("group", "label") == 1,
    )
    # A group's only term is tested under the group's name.
    terms = terms.with_columns(slice=pl.when("alone").then("group").otherwise("slice"))
    found = findings.filter(metric="ctf")
    rest = terms.join(found, on=["slice", "label"], how="anti", nulls_equal=True)["size"].sort()
    if len(rest):
        most, typical = (f"{size:.{decimals(size)}f}" for size in (rest[-1], rest[len(rest) // 2]))
        yield f"a term could still move the score by up to {most} ({typical} or less for most)"
