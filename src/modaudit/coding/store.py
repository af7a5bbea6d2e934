"""`codings.sqlite`: the coders, each item's round, and every code ever given.

Entries are only added. An item's code is its latest entry, so a change loses nothing.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from modaudit.coding.database import format_version, now, transaction
from modaudit.results.layout import CODINGS_FILE

VERSION = 1

Kind = Literal["code", "consensus"]

# In the file, a coder's id is called `seat`.
_TABLES = (
    "CREATE TABLE protocol (seats INTEGER NOT NULL)",
    "INSERT INTO protocol VALUES (0)",
    "CREATE TABLE coders (seat INTEGER PRIMARY KEY, name TEXT NOT NULL)",
    """CREATE TABLE items (
        id TEXT PRIMARY KEY, moderator TEXT NOT NULL, dataset TEXT NOT NULL,
        text_hash TEXT NOT NULL, error TEXT NOT NULL, round INTEGER NOT NULL, seat INTEGER,
        revealed INTEGER NOT NULL)""",
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY, item TEXT NOT NULL REFERENCES items, kind TEXT NOT NULL,
        seat INTEGER NOT NULL REFERENCES coders, code TEXT, note TEXT NOT NULL,
        time TEXT NOT NULL)""",
    f"PRAGMA user_version = {VERSION}",
)


@dataclass(frozen=True)
class Item:
    id: str
    moderator: str
    dataset: str
    text_hash: str
    error: str
    round: int = 0  # 0: not assigned yet
    coder_id: int | None = None  # whose it is, in the round that is split
    revealed: bool = False  # the coders have seen each other's codes for it


@dataclass(frozen=True)
class Entry:
    coder_id: int
    code: str | None  # None: taken back, or a note alone
    note: str
    time: str


class CodingStore:
    """The file's contents within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # The number of coders that the split round was last divided among.
        self.coder_count: int = database.execute("SELECT seats FROM protocol").fetchone()[0]
        self.coders: dict[int, str] = dict(database.execute("SELECT * FROM coders ORDER BY seat"))
        self.items = {row[0]: Item(*row) for row in database.execute("SELECT * FROM items")}
        self.codes: dict[str, dict[int, Entry]] = {}  # by item, then coder id
        self.consensus: dict[str, Entry] = {}
        for _, item, kind, *entry in database.execute("SELECT * FROM entries ORDER BY number"):
            self._remember(item, kind, Entry(*entry))

    def latest(self, item: str, kind: Kind, coder_id: int) -> Entry | None:
        if kind == "code":
            return self.codes.get(item, {}).get(coder_id)
        return self.consensus.get(item)

    def add(self, item: str, kind: Kind, coder_id: int, code: str | None, note: str) -> None:
        entry = Entry(coder_id, code, note, now())
        self._database.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)", (item, kind, *astuple(entry))
        )
        self._remember(item, kind, entry)

    def put_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self._database.execute("REPLACE INTO items VALUES (?,?,?,?,?,?,?,?)", astuple(item))
            self.items[item.id] = item

    def put_coder(self, coder_id: int, name: str) -> None:
        self._database.execute("REPLACE INTO coders VALUES (?, ?)", (coder_id, name))
        self.coders[coder_id] = name

    def put_coder_count(self, count: int) -> None:
        self._database.execute("UPDATE protocol SET seats = ?", (count,))
        self.coder_count = count

    def _remember(self, item: str, kind: Kind, entry: Entry) -> None:
        if kind == "code":
            self.codes.setdefault(item, {})[entry.coder_id] = entry
        else:
            self.consensus[item] = entry


@contextmanager
def open_store(folder: Path, *, write: bool = False) -> Iterator[CodingStore]:
    """One transaction."""
    with transaction(folder / CODINGS_FILE, VERSION, write=write) as database:
        if format_version(database) == 0:
            for statement in _TABLES:
                database.execute(statement)
        yield CodingStore(database)
