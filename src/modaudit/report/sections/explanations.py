"""The words behind each moderator's errors: in sum, and highlighted in single texts."""

import polars as pl

from modaudit.report.lookup import Row, filled, noise_of, parts
from modaudit.report.page import Section, render
from modaudit.results import Results
from modaudit.results.contexts import ANY_CONTEXT

_TOP_WORDS = 5
_TEXTS = 3
_FULL_COLOUR = 0.05  # a text whose values are all smaller stays pale


def build(results: Results) -> Section | None:
    if (summary := filled(results, "explanation_summary")) is None:
        return None
    is_guided = "list_errors" in summary
    was_tried = pl.col("n") + pl.col("missing") > 0
    if is_guided:
        was_tried |= (pl.col("list_errors") > 0) | pl.col("list_note").is_not_null()
    if (summary := summary.filter(was_tried)).is_empty():
        return None
    moderators = {
        name: [
            {**row, "words": _top_words(results, row), "texts": _highlighted(results, row)}
            for row in rows.to_dicts()
        ]
        for name, rows in parts(summary, "moderator")
    }
    body = render(
        "explanations.html",
        moderators=moderators,
        noise=noise_of(results),
        is_guided=is_guided,
        searched=is_guided and (summary["list_errors"] > summary["errors"]).any(),
        unasked=_has_unasked(results, summary),
        uncovered=_uncovered(results, summary),
        has_words=any(filled(results, t) is not None for t in ("attributions", "token_clusters")),
        grouped_by=summary["grouped_by"].drop_nulls().unique().sort().to_list(),
    )
    return Section("explanations", "Why it errs", body)


def _has_unasked(results: Results, summary: pl.DataFrame) -> bool:
    if (answers := filled(results, "answers")) is None:
        return False
    return bool(answers.join(summary, on=["moderator", "dataset"], how="semi")["not_needed"].sum())


def _uncovered(results: Results, summary: pl.DataFrame) -> int:
    """The errors drawn for coding that an allocated budget left without an explanation."""
    sample, explained = filled(results, "coding_sample"), filled(results, "explanations")
    if sample is None or explained is None:
        return 0
    keys = ["moderator", "dataset"]
    sample = sample.join(summary, on=keys, how="semi")  # a recorded moderator has none anyway
    return sample.join(explained, on=[*keys, "item_id"], how="anti").height


def _rows_for(results: Results, table: str, line: Row, **more: object) -> pl.DataFrame | None:
    keys = {key: line[key] for key in ("moderator", "dataset", "error")}
    return filled(results, table, **keys, **more)


def _top_words(results: Results, line: Row) -> list[Row]:
    clusters = _rows_for(results, "token_clusters", line)
    return [] if clusters is None else clusters.sort("rank").head(_TOP_WORDS).to_dicts()


def _highlighted(results: Results, line: Row) -> list[Row]:
    """The first texts of the even draw, reliable ones before others."""
    explanations = _rows_for(results, "explanations", line)
    if explanations is None:
        return []
    shown = (
        explanations.drop_nulls("method")
        .sort(pl.col("reliable").not_().fill_null(False), "by_phrases", maintain_order=True)
        .head(_TEXTS)
        .join(
            results["items"].select("dataset", "item_id", "text", ANY_CONTEXT, "groups"),
            on=["dataset", "item_id"],
            maintain_order="left",
        )
    )
    return [
        {**row, "pieces": _pieces(row["text"], tokens)}
        for row in shown.to_dicts()
        if (tokens := _rows_for(results, "attributions", line, item_id=row["item_id"])) is not None
    ]


def _pieces(text: str, tokens: pl.DataFrame) -> list[Row]:
    """The text in order: each token with its value and depth of colour, and what lies between."""
    largest = max(_FULL_COLOUR, *tokens["value"].abs())
    pieces: list[Row] = []
    done = 0
    for start, end, value in tokens.sort("position").select("start", "end", "value").rows():
        pieces.append({"text": text[done:start], "value": None})
        pieces.append({"text": text[start:end], "value": value, "strength": abs(value) / largest})
        done = end
    return [*pieces, {"text": text[done:], "value": None}]
