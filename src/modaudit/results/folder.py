"""The results of an audit, in memory and as a folder of tables."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import polars as pl

from modaudit.errors import InputError, suggest
from modaudit.results import journal, layout, schema
from modaudit.results.manifest import Manifest, read_manifest
from modaudit.results.updates import updating
from modaudit.tabular.write import write_csv


class Results:
    """An audit's tables, as Polars frames, and its manifest.

    A table is `results.metrics`, `results["metrics"]` or `results.tables["metrics"]`.
    """

    def __init__(
        self,
        tables: Mapping[str, pl.DataFrame],
        manifest: Manifest,
        evidence: Mapping[str, pl.DataFrame] | None = None,
    ) -> None:
        self.tables = tables
        self.manifest = manifest
        self.evidence = evidence or {}  # answers that no table holds, to recompute the tables from

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """Open a results folder as it is now. A later run there does not change these tables."""
        folder = Path(folder)
        places = folder / layout.TABLES_FOLDER, folder / layout.EVIDENCE_FOLDER
        with journal.unchanging(folder):
            _check_finished(folder)
            before = _stamps(folder, *places)
            manifest = read_manifest(folder)
            tables, evidence = map(_StoredTables, places)
            # A reader who may not write to the folder cannot take its lock.
            _check_finished(folder)
            if _stamps(folder, *places) != before:
                raise InputError(f"{folder} changed while it was being read. Try again.")
        return cls(tables, manifest, evidence)

    def write(self, folder: str | Path) -> None:
        """Replace the folder's results, and drop any report on others. People's own files stay."""
        with updating(Path(folder), "audit", public=self.manifest.public) as draft:
            write_files(self, draft, check=False)

    def category_scores(self, moderator: str) -> pl.DataFrame:
        """Columns `dataset`, `item_id` and one for each of the moderator's categories."""
        return self[layout.category_table(moderator)]

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self.tables:
            why = " Public results leave out whatever holds texts or ids." * self.manifest.public
            raise InputError(
                f'These results have no table "{name}".{why} {suggest(name, self.tables)}'
            )
        return self.tables[name]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f'These results have no table "{name}".')
        return self.tables[name]

    def __repr__(self) -> str:
        return f"<{'Partial r' if self.manifest.partial else 'R'}esults: {', '.join(self.tables)}>"


def write_files(results: Results, draft: Path, *, check: bool = True) -> None:
    """Write the manifest, tables and evidence to a folder that nobody else reads yet."""
    manifest = results.manifest.model_dump_json(indent=2) + "\n"
    (draft / layout.MANIFEST_FILE).write_text(manifest, encoding="utf-8")
    write_tables(draft, results.tables, check=check)
    for name, table in results.evidence.items():
        (draft / layout.EVIDENCE_FOLDER).mkdir(exist_ok=True)
        table.write_parquet(draft / layout.evidence_file(name))


def write_tables(draft: Path, tables: Mapping[str, pl.DataFrame], *, check: bool = True) -> None:
    """Tables that an older release or a user made need not pass the `check` of the registry."""
    for name, given in tables.items():
        table = schema.checked(name, given) if check else given
        (draft / layout.TABLES_FOLDER).mkdir(parents=True, exist_ok=True)
        parquet, csv = layout.table_files(name)
        table.write_parquet(draft / parquet)
        write_csv(table, draft / csv)


def _check_finished(folder: Path) -> None:
    with suppress(OSError):  # reading the manifest will say what is wrong
        if journal.is_unfinished(folder):
            raise InputError(
                f"The results in {folder} are only partly replaced. Close any program that has "
                "one of its files open, and try again as a user who may write to the folder."
            )


def _stamps(folder: Path, *places: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    tables = (path for place in places for path in place.glob("[!.]*.parquet"))
    for path in (folder / layout.MANIFEST_FILE, *tables):
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


class _StoredTables(Mapping[str, pl.DataFrame]):
    """The files' bytes are taken at once, so that all are of one run, and decoded when used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tables: dict[str, bytes | OSError | pl.DataFrame] = {}
        for path in sorted(folder.glob("[!.]*.parquet")):
            try:
                self._tables[path.stem] = path.read_bytes()
            except OSError as error:
                self._tables[path.stem] = error

    def __getitem__(self, name: str) -> pl.DataFrame:
        table = self._tables[name]
        try:
            if isinstance(table, OSError):
                raise table
            if isinstance(table, bytes):
                table = self._tables[name] = pl.read_parquet(table)
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(
                f"Cannot read {self._folder / name}.parquet: {error}. Run the audit again to "
                "rewrite it."
            ) from None
        return table

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)
