"""`codings.sqlite`: the coders, each item's round, and every code ever given.

Entries are only added. An item's code is its latest entry, so a change loses nothing.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

from modaudit.coding.database import format_version, now, transaction
from modaudit.results.layout import CODINGS_FILE

VERSION = 2

Kind = Literal["code", "consensus"]

# From each version to the next. In the file, a coder's id is called `seat`.
_UPGRADES = (
    (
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
    ),
    (
        "ALTER TABLE items ADD batch INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE entries ADD on_page INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE entries ADD unsure INTEGER",
        "CREATE TABLE former_names (name TEXT PRIMARY KEY, seat INTEGER NOT NULL)",
    ),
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
    revealed: bool = False  # its round has been shown; version 1 marked only the disagreements
    batch: int = 0  # the same for the items that one run added to the sample


@dataclass(frozen=True)
class Entry:
    kind: Kind
    coder_id: int
    code: str | None = None  # None: taken back, or a note alone
    note: str = ""
    time: str = ""
    on_page: bool = False
    unsure: bool | None = None  # what the code meant when it was given; version 1 did not say
    number: int = 0


class CodingStore:
    """The file's contents within one transaction. Reading leaves an older version as it is."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = run = database.execute
        self.version = format_version(database)
        # The number of coders that the split round was last divided among.
        self.coder_count: int = run("SELECT seats FROM protocol").fetchone()[0]
        self.coders: dict[int, str] = dict(run("SELECT * FROM coders ORDER BY seat"))
        self.former_names = dict[str, int](
            run("SELECT * FROM former_names") if self.version > 1 else ()
        )
        self.items = {row[0]: Item(*row) for row in run("SELECT * FROM items")}
        self.entries: dict[str, list[Entry]] = {}  # by item, oldest first
        self.codes: dict[str, dict[int, Entry]] = {}  # the latest, by item and coder id
        self.consensus: dict[str, Entry] = {}
        self.started: set[int] = set()  # the coders who have ever coded or skipped an item
        for number, item, *entry in run("SELECT * FROM entries ORDER BY number"):
            self._remember(item, replace(Entry(*entry), number=number))

    def latest(self, item: str, kind: Kind, coder_id: int) -> Entry:
        """A blank one if there is none."""
        own = self.codes.get(item, {}).get(coder_id)
        return (own if kind == "code" else self.consensus.get(item)) or Entry(kind, coder_id)

    def add(self, item: str, entry: Entry) -> None:
        entry = replace(entry, time=now())
        row = item, *astuple(entry)[:-1]
        added = self._run("INSERT INTO entries VALUES (NULL, ?,?,?,?,?,?,?,?)", row)
        self._remember(item, replace(entry, number=added.lastrowid or 0))

    def put_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self._run("REPLACE INTO items VALUES (?,?,?,?,?,?,?,?,?)", astuple(item))
            self.items[item.id] = item

    def put_coder(self, coder_id: int, name: str) -> None:
        if before := self.coders.get(coder_id):
            self._run("REPLACE INTO former_names VALUES (?, ?)", (before.casefold(), coder_id))
        self._run("DELETE FROM former_names WHERE name = ?", (name.casefold(),))
        self._run("REPLACE INTO coders VALUES (?, ?)", (coder_id, name))
        self.coders[coder_id] = name
        self.former_names = dict(self._run("SELECT * FROM former_names"))

    def put_coder_count(self, count: int) -> None:
        self._run("UPDATE protocol SET seats = ?", (count,))
        self.coder_count = count

    def withhold(self, items: Iterable[Item]) -> None:
        """For a copy that others will get: drop these items' entries, and the former names."""
        for item in items:
            self._run("DELETE FROM entries WHERE item = ?", (item.id,))
        self._run("DELETE FROM former_names")

    def _remember(self, item: str, entry: Entry) -> None:
        self.entries.setdefault(item, []).append(entry)
        if entry.kind == "code":
            self.codes.setdefault(item, {})[entry.coder_id] = entry
            if entry.code:
                self.started.add(entry.coder_id)
        else:
            self.consensus[item] = entry


@contextmanager
def open_store(folder: Path, *, write: bool = False) -> Iterator[CodingStore]:
    """One transaction."""
    with transaction(folder / CODINGS_FILE, VERSION, write=write) as database:
        version = format_version(database)
        if version < VERSION and (write or version == 0):
            for upgrade in _UPGRADES[version:]:
                for statement in upgrade:
                    database.execute(statement)
            database.execute(f"PRAGMA user_version = {VERSION}")
        yield CodingStore(database)
