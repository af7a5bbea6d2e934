"""`modaudit code`: people name the causes of errors, in a browser or by spreadsheet."""

import sys
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from modaudit.cli.terminal import say, show_table, warn
from modaudit.errors import InputError

if TYPE_CHECKING:
    from modaudit.coding.store import Kind
    from modaudit.tabular.layout import FileFormat

_MOST_CONFLICTS = 20

app = Typer(
    help="Name the causes of errors, in a browser or by spreadsheet.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
Sheet = Annotated[Path, Argument(metavar="SHEET", help="A .csv or .xlsx file.")]
Coder = Annotated[str, Option(metavar="NAME", help="Who is coding. Use the same name each time.")]
Reconcile = Annotated[
    bool, Option("--reconcile", help="The disagreements, with a column for their consensus.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Take the sheet's entries even where newer ones are stored.")
]
Port = Annotated[int, Option(min=0, max=65535, help="Default: any free one.")]
Browser = Annotated[bool, Option(help="Open the link, when run from a terminal.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Of a CSV file, such as cp1252 or utf-16.")]


def announcer(noun: str, browser: bool) -> Callable[[str], None]:
    def announce(link: str) -> None:
        # Not through the console, which would break a long link across lines.
        print(f"The workbench is at {link}", flush=True)
        say(f"Every {noun} is saved when given. Close it with Q in the page, or Ctrl-C here.")
        if browser and sys.stdout.isatty():
            webbrowser.open(link)

    return announce


def warn_of_conflicts(conflicts: Sequence[str]) -> None:
    if not conflicts:
        return
    warn(f"Rows that conflict with newer work, which was kept: {len(conflicts):,}.")
    for sentence in conflicts[:_MOST_CONFLICTS]:
        warn(f"  {sentence}")
    if rest := conflicts[_MOST_CONFLICTS:]:
        warn(f"  And {len(rest):,} more.")
    warn("If the sheet is right in all these rows, import it again with --overwrite.")


@contextmanager
def file_format(encoding: str) -> Iterator["FileFormat"]:
    from modaudit.tabular.layout import FileFormat

    try:
        yield FileFormat.parse({"encoding": encoding}, where="--encoding")
    except InputError as error:
        # The reader words its advice for an audit file.
        raise InputError(str(error).replace('encoding = "', '--encoding "')) from None


@app.command()
def serve(folder: Folder, coder: Coder, port: Port = 0, browser: Browser = True) -> None:
    """Open the coding workbench on a results folder."""
    from modaudit.coding import refresh
    from modaudit.coding.project import CodingProject
    from modaudit.coding.workbench.server import serve
    from modaudit.coding.workbench.session import CoderSession

    session = CoderSession(CodingProject.open(folder), coder)
    _welcome(session.join_notice, session.notices)
    serve(session, port, announcer("code", browser), lambda: refresh(folder))
    _refresh(folder)


@app.command("export")
def export_(folder: Folder, sheet: Sheet, coder: Coder, reconcile: Reconcile = False) -> None:
    """Write all of a coder's items to a sheet."""
    from modaudit.coding.project import CodingProject
    from modaudit.coding.sheets import export_sheet
    from modaudit.results.layout import CODEBOOK_FILE

    exported = export_sheet(
        CodingProject.open(folder), sheet, coder, "consensus" if reconcile else "code"
    )
    _welcome(exported.join_notice, exported.notices)
    if exported.earlier_sheet:
        warn(f"{sheet} held work that was not imported. It is kept as {exported.earlier_sheet}.")
    say(f"Wrote {exported.items:,} items to {sheet}. Content warning: it shows hate speech.")
    say(f"The codes and their definitions are in {folder / CODEBOOK_FILE}.")


@app.command("import")
def import_(
    folder: Folder,
    sheet: Sheet,
    coder: Coder,
    reconcile: Reconcile = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Store the codes in a sheet, and refresh the tables and the report."""
    from modaudit.coding.project import CodingProject
    from modaudit.coding.sheets import import_sheet

    with file_format(encoding) as form:
        project = CodingProject.open(folder)
        kind: Kind = "consensus" if reconcile else "code"
        imported = import_sheet(project, sheet, coder, kind, form, overwrite=overwrite)
    _welcome(imported.join_notice)
    counts = imported.rows
    say(
        f"Imported {counts['new']:,} new codes and {counts['changed']:,} changed ones; "
        f"{counts['unchanged']:,} were stored already, and {counts['blank']:,} rows have no code."
    )
    warn_of_conflicts(imported.conflicts)
    _refresh(folder)


@app.command()
def rename(
    folder: Folder,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
) -> None:
    """Correct a coder's name. The coder keeps all items and codes."""
    from modaudit.coding.project import CodingProject

    with CodingProject.open(folder).transaction(write=True) as codings:
        codings.coders.rename(old, new)
    say(f"{old} is now {new}.")
    _refresh(folder)


def _welcome(join_notice: str | None, notices: Sequence[str] = ()) -> None:
    if join_notice:
        say(f"{join_notice} If that name is mistyped: modaudit code rename DIR OLD NEW", "bold")
    for sentence in notices:
        warn(sentence)


def _refresh(folder: Path) -> None:
    from modaudit.coding import notices, refresh
    from modaudit.report.formats import count, decimal
    from modaudit.results import Results

    try:
        tables = refresh(folder)
    except InputError as error:
        raise InputError(f"The codes are saved, but the report is not refreshed. {error}") from None
    if not tables:
        return
    lines = []
    for row in tables["agreement"].to_dicts():
        if row["n"]:
            kappa, low, high = (decimal(row[key], 2) for key in ("kappa", "low", "high"))
            ends = None if row["low"] is None else f"{low} to {high}"
            interval = "; ".join(filter(None, (ends, row["note"])))
            lines.append([row["error"], str(row["round"]), kappa, interval, count(row["n"])])
    if lines:
        headings = ["Error", "Round", "Kappa or alpha", "95% interval", "Items"]
        show_table(headings, lines, numbers_from=1)
    for sentence in notices(Results.read(folder), folder, waiting=True):
        warn(sentence)
    say(f"Refreshed the tables and {folder / 'report.html'}.")
