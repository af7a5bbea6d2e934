"""The causes that people gave for the errors (the paper's Table 5), and how well they agreed."""

import polars as pl

from modaudit.report.lookup import Row, distinct, filled, parts
from modaudit.report.page import Section, render
from modaudit.results import Results
from modaudit.results.tables import HIDDEN_ROUND

_ANCHOR, _TITLE = "coding", "Causes of errors"
_MOST_CONFUSIONS = 6


def build(results: Results) -> Section | None:
    agreement, sample = filled(results, "agreement"), filled(results, "coding_sample")
    if agreement is None:
        if sample is None:
            return None
        return Section(_ANCHOR, _TITLE, render("coding_to_do.html", drawn=sample.height))

    shares, disputed = filled(results, "code_shares"), filled(results, "disputed_labels")
    pooled, by_dataset = [], []
    if shares is not None:
        pooled = _grids(shares.filter(pl.col("dataset").is_null()))
        if len(datasets := parts(shares.drop_nulls("dataset"), "dataset")) > 1:
            by_dataset = [(dataset, _grids(rows)) for dataset, rows in datasets]
    confusions = filled(results, "code_confusions")
    body = render(
        "coding.html",
        pooled=pooled,
        by_dataset=by_dataset,
        agreement=agreement.filter(pl.col("n") + pl.col("unsure") > 0).to_dicts(),
        hidden=agreement.filter(note=HIDDEN_ROUND)["round"].unique().sort().to_list(),
        confusions=[] if confusions is None else _commonest(confusions),
        disputed=[] if disputed is None else disputed.to_dicts(),
    )
    return Section(_ANCHOR, _TITLE, body)


def _grids(shares: pl.DataFrame) -> list[Row]:
    """For each error type, a line for each code and a column for each moderator."""
    grids = []
    for error, rows in parts(shares, "error"):
        lines = [line.to_dicts() for _, line in parts(rows, "code")]
        notes = distinct(rows.drop_nulls(["estimate", "note"]), "note")
        grids.append({"error": error, "lines": lines, "notes": notes})
    return grids


def _commonest(confusions: pl.DataFrame) -> list[tuple[str, list[Row]]]:
    totals = (
        confusions.group_by("error", "code", "other_code", maintain_order=True)
        .agg(pl.col("n").sum())
        .sort("error", "n", descending=True, maintain_order=True)
    )
    return [
        (error, rows.head(_MOST_CONFUSIONS).to_dicts()) for error, rows in parts(totals, "error")
    ]
