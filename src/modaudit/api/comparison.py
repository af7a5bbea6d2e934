"""`modaudit.compare`."""

from collections.abc import Sequence
from pathlib import Path

from modaudit import decisions
from modaudit.api.output import Output
from modaudit.decisions.pairing import Difference
from modaudit.decisions.watch.unpaired import WOBBLE
from modaudit.errors import InputError
from modaudit.report.comparison_outline import outline_of_series, outline_of_two
from modaudit.report.comparison_report import write_comparison
from modaudit.report.outline import Line, Points
from modaudit.report.trend_report import write_trends
from modaudit.results import Results, check_target, unchanging

_LONGEST_VALUE = 80


class Comparison(Output):
    """What changed between two audits, or in a series."""


def compare(
    before: Results | str | Path,
    after: Results | str | Path,
    *later: Results | str | Path,
    out: str | Path | None = None,
    wobble: float = WOBBLE,
) -> Comparison:
    """Show what changed between two audits, or when it changed in a series of them.

    Each is `Results` or a results folder, the earliest first. With `out`, the tables and the page
    are written there too. `wobble` is that of `modaudit compare`.
    """
    if not 0 <= wobble <= 1:
        raise InputError(f"--wobble is from 0 to 1, such as 0.1 for a tenth, not {wobble:g}.")
    audits = [each if isinstance(each, Results) else Path(each) for each in (before, after, *later)]
    folders = [each for each in audits if isinstance(each, Path)]
    names = _names(folders) if len(folders) == len(audits) else []
    target = None if out is None else Path(out)
    if target:
        check_target(target, "comparison")
    with unchanging(*folders, writing=target):  # `out` may be one of them
        return (_series if later else _two)(audits, names, target, wobble)


def _opened(audit: Results | Path) -> Results:
    return audit if isinstance(audit, Results) else Results.read(audit)


def _two(
    audits: Sequence[Results | Path], names: Sequence[str], out: Path | None, wobble: float
) -> Comparison:
    before, after = map(_opened, audits)
    tables = decisions.compare(before, after, wobble=wobble)
    page = out and write_comparison(tables, before.manifest, after.manifest, out, names)
    outline = list(outline_of_two(tables, before.manifest, after.manifest, names))
    if rows := tables["differences"].rows():
        short = (Difference(*(cell and cell[:_LONGEST_VALUE] for cell in row)) for row in rows)
        outline.append(Line("The audits differ in data or settings:", "heading"))
        outline += [Points([each.sentence()]) for each in short]  # apart, so that none is cut
    return Comparison(tables, page, outline)


def _series(
    audits: Sequence[Results | Path], names: Sequence[str], out: Path | None, wobble: float
) -> Comparison:
    names = names or [f"audit {number}" for number in range(1, len(audits) + 1)]
    series = decisions.Series.read(zip(names, map(_opened, audits), strict=True))
    tables = decisions.trends(series, wobble=wobble)
    page = out and write_trends(tables, series.manifests, out)
    return Comparison(tables, page, outline_of_series(tables, series.manifests[names[-1]], names))


def _names(folders: Sequence[Path]) -> list[str]:
    """The parts of the folders' paths that tell them apart, such as "w1" for "w1/results"."""
    paths = [folder.resolve().parts for folder in folders]
    if len(paths) == 2 and paths[0] == paths[1]:
        return [paths[0][-1]] * 2
    for folder, path in zip(folders, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(f"{folder} is named twice. Name each audit of a series once.")
    while len({path[-1:] for path in paths}) == 1:
        paths = [path[:-1] for path in paths]
    length = 1
    while len({path[-length:] for path in paths}) < len(paths):
        length += 1
    return ["/".join(path[-length:]) for path in paths]
