"""`modaudit compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say

_MOST_SENTENCES = 6


def compare(
    before: Annotated[Path, Argument(metavar="BEFORE_DIR", help="The earlier results folder.")],
    after: Annotated[Path, Argument(metavar="AFTER_DIR", help="The later results folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("comparison"),
) -> None:
    """Show what changed between two audits."""
    from modaudit import decisions
    from modaudit.decisions.pairing import Difference
    from modaudit.report.changes import (
        change_sentences,
        flip_sentence,
        no_change_sentence,
        with_titles,
    )
    from modaudit.report.comparison_report import write_comparison
    from modaudit.results import Results, check_target, unchanging

    check_target(out, "comparison")
    with unchanging(before, after, writing=out):  # `out` may be one of the two
        earlier, later = Results.read(before), Results.read(after)
        tables = decisions.compare(earlier, later)
        page = write_comparison(tables, earlier.manifest, later.manifest, out)

    if tables["differences"].height:
        say("The audits differ in data or settings:", "yellow")
        for row in tables["differences"].iter_rows():
            say(f"  {Difference(*(cell and cell[:80] for cell in row)).sentence()}")
    for changes in with_titles(tables["changes"], later.manifest).partition_by(
        "moderator", "dataset", maintain_order=True
    ):
        say(f"{changes['moderator'][0]} on {changes['dataset'][0]}", "bold")
        say(f"  {flip_sentence(changes)}")
        sentences = change_sentences(changes)
        for sentence in sentences[:_MOST_SENTENCES] or [no_change_sentence(changes)]:
            say(f"  {sentence}")
        if rest := sentences[_MOST_SENTENCES:]:
            say(f"  The report has {len(rest):,} more.")
    say(f"\nReport: {page}")
