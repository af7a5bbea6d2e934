"""`modaudit label`: people label a sample of texts, in a browser or by spreadsheet."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from modaudit.cli.code import (
    Browser,
    Encoding,
    Folder,
    Overwrite,
    Port,
    Sheet,
    announcer,
    file_format,
    warn_of_conflicts,
)
from modaudit.cli.label_draw import draw
from modaudit.cli.terminal import say, show_table, warn
from modaudit.errors import InputError, ModauditError

if TYPE_CHECKING:
    from modaudit.coding.labels.store import Kind

app = Typer(
    help="Draw a sample of texts and label it, in a browser or by spreadsheet.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
app.command()(draw)

_WHO = "Who is labelling. Use the same name each time."
Rater = Annotated[str, Option(metavar="NAME", help=_WHO)]
Dataset = Annotated[str | None, Option(metavar="NAME", help="Only this dataset's texts.")]
Reconcile = Annotated[
    bool, Option("--reconcile", help="The disputed and unsure texts, to settle their labels.")
]
Policy = Annotated[
    Path | None,
    Option(metavar="FILE", help="A plain text file with the rules to label by. It is remembered."),
]
Words = Annotated[
    list[str] | None, Option(metavar="WORD", help="Your own word for this label. Can be repeated.")
]


@app.command()
def serve(
    folder: Folder, rater: Rater, policy: Policy = None, port: Port = 0, browser: Browser = True
) -> None:
    """Label in the browser."""
    from modaudit.audit.labels import refresh
    from modaudit.coding.labels.session import RaterSession
    from modaudit.coding.workbench.server import serve

    session = RaterSession(folder, rater, policy)
    _welcome(session.joined)
    serve(session, port, announcer("label", browser), lambda: refresh(folder))
    _refresh(folder)


@app.command("export")
def export_(
    folder: Folder,
    sheet: Sheet,
    rater: Rater,
    reconcile: Reconcile = False,
    dataset: Dataset = None,
    policy: Policy = None,
) -> None:
    """Write the texts that a rater has still to label to a sheet."""
    from modaudit.coding.labels.sheets import export_sheet

    kind: Kind = "consensus" if reconcile else "label"
    exported = export_sheet(folder, sheet, rater, kind, dataset, policy)
    _welcome(exported.joined)
    if exported.texts:
        say(f"Wrote {_texts(exported.texts)} to {sheet}. Content warning: it shows hate speech.")
        say('In the column "label", write 1 for hateful, 0 for benign, or unsure.')
    else:
        say(f"Nothing is left for {rater} to {'settle' if reconcile else 'label'}.")
        say(f"{sheet} has its headings only.")
    if exported.earlier_sheet:
        warn(f"{sheet} had cells that no import reads. It is kept as {exported.earlier_sheet}.")
    if exported.is_outsider:
        warn(
            f"The work is split among others, and the sheet has texts of theirs. To give {rater} "
            "a share, run modaudit label raters DIR with every name, and export again. To import "
            "this sheet, add --force."
        )
    if exported.waiting:
        say(f"Not in the sheet: {_texts(exported.waiting)} that {rater} has to label first.")
    for sentence in exported.notices:
        warn(sentence)
    if exported.too_long:
        warn(f"Too long for a cell in Excel: {_texts(exported.too_long)}. The browser shows all.")


@app.command("import")
def import_(
    folder: Folder,
    sheet: Annotated[
        Path, Argument(metavar="SHEET", help="A .csv or .xlsx file, or a Label Studio export.")
    ],
    rater: Annotated[
        str | None, Option(metavar="NAME", help=f"{_WHO} Label Studio's exports need none.")
    ] = None,
    reconcile: Reconcile = False,
    dataset: Dataset = None,
    hateful: Words = None,
    benign: Words = None,
    unsure: Words = None,
    blank: Annotated[
        Literal["hateful", "benign", "skip"] | None,
        Option(help="What an empty label means, where only some rows were marked."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Also take texts that the split gives to other raters.")
    ] = False,
    column: Annotated[
        str | None, Option(metavar="NAME", help="The column or Choices tag that holds the labels.")
    ] = None,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Store the labels in a sheet, and refresh the tables and the report."""
    from modaudit.coding.labels.reading import read_sheet
    from modaudit.coding.labels.sheets import import_sheet

    words = {"hateful": hateful or [], "benign": benign or [], "unsure": unsure or []}
    with file_format(encoding) as form:
        rows = read_sheet(sheet, form, column, words)
    kind: Kind = "consensus" if reconcile else "label"
    imported = import_sheet(
        folder, rows, sheet, rater, kind, dataset, blank=blank, force=force, overwrite=overwrite
    )
    for annotator, name in imported.annotators.items():
        say(f"Label Studio's annotator {annotator} is the rater {name}.")
    _welcome(imported.joined)
    counts = imported.rows

    def way_back(sentence: str) -> str:
        """Undo is no way round a lock, so it is not advised beside one."""
        line = f" {sentence}: modaudit label undo {shlex.quote(str(folder))}"
        return "" if counts["locked"] else line

    say(
        f"Labels: {counts['new']:,} new, {counts['changed']:,} changed, "
        f"{counts['unchanged']:,} stored already. Rows with no label: {counts['blank']:,}."
    )
    warn_of_conflicts(imported.conflicts)
    replaced = {"label": counts["changed"], "note": counts["notes"]}
    if what := " and ".join(_count(n, f"stored {noun}") for noun, n in replaced.items() if n):
        warn(
            f"This import replaced {what}."
            + way_back("If the sheet is an older copy, or another rater's, take it back")
        )
    if imported.skipped:
        warn(
            f"Skipped between the labelled rows: {_texts(imported.skipped)}. Skipping the hard "
            "texts biases the figures. Label them, or write unsure so that they can be settled."
        )
    if imported.picked:
        warn(
            f"Every sure label is {imported.picked}, and the texts come from all over the rater's "
            "list. If they were picked, the figures are biased. Label the other texts too."
            + way_back("Or take the import back")
        )
    if counts["locked"]:
        warn(
            f"Not taken: the label for {_texts(counts['locked'])}, since the raters' labels have "
            "been compared. A settled label overrules them: import it with --reconcile."
        )
    if imported.same_as:
        warn(
            f"These are just the labels that {imported.same_as} gave. If it is the same person, "
            "join the two with `modaudit label rename DIR OLD NEW --merge`."
            + way_back("If it is the same sheet, take it back")
        )
    if imported.unused:
        warn(f"No longer in the audit, so in no figure: {_texts(imported.unused)} of the sheet.")
    _refresh(folder)


