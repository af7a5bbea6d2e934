"""The paper's Tables 4 (words), 5 (causes, and the coders' agreement) and 6 (transparency)."""

from collections.abc import Iterator

import polars as pl

from modaudit.report.export.document import Cell, PaperTable, Value, sentence
from modaudit.report.export.notes import INTERVALS, run_notes
from modaudit.report.lookup import filled, parts
from modaudit.results import Results

_TOP_WORDS = 5
ERROR_NAMES = {"fp": "false positives", "fn": "false negatives"}
_STATISTICS = {"cohen_kappa": "Cohen's kappa", "krippendorff_alpha": "Krippendorff's alpha"}


def words(results: Results, dataset: str) -> Iterator[PaperTable]:
    if (clusters := filled(results, "token_clusters", dataset=dataset)) is None:
        return
    yield PaperTable(
        "words",
        f"The words that weigh most in the errors on {dataset}.",
        ["Moderator", "Errors", "Word", "Mean Shapley value", "Texts"],
        [
            [
                row["moderator"],
                ERROR_NAMES[row["error"]],
                row["token"],
                Value.of(row, "decimal"),
                row["texts"],
            ]
            for row in clusters.filter(pl.col("rank") <= _TOP_WORDS).to_dicts()
        ],
        [
            INTERVALS,
            "A word stands for those similar to it. Above 0, it raises the score.",
            *run_notes(results.manifest),
        ],
    )


def causes(results: Results) -> Iterator[PaperTable]:
    if (shares := filled(results, "code_shares")) is None:
        return
    for error, own in parts(shares.filter(pl.col("dataset").is_null()), "error"):
        rows: list[list[Cell]] = [
            [
                f"{row['name']} ({row['code']})",
                row["moderator"],
                Value(row["estimate"], row["low"], row["high"], note=row["note"]),
                row["n"],
                row["missing"],
            ]
            for _, code in parts(own, "code")
            for row in code.to_dicts()
        ]
        yield PaperTable(
            "causes",
            f"Causes of {ERROR_NAMES[error]}, as coded on a random sample from all datasets.",
            ["Cause", "Moderator", "Share (%)", "Coded", "Not coded"],
            rows,
            [INTERVALS, *run_notes(results.manifest)],
        )


def agreement(results: Results) -> Iterator[PaperTable]:
    table = filled(results, "agreement")
    rounds = [] if table is None else table.filter(pl.col("n") > 0).to_dicts()
    rows: list[list[Cell]] = [
        [
            ERROR_NAMES[row["error"]],
            row["round"],
            _STATISTICS[row["statistic"]],
            Value.of(row | {"estimate": row["kappa"]}, "decimal"),
            row["n"],
            row["unsure"],
        ]
        for row in rounds
    ]
    caveats = [
        sentence(f"{ERROR_NAMES[row['error']]}, round {row['round']}: {row['note']}")
        for row in rounds
        if row["note"] and row["kappa"] is not None
    ]
    if rows:
        yield PaperTable(
            "agreement",
            "Agreement between the coders, before any reconciling.",
            ["Errors", "Round", "Statistic", "Value", "Items", "Unsure"],
            rows,
            [
                INTERVALS,
                "Round 2 is practice. Items that a coder marked unsure are left out.",
                *caveats,
            ],
        )


def transparency(results: Results) -> Iterator[PaperTable]:
    if (table := filled(results, "transparency")) is None:
        return
    sources = table.drop_nulls("source").select("moderator", "source", "as_of")
    yield PaperTable(
        "transparency",
        "What the vendors make public.",
        ["Criterion", "Moderator", "Answer"],
        [
            [row["criterion"], row["moderator"], row["answer"]]
            for _, own in parts(table, "criterion")
            for row in own.to_dicts()
        ],
        [
            f"Source for {name}: {source.rstrip('.')}{f', as of {as_of}' if as_of else ''}."
            for name, source, as_of in sources.unique(maintain_order=True).rows()
        ],
    )
