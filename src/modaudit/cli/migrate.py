"""`modaudit migrate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from modaudit.cli.options import AuditFile, ExitStatus, Offline, Snapshot, Yes
from modaudit.cli.terminal import say, warn
from modaudit.errors import InputError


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
    from modaudit.api.migration import migrate, narrowed
    from modaudit.api.output import outline_of
    from modaudit.audit import Audit
    from modaudit.cli.outline_view import show_outline
    from modaudit.cli.running import run_audit
    from modaudit.report.lookup import stop_warnings
    from modaudit.results import check_target

    audit = Audit.read(file)
    names = _names(to, set(audit.moderators))
    if old in names:
        raise InputError(f'--from and --to both name "{old}". Name another moderator after --to.')
    counterparts = _counterparts(mapped or [])
    out = out or file.parent / "migration"
    check_target(out, "migration")
    audit = narrowed(audit, old, names, dataset or [], offline=offline)

    results = run_audit(audit, offline=offline, snapshot=snapshot, yes=yes)
    migration = migrate(results, old, names, out=out, keep=keep, counterparts=counterparts)

    show_outline(outline_of(migration))
    say(f"Report: {migration.report}", "bold")
    if results.manifest.partial:
        for sentence in stop_warnings(results):
            warn(sentence)
        raise Exit(ExitStatus.STOPPED)


def _names(given: list[str], known: set[str]) -> list[str]:
    split = (part for name in given for part in ([name] if name in known else name.split(",")))
    return list(dict.fromkeys(name.strip() for name in split))


def _counterparts(given: list[str]) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in given]
    if not all(old and new for old, _, new in pairs):
        raise InputError("--map takes two categories, as in --map THREAT=violence.")
    return {old.strip(): new.strip() for old, _, new in pairs}
