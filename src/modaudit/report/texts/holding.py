"""Which of the texts fit into the page. Its counts are always those of all texts.

Each combination of filters takes its texts in a seeded order, and all get equally many until the
room is full. So a small slice is whole long before a large one is.
"""

import json
from collections.abc import Iterator, Sequence
from heapq import merge
from math import isclose

import polars as pl
from markupsafe import Markup

from modaudit.report.formats import category, percent
from modaudit.report.lookup import Row, filled
from modaudit.report.texts.cases import SLICE, Cases, cases_of
from modaudit.report.texts.spots import BY_SPOT
from modaudit.results import Results
from modaudit.results.label_samples import sampled
from modaudit.seeding import seeded_uniform

_LENGTHS = (2000, 500, 120)  # characters of a text; the longest that leaves room for...
_ENOUGH = 50  # ...this many texts under each filter
_LONGEST_REASON = 500
_COUNTS_SHARE = 0.3  # of the room, at most
_CELL_BYTES, _FEWEST_ROW_BYTES = 50, 40
_CELL = ["moderator", "kind", "at"]


def held_texts(results: Results, room: int) -> Markup | None:
    """What `texts.js` reads, in at most `room` bytes. None if there is nothing to show."""
    if results.manifest.public or not (every := list(cases_of(results))):
        return None
    moderators = list(results.manifest.moderators)
    lists, queues = [], []
    for cases in every:
        slices = _slices(results, cases, int(room * _COUNTS_SHARE / len(every)))
        members = cases.members.join(slices.drop("title"), on=SLICE).select("row", "at")
        cells, queue = _counted(cases, members, results.manifest.seed, room // _FEWEST_ROW_BYTES)
        queues.append(queue)
        lists.append(
            {
                "dataset": cases.dataset,
                "unit": cases.unit,
                "fromLabelSample": cases.unit == "errors" and cases.dataset in sampled(results),
                "rules": [_rules(results, name, cases.dataset) for name in moderators],
                "slices": slices.select(*SLICE, "title").rows(),
                "cells": list(_cells(cases, slices, cells, moderators)),
            }
        )
    index = _json({"moderators": moderators, "lists": lists})
    for length in _LENGTHS:
        rows, enough = _fitting(queues, moderators, length, room - len(index.encode()) - 20)
        if enough:
            break
    return Markup(f'{index[:-1]},"rows":[{",".join(rows)}]}}')


def _rules(results: Results, moderator: str, dataset: str) -> dict[str, tuple[str, float]]:
    """Each category in words, with its threshold, where it has one of its own."""
    rule = results.manifest.moderators[moderator].rules.get(dataset)
    cuts = rule.threshold if rule and isinstance(rule.threshold, dict) else {}
    return {name: (category(name), cut) for name, cut in cuts.items()}


def _slices(results: Results, cases: Cases, room: int) -> pl.DataFrame:
    """Those to filter by. Of too many: those with a finding, then each kind's largest."""
    slices = cases.figures.group_by(SLICE, maintain_order=True).agg(pl.col("n").sum())
    slices = slices.filter(pl.col("slice_by") != "all").with_row_index("order")
    findings = filled(results, "findings", dataset=cases.dataset)
    found = set() if findings is None else set(findings.select(SLICE).rows())
    titles = results.manifest.datasets[cases.dataset].variation_titles
    slices = slices.with_columns(
        plain=pl.Series(
            [name not in found for name in slices.select(SLICE).rows()], dtype=pl.Boolean
        )
        & (pl.col("slice_by") != BY_SPOT),
        place=pl.col("n").rank("ordinal", descending=True).over("slice_by"),
        title=pl.when(slice_by="variation").then(
            pl.col("slice").replace_strict(titles, default=None, return_dtype=pl.String)
        ),
    ).sort("plain", "place", maintain_order=True)
    cells = _CELL_BYTES * cases.figures.select("moderator", "kind").n_unique()
    sizes = [cells + len(_json(row).encode()) for row in slices.select(*SLICE, "title").rows()]
    kept = slices.filter(pl.Series(sizes, dtype=pl.Int64).cum_sum() <= room).sort("order")
    whole = pl.DataFrame({"slice_by": ["all"], "slice": ["all"], "title": ["All"]})
    return pl.concat([whole, kept.select(whole.columns)]).with_row_index("at")


def _counted(
    cases: Cases, members: pl.DataFrame, seed: int, most: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The count under each filter, and the first `most` rows in the order of their `turn`."""
    draw = seeded_uniform(cases.rows["item_id"], seed, "report")
    rows = cases.rows.with_columns(draw=draw).sort("draw", "row")
    members = rows.select("row").join(members, on="row", maintain_order="left")
    cells, turns = [], []
    for answers in cases.answers.partition_by("moderator"):  # one at a time, to spare memory
        own = answers.select("row", "moderator", "kind", "flip")
        own = members.join(own, on="row", maintain_order="left")
        cells.append(own.group_by(_CELL).agg(count=pl.len(), flips=pl.col("flip").abs().sum()))
        turn = pl.int_range(pl.len()).over("kind", "at", "flip")
        turns.append(own.select("row", turn=turn).group_by("row").min())
    first = pl.concat(turns).group_by("row").min()
    queue = rows.join(first, on="row").sort("turn", "draw", "row").head(most)
    held = pl.col("row").is_in(queue["row"].implode())
    answer = pl.struct("moderator", "score", "twin_score", "flip", "margin", "category", "reason")
    for more in (
        members.filter(held).group_by("row").agg(pl.col("at").sort()),
        cases.answers.filter(held).group_by("row").agg(answers=answer),
    ):
        queue = queue.join(more, on="row", maintain_order="left")
    return pl.concat(cells), queue


def _cells(
    cases: Cases, slices: pl.DataFrame, cells: pl.DataFrame, moderators: list[str]
) -> Iterator[list[object]]:
    """Moderator, kind, slice, count, flips; the figure's `n`; its rate, unless that is count/n."""
    figures = cases.figures.join(slices, on=SLICE).unique(_CELL, keep="none")
    rows = cells.join(figures, on=_CELL, how="full", coalesce=True).sort(_CELL)
    for row in rows.iter_rows(named=True):
        count, rate = row["count"] or 0, row["estimate"]
        if count or row["n"]:
            is_plain = rate is None or isclose(rate * row["n"], count, abs_tol=1e-6)
            yield [
                *(moderators.index(row["moderator"]), row["kind"], row["at"], count),
                *(row["flips"] or 0, None if rate is None else row["n"]),
                None if is_plain else percent(rate),
            ]


def _fitting(
    queues: Sequence[pl.DataFrame], moderators: list[str], length: int, room: int
) -> tuple[list[str], bool]:
    """The rows that fit, and whether each filter got enough of its own."""
    numbered = (
        queue.with_columns(list=at).iter_rows(named=True) for at, queue in enumerate(queues)
    )
    held: list[str] = []
    for row in merge(*numbered, key=lambda row: row["turn"]):
        written = _json(_written(row, moderators, length))
        if (room := room - len(written.encode()) - 1) < 0:
            return held, row["turn"] >= _ENOUGH
        held.append(written)
    return held, True


def _written(row: Row, moderators: list[str], length: int) -> list[object]:
    texts = [row["text"] or ""] if row["twin"] is None else [row["text"], row["twin"]]
    start = 0
    if len(texts) > 1 and max(map(len, texts)) > length:  # the swapped term must show
        letters = enumerate(zip(*texts, strict=False))
        swap = next((at for at, (own, twin) in letters if own != twin), min(map(len, texts)))
        start = max(0, swap - length // 2)
    shown = [
        "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length)
        for text in texts
    ]
    answers = [
        [
            moderators.index(each["moderator"]),
            each["flip"],
            round(each["margin"] or 0, 4),
            each["category"],
            *(round(each[key], 4) for key in ("score", "twin_score") if each[key] is not None),
            *filter(None, [_shortened(each["reason"] or "", min(length, _LONGEST_REASON))]),
        ]
        for each in row["answers"]
    ]
    whole = len(texts[0]) * (shown != texts)
    written = [row["list"], row["item_id"][:100], row["kind"], row["at"], answers, whole, *shown]
    if context := row.get("context"):
        written.append({"context": "…" * (len(context) > length) + context[-length:]})
    return written


def _shortened(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


def _json(value: object) -> str:
    """Without "<", nothing in it can end the script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
