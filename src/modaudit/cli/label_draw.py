"""`modaudit label draw`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say, show_table, warn
from modaudit.errors import InputError
from modaudit.wording import percent

if TYPE_CHECKING:
    from modaudit.coding.labels.drawing import Drawing
    from modaudit.sampling.labels.widths import Expected

_FIGURES = {"precision": "precision", "tpr": "recall", "prevalence": "prevalence"}


def draw(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    n: Annotated[int, Option("--n", metavar="N", min=1, help="How many texts to add.")],
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="Needed if several datasets lack labels.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="S", min=0, max=2**63 - 1, help="Default: the audit's.")
    ] = None,
    width: Annotated[
        float, Option(metavar="W", help="Say how many labels an interval this wide needs.")
    ] = 0.2,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the widths to expect, and draw nothing.")
    ] = False,
) -> None:
    """Add texts to the folder's label sample, each with a known chance."""
    from modaudit.coding.labels.drawing import Drawing

    if not 0 < width < 1:
        raise InputError("--width is a share between 0 and 1. For 10 points, write 0.1.")
    drawing = Drawing(folder, dataset)
    count = min(n, left := int(drawing.next.available.sum()))
    if not dry_run:
        drawing.add(count, seed)
    verb = "Would draw" if dry_run else "Drew"
    say(f'{verb} {count:,} of the {left:,} texts that are left in "{drawing.dataset}".', "bold")
    _show_widths(drawing, count, width)
    design = drawing.design
    if pending := int(design.pending.sum()):
        warn(
            f"{pending:,} texts of earlier draws have no label yet. The widths count them as done."
        )
    if design.given.any() and not design.stratified:
        warn(
            f"The dataset's own {design.given.sum():,} labels count only for their own texts. If "
            "they were drawn at random, say so with label_strata, and they count for more."
        )
    if not dry_run:
        say(f"Next: modaudit label serve {folder} --rater NAME")
        say(f"  or: modaudit label export {folder} sheet.xlsx --rater NAME")


def _show_widths(drawing: "Drawing", count: int, wanted: float) -> None:
    from modaudit.sampling.labels.widths import expected
    from modaudit.stats.confusion import UNLABELLED

    rows = list(expected(drawing.next, count, wanted))
    needed = f"New labels for {_points(wanted)}"

    def cells(row: "Expected") -> list[str]:
        return [_points(row.width), f"{row.needed:,}" if row.needed > count else "enough"]

    show_table(
        ["Moderator", "Figure", "Guess", "Width to expect", needed],
        [
            [row.moderator or "", _FIGURES[row.metric], percent(row.estimate), *cells(row)]
            for row in rows
            if row.part.by == "all"
        ],
        numbers_from=2,
    )
    widest: dict[str, dict[str, Expected]] = {}
    for row in sorted(rows, key=lambda row: (row.part.by, row.part.name, row.width)):
        if row.part.by != "all":
            widest.setdefault(f"{row.part.by}: {row.part.name}", {})[row.metric] = row
    if widest:
        say(f"Widths in the largest slices, at worst. In brackets: {needed.lower()}.")
        lines = [
            [name, *("{} ({})".format(*cells(own[m])) if m in own else "-" for m in _FIGURES)]
            for name, own in widest.items()
        ]
        show_table(["Slice", *map(str.capitalize, _FIGURES.values())], lines, numbers_from=1)
    basis = "the labels so far"
    if (drawing.next.label == UNLABELLED).all():
        basis = "the scores alone, taking hate to be as common as flags are"
    say(
        f"A width is that of the whole 95% interval. The guesses come from {basis}. They are no "
        "results, and the true widths can differ much."
    )


def _points(width: float) -> str:
    return f"{100 * width:.{0 if width >= 0.095 else 1 if width >= 0.0095 else 2}f} points"
