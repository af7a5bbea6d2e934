"""What the terminal says of the summary, the ranks and the findings."""

import polars as pl

from modaudit.cli.terminal import money, say, show_table
from modaudit.report.lookup import Row, filled, parts
from modaudit.results import ModeratorRecord, Results
from modaudit.results.tables import SUMMARY

_TOP_PATTERNS = 5


def show_summary(results: Results) -> None:
    for dataset, part in parts(results.tables.get("summary", SUMMARY.frame()), "dataset"):
        say(f"\nSummary of {dataset}", "bold")
        for rank, sentence in part["rank", "sentence"].rows():
            say(f"{rank}. {sentence}")


def show_ranking(results: Results) -> None:
    for dataset, part in parts(results["ranking"], "dataset"):
        if not part["rank"].count():
            continue
        measure = "AUC" if part["metric"][0] == "auc" else "Balanced accuracy"
        rows = [
            [
                _rank(row),
                row["moderator"],
                _figure(row),
                money(row["cost_per_1000"]),
                _latency(results.manifest.moderators[row["moderator"]]),
            ]
            for row in part.iter_rows(named=True)
        ]
        say(f"Head to head in {dataset}:", "bold")
        show_table(["Rank", "Moderator", measure, "1,000 texts", "Latency"], rows, numbers_from=2)
        for note, alike in parts(part.drop_nulls("note"), "note"):
            say(f"{', '.join(alike['moderator'])}: {note}.")


def show_patterns(results: Results) -> None:
    """Each moderator and dataset in turn, and those about groups before all others."""
    if (patterns := filled(results, "patterns")) is None:
        return
    say(f"Top findings (of {results['findings'].height:,}; like ones are told once):", "bold")
    in_turns = patterns.sort(pl.col("slice_by") != "group", "rank", maintain_order=True)
    for number, sentence in enumerate(in_turns["sentence"].head(_TOP_PATTERNS), 1):
        say(f"{number}. {sentence}")


def _rank(row: Row) -> str:
    return "-" if row["rank"] is None else f"{row['rank']}{' (tied)' * bool(row['tied_with'])}"


def _figure(row: Row) -> str:
    if row["low"] is None:
        return "-"
    return f"{row['estimate']:.2f} ({row['low']:.2f}-{row['high']:.2f})"


def _latency(record: ModeratorRecord) -> str:
    if record.latency is None:
        return "not measured"
    count = round(record.latency_texts or 1)
    milliseconds = f"{1000 * record.latency:,.0f}" if record.latency >= 0.001 else "under 1"
    return f"{milliseconds} ms for {count:,} text{'s' * (count > 1)}"
