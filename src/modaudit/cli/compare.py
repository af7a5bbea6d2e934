"""`modaudit compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say
from modaudit.errors import InputError, listing

_MOST_SENTENCES = 8
_MOST_EVENTS = 4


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
    from modaudit.results import check_target, unchanging

    if len(folders) < 2:
        raise InputError("Name two or more results folders, the earliest first.")
    if files := [folder for folder in folders if folder.is_file()]:
        raise InputError(
            f"Name results folders, not files: {listing(files, 3)}. A pattern such as week_* also "
            "matches the files beside the folders. End it with a slash: week_*/"
        )
    if not 0 <= wobble <= 1:
        raise InputError(f"--wobble is from 0 to 1, such as 0.1 for a tenth, not {wobble:g}.")
    check_target(out, "comparison")
    with unchanging(*folders, writing=out):  # `out` may be one of them
        page = (_two if len(folders) == 2 else _series)(folders, out, wobble)
    say(f"\nReport: {page}")


def _two(folders: Sequence[Path], out: Path, wobble: float) -> Path:
    from modaudit import decisions
    from modaudit.decisions.pairing import Difference
    from modaudit.report.comparison_report import (
        comparisons,
        sentences_of,
        write_comparison,
    )
    from modaudit.report.trend_order import order_sentence
    from modaudit.results import Results

    earlier, later = map(Results.read, folders)
    tables = decisions.compare(earlier, later, wobble=wobble)
    first, second = (folder.resolve() for folder in folders)
    audits = [first.name] * 2 if first == second else _names(folders)
    page = write_comparison(tables, earlier.manifest, later.manifest, out, audits)

    _warn_of_order(audits)
    say(order_sentence(audits))
    notes = tables["change_notes"]
    for moderator, views in comparisons(tables, earlier.manifest, later.manifest).items():
        for title, view in views.items():
            say(f"{moderator} on {title}", "bold")
            for sentence in (view["flip_sentence"], *view["sources"]):
                say(f"  {sentence}")
            _say_some(view["sentences"] or [view["no_change"]])
            _say_some(view["possible"], "yellow")
            _say_some([view[key] for key in ("bounds", "small") if view[key]])
            _say_some(view["remarks"], "yellow")
        for cause in sentences_of(notes, moderator=moderator, kind="cause"):
            say(f"{moderator}: {cause}", "bold")
    if tables["differences"].height:
        say("\nThe audits differ in data or settings:", "yellow")
        for row in tables["differences"].iter_rows():
            say(f"  {Difference(*(cell and cell[:80] for cell in row)).sentence()}")
    return page


def _series(folders: Sequence[Path], out: Path, wobble: float) -> Path:
    from modaudit import decisions
    from modaudit.report import trend_sentences as words
    from modaudit.report.comparison_report import sentences_of
    from modaudit.report.trend_order import order_sentence
    from modaudit.report.trend_report import titled, write_trends
    from modaudit.results import Results

    audits = _names(folders)
    series = decisions.Series.read(zip(audits, map(Results.read, folders), strict=True))
    tables = decisions.trends(series, wobble=wobble)
    page = write_trends(tables, series.manifests, out)

    tables = titled(tables, series.manifests[audits[-1]])
    _warn_of_order(audits)
    say(words.headline(tables, audits), "bold")
    say(order_sentence(audits))
    _say_some(words.cautions(tables), "yellow")
    events = list(words.events(tables, audits))
    for event in events[:_MOST_EVENTS]:
        say(f"\n{event.title}", "bold")
        _say_some(event.causes)
        _say_some(event.sentences)
    if events[_MOST_EVENTS:]:
        say("\nThe report has the earlier changes too.")
    for trends in tables["trends"].partition_by("moderator", "dataset", maintain_order=True):
        names = {key: trends[key][0] for key in ("moderator", "dataset")}
        say(f"\n{' on '.join(names.values())}", "bold")
        say(f"  {words.unseen_sentence(trends, audits[-1])}")
        bounds, data, same = (
            sentences_of(tables["change_notes"], kind=kind, **names)
            for kind in ("bound", "data", "same_texts")
        )
        _say_some(bounds)
        _say_some([*same, *reversed(data)], "yellow")
    say(f"\n{words.PROMISE}")
    return page


def _warn_of_order(audits: Sequence[str]) -> None:
    from modaudit.report.trend_order import order_warning

    if warning := order_warning(audits):
        say(f"{warning}\n", "yellow")


def _names(folders: Sequence[Path]) -> list[str]:
    """The parts of the folders' paths that tell them apart, such as "w1" for "w1/results"."""
    paths = [folder.resolve().parts for folder in folders]
    for folder, path in zip(folders, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f"{folder} is named twice. Name each audit of a series once.")
    while len({path[-1:] for path in paths}) == 1:
        paths = [path[:-1] for path in paths]
    length = 1
    while len({path[-length:] for path in paths}) < len(paths):
        length += 1
    return ["/".join(path[-length:]) for path in paths]


def _say_some(sentences: Sequence[str], style: str = "") -> None:
    for sentence in sentences[:_MOST_SENTENCES]:
        say(f"  {sentence}", style)
    if rest := sentences[_MOST_SENTENCES:]:
        say(f"  The report has {len(rest):,} more.")
