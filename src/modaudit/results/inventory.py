"""Which of a folder's files modaudit wrote. All others are people's own, and are never removed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args

import polars as pl

from modaudit.results import layout
from modaudit.results.journal import INVENTORY
from modaudit.results.manifest import Manifest
from modaudit.tabular.write import write_csv

Part = Literal["audit", "report", "comparison", "migration", "cascade", "check"]

SHEET_TO_LABEL = "to_label"

_TABLES: dict[Part, frozenset[str]] = {
    "audit": layout.FIRST_TABLES,
    "comparison": frozenset(
        {"changes", "change_notes", "flips", "flip_slices", "flip_noise", "differences"}
        | {"assessment", "equating", "flip_spots", "trends", "alarms", "series_differences"}
    ),
    "migration": frozenset(
        {"migration", "migration_ranking", "migration_changes", "migration_flips", SHEET_TO_LABEL}
        | {"migration_flip_slices"}
    ),
    "cascade": frozenset(
        {"cascade", "cascade_changes", "cascade_curve", "cascade_notes", "cascade_texts"}
    ),
}
_FIRST_COLUMNS = ("moderator", "dataset", "error", "item", "subject", "candidate", "rank", "audit")
_PAGE_FOLDERS: dict[Part, str] = {
    "report": "",
    "comparison": "comparison",
    "migration": "migration",
    "cascade": "cascade",
}
_FIGURE = re.compile(
    r"(summary|group|variation|counterfactual|roc-calibration|changes|trends|migration|cascade)"
    r"-[\w-]+"
)
_UNREADABLE = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_SCRATCH = re.compile(r"\.(.+)\.\d+-\d+(\.\w+)")


def written_files(folder: Path, manifest: Manifest | None) -> dict[str, Part]:
    """By path within the folder, what each is a part of."""
    listed = _listed(folder)
    files = dict(_recognized(folder, manifest, by_pattern=listed is None)) | (listed or {})
    # A subfolder with tables of its own is the whole output of another command.
    apart = tuple(
        f"{name}/"
        for name in _PAGE_FOLDERS.values()
        if name and (folder / name / layout.TABLES_FOLDER).is_dir()
    )
    parquet, sheet = layout.table_files(SHEET_TO_LABEL)
    if sheet in files and not _is_copy(folder / sheet, folder / parquet):
        del files[sheet]  # people were asked to put labels in it
    return {
        name: part
        for name, part in files.items()
        if (folder / name).is_file() and not name.startswith(apart)
    }


def scratch_files(folder: Path) -> list[Path]:
    """Half-written copies, which 0.1.0 left beside their targets when it was killed."""
    pages = [Path(name) for name in _PAGE_FOLDERS.values()]
    places = [Path(layout.TABLES_FOLDER), Path(layout.EVIDENCE_FOLDER), *pages]
    return [
        path
        for place in places + [page / layout.FIGURES_FOLDER for page in pages]
        for path in (folder / place).glob(".*")
        if (found := _SCRATCH.fullmatch(path.name))
        and layout.is_result_file((place / "".join(found.groups())).as_posix())
    ]


def is_page(path: Path) -> bool:
    start = _start(path)
    return "img-src data:; style-src 'unsafe-inline'" in start and 'href="data:,"' in start


def _listed(folder: Path) -> dict[str, Part] | None:
    with suppress(OSError, ValueError, AttributeError):
        given = json.loads((folder / INVENTORY).read_bytes()).items()
        return {n: part for n, part in given if layout.is_result_file(n) and part in get_args(Part)}
    return None


def _recognized(
    folder: Path, manifest: Manifest | None, *, by_pattern: bool
) -> Iterator[tuple[str, Part]]:
    """By name and content, since 0.1.0 kept no inventory and a copy may lack hidden files.

    Only `by_pattern` takes in names that someone could also give to a copy of a file.
    """
    tables = {name: part for part, names in _TABLES.items() for name in names}
    logs = [path.stem for path in (folder / layout.EVIDENCE_FOLDER).glob("answers_*.parquet")]
    if by_pattern:
        found = (folder / layout.TABLES_FOLDER).glob(layout.category_table("") + "*")
        tables |= dict.fromkeys((path.stem for path in found), "audit")
    if manifest:
        yield layout.MANIFEST_FILE, "audit"
        named = [*(manifest.tables or ()), *map(layout.category_table, manifest.moderators)]
        tables |= dict.fromkeys(named, "audit")
    for name, part in tables.items():
        parquet, csv = layout.table_files(name)
        if layout.is_result_file(parquet) and _is_table(folder / parquet, folder / csv):
            yield from ((parquet, part), (csv, part))
    for name in ["embeddings", *logs]:
        if {"experiment", "vector"} & {*_columns(folder / layout.evidence_file(name))}:
            yield layout.evidence_file(name), "audit"
    for name in (layout.JUNIT_FILE, layout.MARKDOWN_FILE):
        if "modaudit check" in _start(folder / name):
            yield name, "check"
    for part, place in _PAGE_FOLDERS.items():
        if is_page(folder / place / layout.REPORT_FILE):
            yield Path(place, layout.REPORT_FILE).as_posix(), part
        for svg in (folder / place / layout.FIGURES_FOLDER).glob("*.svg") if by_pattern else ():
            if _is_figure(svg):
                for path in (svg, svg.with_suffix(".pdf")):
                    yield path.relative_to(folder).as_posix(), part


def _is_table(parquet: Path, csv: Path) -> bool:
    if columns := _columns(parquet):
        return columns[0] in _FIRST_COLUMNS
    return _start(csv).startswith(tuple(f"\ufeff{name}," for name in _FIRST_COLUMNS))


def _is_figure(svg: Path) -> bool:
    """Matplotlib signs and dates its files, unless it is told not to, as modaudit does."""
    start = _start(svg)
    unsigned = 'id="figure_1"' in start and "<metadata" not in start
    return unsigned and bool(_FIGURE.fullmatch(svg.stem)) and svg.with_suffix(".pdf").is_file()


def _is_copy(csv: Path, parquet: Path) -> bool:
    with suppress(*_UNREADABLE), TemporaryDirectory() as scratch:
        write_csv(pl.read_parquet(parquet, glob=False), fresh := Path(scratch, csv.name))
        return fresh.read_bytes() == csv.read_bytes()
    return False


def _columns(path: Path) -> list[str]:
    with suppress(*_UNREADABLE), path.open("rb") as file:
        return list(pl.read_parquet_schema(file))
    return []


def _start(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return file.read(1000).decode(errors="replace")
    return ""
