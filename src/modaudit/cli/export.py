"""`modaudit export`."""

from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say, warn
from modaudit.errors import InputError, suggest

if TYPE_CHECKING:
    from modaudit.report.export.dsa import Filing


class Format(StrEnum):
    DSA = "dsa"
    LATEX = "latex"
    MARKDOWN = "markdown"
    XLSX = "xlsx"


_FILES = {
    Format.DSA: Path("dsa.csv"),
    Format.LATEX: Path("tables.tex"),
    Format.MARKDOWN: Path("tables.md"),
    Format.XLSX: Path("tables.xlsx"),
}
_DSA = "Only for --format dsa"


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    form: Annotated[
        Format,
        Option(
            "--format",
            case_sensitive=False,
            help="latex, markdown or xlsx: tables and methods for a paper. "
            "dsa: rows for a transparency report.",
        ),
    ],
    out: Annotated[
        Path, Option(metavar="PATH", help="The file to write, or a folder for it.")
    ] = Path(),
    service: Annotated[
        str | None, Option(metavar="NAME", help="Your service's name.", rich_help_panel=_DSA)
    ] = None,
    period: Annotated[
        str | None,
        Option(metavar="FROM/TO", help="Such as 2026-01-01/2026-06-30.", rich_help_panel=_DSA),
    ] = None,
    scope: Annotated[
        str,
        Option(
            metavar="NAME",
            help="total, own-initiative, notices or trusted-flaggers.",
            rich_help_panel=_DSA,
        ),
    ] = "total",
    dataset: Annotated[
        str | None,
        Option(metavar="NAME", help="Needed if several have labels.", rich_help_panel=_DSA),
    ] = None,
    moderator: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this one. Can be repeated.", rich_help_panel=_DSA),
    ] = None,
) -> None:
    """Write a paper's tables and methods, or rows for the EU's transparency template."""
    from modaudit.report.export.dsa import SCOPES, Filing

    out = out / _FILES[form] if out.is_dir() else out
    if out.suffix.lower() not in (suffix := _FILES[form].suffix, ""):
        kind = "CSV" if form is Format.DSA else f"a {suffix} file"
        raise InputError(
            f"The rows are written as {kind}. Name the file {out.with_suffix(suffix)}."
        )
    if scope not in SCOPES:
        raise InputError(f'--scope: there is no scope "{scope}". {suggest(scope, SCOPES)}')
    filing = Filing(
        service=service,
        period=period and _checked(period),
        scope=scope,
        dataset=dataset,
        moderators=moderator or [],
    )
    if form is Format.DSA:
        _write_dsa(folder, filing, out)
    elif filing == Filing():
        _write_paper(folder, form, out)
    else:
        raise InputError(
            "--service, --period, --scope, --dataset and --moderator go with --format dsa. Leave "
            "them out: a paper's tables cover the whole audit, as its corrections do."
        )


def _write_dsa(folder: Path, filing: "Filing", out: Path) -> None:
    from modaudit.report.export.dsa import dsa_sheet
    from modaudit.results import Results, replacing
    from modaudit.tabular.write import write_csv

    rows, notes = dsa_sheet(Results.read(folder), filing)
    with replacing(out) as scratch:
        write_csv(rows, scratch)
    for note in notes:
        warn(note)
    say(f"Wrote {rows.height:,} rows to {out}.")


def _write_paper(folder: Path, form: Format, out: Path) -> None:
    from modaudit.report.export import latex, markdown, workbook
    from modaudit.report.export.paper import advice, paper_of
    from modaudit.results import Results, replacing

    results = Results.read(folder)
    paper = paper_of(results)
    writers = {Format.LATEX: latex, Format.MARKDOWN: markdown, Format.XLSX: workbook}
    content: bytes = writers[form].content(paper)
    with replacing(out) as scratch:
        scratch.write_bytes(content)
    for note in advice(results) + (latex.font_advice(content) if form is Format.LATEX else []):
        warn(note)
    say(f"Wrote the methods and {len(paper.tables):,} tables to {out}.")


def _checked(period: str) -> str:
    try:
        start, end = (date.fromisoformat(day.strip()) for day in period.split("/"))
    except ValueError:
        raise InputError("Write --period as two dates, such as 2026-01-01/2026-06-30.") from None
    if end < start:
        raise InputError("--period ends before it starts.")
    return f"{start}/{end}"
