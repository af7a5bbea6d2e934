"""What a run, a report and a bundle take from the codings. A hidden round is in none of it."""

import shutil
import sqlite3
from collections import ChainMap
from contextlib import closing
from pathlib import Path

import polars as pl

from modaudit.coding.changes import codebook_notices, sample_notices, waiting_notices
from modaudit.coding.codebook import SKIP
from modaudit.coding.project import CodingProject
from modaudit.coding.store import open_store
from modaudit.coding.summary import Summary, SummaryOfVersion1
from modaudit.errors import InputError
from modaudit.results import Results, locked, updating, write_tables
from modaudit.results.layout import CODEBOOK_FILE, CODINGS_FILE
from modaudit.sampling.errors import CodedError


def tables(results: Results, folder: Path) -> dict[str, pl.DataFrame]:
    """The tables of the codes stored in `folder`; none if nobody has coded there.

    A finished round is locked before it is in them.
    """
    if not (folder / CODINGS_FILE).exists():
        return {}
    project = CodingProject(folder, results)
    project.reveal(is_new_sample=True)
    with project.transaction() as codings:
        return Summary(project, codings).tables()


def refresh(folder: Path) -> dict[str, pl.DataFrame]:
    """Bring the folder's tables and report up to date with its codes. Returns those tables."""
    from modaudit.report import write_report

    # Two workbenches may close at once, and the one with older codes must not write last.
    with locked(folder):
        results = Results.read(folder)
        if (folder / CODINGS_FILE).exists():
            CodingProject(folder, results).reveal()
        if coded := tables(results, folder):
            with updating(folder, "report") as draft:
                write_tables(draft, coded)
                both = ChainMap(coded, results.tables)  # type: ignore[arg-type]
                write_report(Results(both, results.manifest), draft)
    return coded


def notices(results: Results, folder: Path, *, waiting: bool = False) -> list[str]:
    """What no longer fits the stored codes; with `waiting`, who is still coding."""
    if not (folder / CODINGS_FILE).exists():
        return []
    with CodingProject(folder, results).transaction() as codings:
        rounds = waiting_notices(codings) if waiting else []
        return rounds + sample_notices(codings) + codebook_notices(codings)


def coded_errors(folder: Path | None) -> set[CodedError]:
    """Those that a new run keeps in its sample, if they are still errors."""
    if folder is None or not (folder / CODINGS_FILE).exists():
        return set()
    with open_store(folder) as store:
        return {
            CodedError(item.moderator, item.dataset, item.error, item.text_hash)
            for item in map(store.items.__getitem__, store.codes)
            if any(entry.code not in (None, SKIP) for entry in store.codes[item.id].values())
        }


def copy_for_bundle(results: Results, folder: Path, place: Path) -> None:
    place.mkdir(exist_ok=True)
    if (path := folder / CODEBOOK_FILE).exists():
        shutil.copyfile(path, place / path.name)
    if not (path := folder / CODINGS_FILE).exists():
        return
    CodingProject(folder, results).reveal()
    try:
        with (
            closing(sqlite3.connect(path)) as original,
            closing(sqlite3.connect(place / path.name)) as copy,
        ):
            original.backup(copy)  # whole even while someone is coding
            with CodingProject(place, results).transaction(write=True) as codings:
                codings.store.withhold(filter(codings.is_hidden, codings.store.items.values()))
            copy.execute("VACUUM")  # or the deleted rows could still be read
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {path}: {error}. Restore it from a copy.") from None


def bundled_tables(results: Results, folder: Path) -> dict[str, pl.DataFrame]:
    """The tables of a bundle's codings, by the rules under which it was packed."""
    if not (folder / CODINGS_FILE).exists():
        return {}
    project = CodingProject(folder, results)
    with project.transaction() as codings:
        summary = SummaryOfVersion1 if codings.store.version == 1 else Summary
        return summary(project, codings).tables()
