"""How the codings and the labels are kept: each in one SQLite file with a format version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from modaudit.errors import InputError


@contextmanager
def transaction(path: Path, newest: int, *, write: bool) -> Iterator[sqlite3.Connection]:
    """All of it is on disk at the end, or none of it after an error.

    The default journal keeps everything in one file, which can be copied or kept on a share.
    """
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if (version := format_version(database)) > newest:
                raise InputError(
                    f"{path} has format version {version}, and this modaudit reads up to "
                    f"{newest}. Upgrade modaudit."
                )
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot use {path}: {error}. Nothing was changed. Check that the folder can be "
            "written to and has room; if the file is damaged, restore it from a copy."
        ) from None


def format_version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
