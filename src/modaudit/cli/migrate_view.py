"""A migration on the terminal."""

from pathlib import Path

from modaudit.cli.terminal import say, show_table, warn
from modaudit.decisions import Migration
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
from modaudit.results import Manifest

_MOST_ROWS = 30
_MOST_SENTENCES = 6


def show_migration(migration: Migration, manifest: Manifest, keep: str, out: Path) -> None:
    for note in migration.notes:
        warn(note)
    for name in migration.tables["migration"]["candidate"].unique(maintain_order=True):
        _show_candidate(migration, manifest, name, keep)
    _show_ranking(migration, out)


def _show_candidate(migration: Migration, manifest: Manifest, name: str, keep: str) -> None:
    rows = migration.tables["migration"].filter(candidate=name, target=keep)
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
    fixed = name in verdicts_only(migration.tables)
    say(
        f"\n{name}: {'its verdicts, and' if fixed else 'thresholds that keep'} the {TARGETS[keep]}",
        "bold",
    )
    headings = [
        "Language",
        "Old rule",
        "New rule" + " (95% interval)" * (not fixed),
        "Old rate",
        "New rate",
    ]
    show_table(headings, lines, numbers_from=3)
    if rows.height > _MOST_ROWS:
        notes.append(f"The report has {rows.height - _MOST_ROWS:,} more rows.")
    if view := treatment(migration.tables, manifest, name):
        notes += [view["flip_sentence"], *view["sources"], *view["sentences"][:_MOST_SENTENCES]]
    for line in dict.fromkeys(notes):
        say(line)
    if name in migration.settings:
        say(f"\n{migration.settings[name]}", "cyan")


def _show_ranking(migration: Migration, out: Path) -> None:
    for note in unranked_notes(migration.tables["migration_ranking"]):
        say(f"\n{note}", "yellow")
    if (ranking := migration.tables["migration_ranking"].drop_nulls("basis")).is_empty():
        return
    basis = ranking["basis"][0]
    tuned = set(ranking.drop_nulls("rank")["candidate"]) - set(verdicts_only(migration.tables))
    texts = "texts that had no part in choosing the thresholds" if tuned else "half of the texts"
    say(f"\nRanked on {texts}", "bold")
    lines = [
        [str(place or "old"), name, "{} ({} to {})".format(*map(percent, figures))]
        for place, name, *figures in ranking["rank", "candidate", "estimate", "low", "high"].rows()
    ]
    measure = "Decides as the old one did" if basis == "agreement" else "Mean of FPR and FNR"
    show_table(["Rank", "Moderator", measure], lines, numbers_from=2)
    if (ranking["behind_low"].filter(ranking["rank"].is_not_null()) <= 0).any():
        say("The first place could be chance; the report has the intervals.")
    if basis == "agreement":
        say(ranking["note"][0])
    if unlabelled := migration.tables["to_label"].height:
        sheet = out / "tables" / "to_label.csv"
        say(f"To learn who is right, label the {unlabelled:,} texts in {sheet}.")