@app.command()
def undo(folder: Folder) -> None:
    """Take back the latest import. Repeat it for earlier ones."""
    from modaudit.coding.labels.undo import undo_import

    undone = undo_import(folder)
    counts, when = undone.entries, undone.taken.time[:16].replace("T", " ")
    say(f"Took back the import of {undone.taken.sheet} as {', '.join(undone.raters)} ({when} UTC).")
    say(f"Labels: {counts['removed']:,} removed, {counts['restored']:,} back to what they were.")
    if counts["edited"]:
        warn(f"Kept: what was saved since the import for {_texts(counts['edited'])}.")
    if counts["locked"]:
        warn(
            f"Kept: {_count(counts['locked'], 'label')}, since the raters have seen each other's. "
            "A settled label overrules them: export and import with --reconcile."
        )
    if undone.were_compared:
        warn(
            "These labels had been compared and shown. If other labels take their place, the "
            "raters' agreement will say that it is not blind."
        )
    if undone.earlier:
        say(f"Another undo would take back {undone.earlier.sheet}.")
    _refresh(folder)


@app.command()
def raters(
    folder: Folder,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Split the work among these raters.")
    ] = None,
    overlap: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of texts that every rater labels. At first 0.2."),
    ] = None,
    done: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Stop waiting for this rater's shared texts. Can be repeated."),
    ] = None,
) -> None:
    """Split the work among raters, or show how far they are."""
    from modaudit.coding.labels.protocol import open_labelling
    from modaudit.wording import percent

    with open_labelling(folder, write=bool(names or done) or overlap is not None) as labelling:
        before = labelling.rounds()
        if names:
            labelling.split(names)
        if overlap is not None:
            labelling.set_overlap(overlap)
        for name in done or ():
            labelling.finish(name)
        is_changed = any(
            round_.hidden != before[draw].hidden or (round_.is_ready and before[draw].waiting)
            for draw, round_ in labelling.rounds().items()
        )
        notices, disputes = labelling.waiting_notices(), labelling.disputes()
        team, texts = labelling.store.team(), labelling.texts
        lines = [
            [name, f"{sum(name in t.labels for t in texts):,}", f"{len(labelling.to_do(name)):,}"]
            for name in labelling.store.raters
        ]
    if lines:
        show_table(["Rater", "Labelled", "Left"], lines, numbers_from=1)
    split = f"split among {', '.join(team)}" if team else "not split"
    say(f"The work is {split}. Every rater gets an overlap of {percent(labelling.overlap)}.")
    say(f"Labelled: {sum(bool(text.labels) for text in texts):,} of {_texts(len(texts))}.")
    if doubtful := sum(not text.settled for text in disputes):
        say(f"Disputed or unsure: {doubtful:,}. Settle with R in the browser, or with --reconcile.")
    if is_changed:
        _refresh(folder)
    else:
        for sentence in notices:
            warn(sentence)


@app.command()
def rename(
    folder: Folder,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    merge: Annotated[
        bool, Option("--merge", help="NEW is a rater already, and the same person as OLD.")
    ] = False,
) -> None:
    """Correct a rater's name. The rater keeps all labels."""
    from modaudit.coding.labels.protocol import open_labelling

    with open_labelling(folder, write=True) as labelling:
        labelling.rename(old, new, merge=merge)
    say(f"{old} is now {new}.")
    _refresh(folder)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _texts(count: int) -> str:
    return _count(count, "text")


def _welcome(joined: list[str]) -> None:
    if joined:
        fix = "To correct a name: modaudit label rename DIR OLD NEW"
        say(f"New here: {', '.join(joined)}. {fix}", "bold")


def _refresh(folder: Path) -> None:
    from modaudit.audit.labels import refresh
    from modaudit.cli.label_view import show_estimates
    from modaudit.coding.labels import waiting_notices

    try:
        results = refresh(folder)
    except ModauditError as error:
        problem = f"The labels are saved, but the report is not refreshed. {error}"
        raise InputError(problem) from None
    show_estimates(results, folder)
    for sentence in waiting_notices(folder):
        warn(sentence)
