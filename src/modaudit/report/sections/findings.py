"""The findings, with those that repeat one pattern told once."""

from collections.abc import Iterator

import polars as pl

from modaudit.report.lookup import Row, caveats, filled
from modaudit.report.page import Section, render
from modaudit.results import Results

_OPEN = 5  # patterns of a moderator; those about groups are always open
_MOST = 40  # findings of a pattern
_PATTERN = ["moderator", "dataset", "slice_by", "kind", "label"]


def build(results: Results) -> Section:
    moderators = []
    for name in results.manifest.moderators:
        tested = filled(results, "comparisons", moderator=name)
        patterns = list(_patterns(results, name))
        shown = max(_OPEN, sum(pattern["first"]["slice_by"] == "group" for pattern in patterns))
        moderators.append(
            {
                "name": name,
                "first": patterns[:shown],
                "rest": patterns[shown:],
                "tested": 0 if tested is None else tested["p"].count(),
                "untested": caveats(results, "budget", "untested", moderator=name),
                "not_ruled_out": caveats(results, "not_ruled_out", moderator=name),
            }
        )
    matched = filled(results, "findings", matched=True)
    body = render(
        "findings.html",
        moderators=moderators,
        on_templates=matched is not None and matched["metric"].is_in(["fpr", "fnr"]).any(),
        notes=results.manifest.notes,
    )
    return Section("findings", "Findings", body)


def _patterns(results: Results, moderator: str) -> Iterator[Row]:
    """Groups first. Without the table `patterns`, the largest finding speaks for the others."""
    if (found := filled(results, "findings", moderator=moderator)) is None:
        return
    table = filled(results, "patterns", moderator=moderator)
    told = {} if table is None else {_key(row): row for row in table.to_dicts()}
    found = found.sort(
        pl.col("slice_by") != "group", pl.col("metric") == "ctf", maintain_order=True
    )
    for own in found.partition_by(_PATTERN, maintain_order=True):
        first = own.row(0, named=True)
        pattern = told.get(_key(first))
        listed = own if pattern and own.height > 1 else own.slice(1)
        yield {
            "first": first,
            "sentence": (pattern or first)["sentence"],
            "behind": pattern if pattern and own.height > 1 else first,
            "is_told": pattern is not None,
            "findings": listed.head(_MOST).to_dicts(),
            "count": listed.height,
        }


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[column] for column in _PATTERN)
