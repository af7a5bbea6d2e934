"""`modaudit migrate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Exit, Option

from modaudit.cli.options import AuditFile, ExitStatus, Offline, Snapshot, Yes
from modaudit.cli.terminal import say, show_table, warn
from modaudit.errors import InputError

if TYPE_CHECKING:
    from modaudit.audit import Audit
    from modaudit.decisions import Migration
    from modaudit.results import Manifest

_MOST_ROWS = 30
_MOST_SENTENCES = 4


def migrate(
    file: AuditFile,
    old: Annotated[str, Option("--from", metavar="NAME", help="The moderator to replace.")],
    to: Annotated[list[str], Option(metavar="NAME", help="A candidate. Repeat for several.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write. Default: migration, beside FILE.")
    ] = None,
    keep: Annotated[
        Literal["flag_rate", "fpr", "fnr"], Option(help="What the new thresholds should keep.")
    ] = "flag_rate",
    dataset: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use only these. Default: all, pooled.")
    ] = None,
    mapped: Annotated[
        list[str] | None,
        Option("--map", metavar="OLD=NEW", help="Choose an old category's counterpart yourself."),
    ] = None,
    offline: Offline = False,
    snapshot: Snapshot = None,
    yes: Yes = False,
) -> None:
    """Translate one moderator's thresholds to another."""
    from modaudit import decisions
    from modaudit.audit import Audit
    from modaudit.cli.running import run_audit
    from modaudit.report.changes import write_output
    from modaudit.report.migration_report import write_migration
    from modaudit.results import check_target

    audit = Audit.read(file)
    names = _names(to, set(audit.moderators))
    if old in names:
        raise InputError(f'--from and --to both name "{old}". Name another moderator after --to.')
    audit = audit.only(moderators=[old, *names], experiments=["performance"])
    audit = audit.only(datasets=dataset or audit.moderators[old].datasets)
    counterparts = _counterparts(mapped or [])
    out = out or file.parent / "migration"
    check_target(out, "migration")
    if not dataset:
        audit = audit.only(datasets=_recorded_datasets(audit, old, offline))

    results = run_audit(audit, offline=offline, snapshot=snapshot, yes=yes)
    migration = decisions.migrate(results, old, names, keep=keep, mapped=counterparts)
    draw = partial(
        write_migration,
        migration.tables,
        results.manifest,
        old=old,
        keep=keep,
        settings=migration.settings,
        notes=migration.notes,
    )
    page = write_output(out, "migration", migration.tables, draw)

    for note in migration.notes:
        warn(note)
    for name in migration.tables["migration"]["candidate"].unique(maintain_order=True):
        _show_candidate(migration, results.manifest, name, keep)
    _show_ranking(migration, out)
    say(f"Report: {page}", "bold")
    if results.manifest.partial:
        for name, moderator in results.manifest.moderators.items():
            if moderator.stopped:
                warn(f'The results of "{name}" are partial. {moderator.stopped}')
        raise Exit(ExitStatus.STOPPED)


def _names(given: list[str], known: set[str]) -> list[str]:
    split = (part for name in given for part in ([name] if name in known else name.split(",")))
    return list(dict.fromkeys(name.strip() for name in split))


def _recorded_datasets(audit: "Audit", old: str, offline: bool) -> list[str] | None:
    """The datasets that recorded answers cover: candidates' answers on others would be wasted."""
    from modaudit.audit.runner import Listener, Options, run_with
    from modaudit.cli.running import ask_consent

    if audit.moderators[old].kind != "recorded" or len(audit.datasets) == 1:
        return None
    alone = audit.only(moderators=[old])
    scores = run_with(alone, Options(offline=offline), Listener(consent=ask_consent))["scores"]
    return scores.drop_nulls("flagged")["dataset"].unique(maintain_order=True).to_list()


def _counterparts(given: list[str]) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in given]
    if not all(old and new for old, _, new in pairs):
        raise InputError("--map takes two categories, as in --map THREAT=violence.")
    return {old.strip(): new.strip() for old, _, new in pairs}


def _show_candidate(migration: "Migration", manifest: "Manifest", name: str, keep: str) -> None:
    from modaudit.report.changes import change_sentences, flip_sentence, titled
    from modaudit.report.formats import percent
    from modaudit.report.migration_report import FITS, TARGETS, new_rule, old_rule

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
    say(f"\n{name}: thresholds that keep the {TARGETS[keep]}", "bold")
    headings = ["Language", "Old rule", "New rule (95% interval)", "Old rate", "New rate"]
    show_table(headings, lines, numbers_from=3)
    if rows.height > _MOST_ROWS:
        notes.append(f"The report has {rows.height - _MOST_ROWS:,} more rows.")
    changes = titled(migration.tables["migration_changes"].filter(candidate=name), manifest)
    if changes.height:
        notes += [flip_sentence(changes), *change_sentences(changes)[:_MOST_SENTENCES]]
    for line in dict.fromkeys(notes):
        say(line)
    if name in migration.settings:
        say(f"\n{migration.settings[name]}", "cyan")


def _show_ranking(migration: "Migration", out: Path) -> None:
    from modaudit.report.formats import percent
    from modaudit.report.migration_report import unranked_notes

    for note in unranked_notes(migration.tables["migration_ranking"]):
        say(f"\n{note}", "yellow")
    if (ranking := migration.tables["migration_ranking"].drop_nulls("basis")).is_empty():
        return
    basis = ranking["basis"][0]
    say("\nRanked on texts that had no part in choosing the thresholds", "bold")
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
