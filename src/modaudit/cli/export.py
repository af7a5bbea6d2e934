"""`modaudit export`."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say, warn
from modaudit.errors import InputError, suggest


class Format(StrEnum):
    DSA = "dsa"


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    form: Annotated[
        Format,
        Option("--format", case_sensitive=False, help="dsa: rows for a transparency report."),
    ],
    out: Annotated[Path, Option(metavar="PATH", help="The CSV file to write.")] = Path("dsa.csv"),
    service: Annotated[str | None, Option(metavar="NAME", help="Your service's name.")] = None,
    period: Annotated[
        str | None, Option(metavar="FROM/TO", help="Such as 2026-01-01/2026-06-30.")
    ] = None,
    scope: Annotated[
        str, Option(metavar="NAME", help="total, own-initiative, notices or trusted-flaggers.")
    ] = "total",
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Needed if several have labels.")
    ] = None,
    moderator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this one. Can be repeated.")
    ] = None,
) -> None:
    """Write accuracy, precision and recall in the shape of the EU's transparency template."""
    from modaudit.report.dsa import SCOPES, Filing, dsa_sheet
    from modaudit.results import Results, replacing
    from modaudit.tabular.write import write_csv

    if scope not in SCOPES:
        raise InputError(f'--scope: there is no scope "{scope}". {suggest(scope, SCOPES)}')
    out = out / f"{form}.csv" if out.is_dir() else out
    if out.suffix.lower() not in (".csv", ""):
        raise InputError(f"The rows are written as CSV. Name the file {out.with_suffix('.csv')}.")
    filing = Filing(
        service=service,
        period=period and _checked(period),
        scope=scope,
        dataset=dataset,
        moderators=moderator or [],
    )
    rows, notes = dsa_sheet(Results.read(folder), filing)
    with replacing(out) as scratch:
        write_csv(rows, scratch)
    for note in notes:
        warn(note)
    say(f"Wrote {rows.height:,} rows to {out}.")


def _checked(period: str) -> str:
    try:
        start, end = (date.fromisoformat(day.strip()) for day in period.split("/"))
    except ValueError:
        raise InputError("Write --period as two dates, such as 2026-01-01/2026-06-30.") from None
    if end < start:
        raise InputError("--period ends before it starts.")
    return f"{start}/{end}"
