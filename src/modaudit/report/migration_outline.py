"""A migration in brief."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from modaudit.report.formats import percent
from modaudit.report.migration_report import (
    FITS,
    TARGETS,
    new_rule,
    old_rule,
    treatment,
    unranked_notes,
    verdicts_only,
)
from modaudit.report.outline import Block, Grid, Line, Points
from modaudit.results import Manifest

_MOST_ROWS = 30

Tables = Mapping[str, pl.DataFrame]


def outline_of_migration(
    tables: Tables, manifest: Manifest, settings: Mapping[str, str], keep: str, out: Path | None
) -> Iterator[Block]:
    for name in tables["migration"]["candidate"].unique(maintain_order=True):
        yield from _thresholds(tables, name, keep)
        if view := treatment(tables, manifest, name):
            yield Points(view["unanswered"], "warning")
            yield Points([view["flip_sentence"], *view["sources"]])
            yield Points(view["sentences"] or [view["no_change"]])
        if name in settings:
            yield Line(settings[name], "code")
    yield from _ranking(tables, out)


def _thresholds(tables: Tables, name: str, keep: str) -> Iterator[Block]:
    rows = tables["migration"].filter(candidate=name, target=keep)
    lines, notes = [], []
    for row in rows.head(_MOST_ROWS).iter_rows(named=True):
        old, new = old_rule(row), new_rule(row)
        if row["new_threshold"] is not None:
            new += f" ({row['low']} to {row['high']})"
            new += f", {FITS[row['fit']]}" if row["fit"] in FITS else ""
        lines.append(
            [row["language"], old, new, percent(row["old_rate"]), percent(row["new_rate"])]
        )
        if row["note"]:
            language = f" ({row['language']})" if rows["language"].n_unique() > 1 else ""
            place = "" if row["note"].startswith("No counterpart") else language
            notes.append(f"{old}{place}: {row['note']}")
    if rows.height > _MOST_ROWS:
        notes.append(f'The table "migration" has {rows.height - _MOST_ROWS:,} more rows.')
    title, rule = "thresholds that keep the", "New rule (95% interval)"
    if name in verdicts_only(tables):
        title, rule = "its verdicts, and the", "New rule"
    yield Line(f"{name}: {title} {TARGETS[keep]}", "heading")
    yield Grid(["Language", "Old rule", rule, "Old rate", "New rate"], lines, numbers_from=3)
    yield from map(Line, dict.fromkeys(notes))


def _ranking(tables: Tables, out: Path | None) -> Iterator[Block]:
    yield from (Line(note, "warning") for note in unranked_notes(tables["migration_ranking"]))
    if (ranking := tables["migration_ranking"].drop_nulls("basis")).is_empty():
        return
    basis = ranking["basis"][0]
    tuned = set(ranking.drop_nulls("rank")["candidate"]) - set(verdicts_only(tables))
    texts = "texts that had no part in choosing the thresholds" if tuned else "half of the texts"
    yield Line(f"Ranked on {texts}", "heading")
    if missing := ranking["missing"][0]:
        yield Line(f"{missing:,} of them lack an answer from some moderator, and count for none.")
    lines = [
        [str(place or "old"), name, "{} ({} to {})".format(*map(percent, figures))]
        for place, name, *figures in ranking["rank", "candidate", "estimate", "low", "high"].rows()
    ]
    measure = "Decides as the old one did" if basis == "agreement" else "Mean of FPR and FNR"
    yield Grid(["Rank", "Moderator", measure], lines, numbers_from=2)
    if (ranking["behind_low"].filter(ranking["rank"].is_not_null()) <= 0).any():
        yield Line(
            'The first place could be chance; the table "migration_ranking" has the intervals.'
        )
    if basis == "agreement":
        yield Line(ranking["note"][0])
    if unlabelled := tables["to_label"].height:
        sheet = out / "tables" / "to_label.csv" if out else 'the table "to_label"'
        yield Line(f"To learn who is right, label the {unlabelled:,} texts in {sheet}.")
