from pathlib import Path
from typing import Annotated

import typer

from modaudit.cli.options import ExitStatus
from modaudit.cli.terminal import say, warn


def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `modaudit bundle`.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the recomputed tables and their report here."),
    ] = None,
) -> None:
    """Check a bundle's hashes, and recompute its tables and report, offline."""
    from modaudit import __version__
    from modaudit.audit.bundle import verify as checking
    from modaudit.datasets.download import sha256_of
    from modaudit.results.layout import REPORT_FILE

    found = checking.verify(file, out)
    say(f"SHA-256: {sha256_of(file)}")
    if found.altered:
        warn(f"Changed, added or removed since it was packed: {', '.join(found.altered)}")
    else:
        say("Every file has its recorded hash.")
    if found.equal:
        say(f"Recomputed and equal: {', '.join(found.equal)}")
    if found.hashed_only:
        say(f"Checked by hash only: {', '.join(found.hashed_only)}")
        say("The answers, any codes, and the manifest's names, dates and notes are taken as given.")
    for heading, listed in (
        ("Not confirmed", found.unconfirmed),
        ("Recomputed and DIFFERENT", found.different),
    ):
        if listed:
            warn(f"{heading}: {', '.join(listed)}")
        for name, why in listed.items():
            warn(f"  {name}: {why}")
    if not found.holds:
        if found.different and found.made_with != __version__:
            warn(f"The audit ran on modaudit {found.made_with}. Try again with that version.")
        say("The bundle does not hold.", "bold")
        raise typer.Exit(ExitStatus.CHECK_FAILED)
    if out:
        say(f"Report from the recomputed tables: {out / REPORT_FILE}")
    elif found.unconfirmed:
        say("Its report may show what is not confirmed. To get one that does not, add --out DIR.")
    limit = " as far as it could be checked; some parts are not confirmed"
    say(f"The bundle holds{limit if found.unconfirmed else ''}.", "bold")
