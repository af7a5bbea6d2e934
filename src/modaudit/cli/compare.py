"""`modaudit compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say
from modaudit.errors import InputError, listing


def compare(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR DIR [DIR ...]", help="Results folders, the earliest first."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("comparison"),
    wobble: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="How much a rate on different texts moves between ordinary audits, as a part of "
            "itself. 0 reports whatever is beyond chance.",
        ),
    ] = 0.05,
) -> None:
    """Show what changed between two audits, or when it changed in a series of them."""
    from modaudit.api.comparison import compare
    from modaudit.api.output import outline_of
    from modaudit.cli.outline_view import show_outline

    if len(folders) < 2:
        raise InputError("Name two or more results folders, the earliest first.")
    if files := [folder for folder in folders if folder.is_file()]:
        raise InputError(
            f"Name results folders, not files: {listing(files, 3)}. A pattern such as week_* also "
            "matches the files beside the folders. End it with a slash: week_*/"
        )
    comparison = compare(*folders, out=out, wobble=wobble)
    show_outline(outline_of(comparison))
    say(f"\nReport: {comparison.report}")
