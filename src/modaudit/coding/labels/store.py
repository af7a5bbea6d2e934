"""`labels.sqlite`: the draws, their texts, the raters, and every label ever given.

Draws, texts and entries are only added. A label is a rater's latest entry that was not undone, so
a change loses nothing.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from modaudit.coding.database import format_version, now, transaction
from modaudit.coding.versions import History, Revision
from modaudit.errors import InputError
from modaudit.results.layout import LABELS_FILE

VERSION = 2

Kind = Literal["label", "consensus"]
Label = Literal["hateful", "benign", "unsure"]

_TABLES = (
    # `chances` is a Parquet file: item_id, chance and more for every row of the dataset.
    """CREATE TABLE draws (
        number INTEGER PRIMARY KEY, dataset TEXT NOT NULL, seed TEXT NOT NULL,
        time TEXT NOT NULL, chances BLOB NOT NULL)""",
    # Raters get the texts in the order of `id`. One is in the overlap if `lot` is below that share.
    """CREATE TABLE texts (
        id INTEGER PRIMARY KEY, draw INTEGER NOT NULL REFERENCES draws, item_id TEXT NOT NULL,
        lot REAL NOT NULL, text TEXT NOT NULL, UNIQUE (draw, item_id))""",
    # Rows of one name are one rater. `annotator` is the rater's id in Label Studio.
    """CREATE TABLE raters (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, in_team INTEGER NOT NULL DEFAULT 0,
        annotator TEXT)""",
    # `annotators` is JSON: each rater's `annotator` before the import. `undone` is a time.
    """CREATE TABLE imports (
        number INTEGER PRIMARY KEY, sheet TEXT NOT NULL, annotators TEXT NOT NULL,
        time TEXT NOT NULL, undone TEXT)""",
    # An entry from the browser has no `import`.
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY, text INTEGER NOT NULL REFERENCES texts,
        kind TEXT NOT NULL CHECK (kind IN ('label', 'consensus')),
        rater INTEGER NOT NULL REFERENCES raters,
        label TEXT CHECK (label IN ('hateful', 'benign', 'unsure')),
        note TEXT NOT NULL, time TEXT NOT NULL, import INTEGER REFERENCES imports)""",
    # These entries count as never given.
    "CREATE TABLE undone (entry INTEGER PRIMARY KEY REFERENCES entries)",
    # The rater may have seen the others' labels for the text.
    """CREATE TABLE openings (
        text INTEGER NOT NULL REFERENCES texts, rater INTEGER NOT NULL REFERENCES raters,
        time TEXT NOT NULL, PRIMARY KEY (text, rater))""",
    # The latest row of a name holds.
    """CREATE TABLE settings (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL, value TEXT NOT NULL,
        time TEXT NOT NULL)""",
    "PRAGMA user_version = 1",
)
_TABLES_OF_VERSION_2 = (
    # The labels that were shown with their round. `showing` rises from one time to the next.
    "shown (entry INTEGER PRIMARY KEY REFERENCES entries, showing INTEGER NOT NULL)",
    # The rater was given texts to label. The draws up to `done` no longer wait for them.
    "started (rater INTEGER PRIMARY KEY REFERENCES raters, done INTEGER NOT NULL)",
)
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Draw:
    number: int
    dataset: str
    seed: int
    chances: pl.DataFrame


@dataclass(frozen=True)
class Entry:
    label: Label | None = None  # None: taken back, or a note alone
    note: str = ""
    time: str = ""


@dataclass(eq=False)
class Text:
    """A drawn text, with each rater's latest entries by name."""

    id: int
    draw: int
    dataset: str
    item_id: str
    lot: float
    entries: dict[Kind, dict[str, Entry]] = field(
        default_factory=lambda: {"label": {}, "consensus": {}}
    )
    settled: Label | None = None  # the latest consensus, whoever gave it
    opened_to: set[str] = field(default_factory=set)
    steps: list["Step"] = field(default_factory=list, repr=False)  # oldest first
    shown: set[int] = field(default_factory=set)  # numbers of entries
    first_shown: dict[str, Label] = field(default_factory=dict)  # by rater; undone labels too

    def history(self, kind: Kind, rater: str) -> History:
        steps = [step for step in self.steps if step.kind == kind]
        own = [step for step in steps if step.rater == rater]
        return History(
            (step.revision(step.entry.label or "") for step in (own if kind == "label" else steps)),
            (step.revision(step.entry.note) for step in own),
        )

    def label_entries(self) -> dict[str, int]:
        """By rater, the number of the entry that gave today's label."""
        return {name: self.history("label", name).answers[-1].version for name in self.labels}

    @property
    def compared(self) -> set[str]:
        """The raters whose labels for the text have been in a figure of agreement."""
        entries = self.label_entries() if self.shown and len(self.labels) > 1 else {}
        raters = {name for name, number in entries.items() if number in self.shown}
        return raters if len(raters) > 1 else set()

    @property
    def known(self) -> set[str]:
        """The raters whose labels others have been shown."""
        return self.compared | self.opened_to

    def entry(self, kind: Kind, rater: str) -> Entry:
        """A consensus has one label for everyone, and a note for each."""
        own = self.entries[kind].get(rater, Entry())
        return own if kind == "label" else Entry(self.settled, own.note, own.time)

    @property
    def labels(self) -> dict[str, Label]:
        return {name: own.label for name, own in self.entries["label"].items() if own.label}

    @property
    def is_doubtful(self) -> bool:
        given = set(self.labels.values())
        return len(given) > 1 or "unsure" in given

    @property
    def final(self) -> int | None:
        votes = Counter([self.settled] if self.settled else self.labels.values())
        lead = votes["hateful"] - votes["benign"]
        return int(lead > 0) if lead else None

    def remarks(self, reader: str) -> list[tuple[str, str, str]]:
        """For whoever settles it: each rater's name, label and note, then the others' notes."""
        own, settling = self.entries["label"], self.entries["consensus"].items()
        return [(name, label, own[name].note) for name, label in self.labels.items()] + [
            (name, "on settling", e.note) for name, e in settling if e.note and name != reader
        ]


@dataclass(frozen=True)
class Step:
    """An entry in its place among all entries."""

    number: int
    text: Text
    kind: Kind
    rater: str
    entry: Entry
    source: int | None  # the import's number, or 0 while it is under way

    def revision(self, value: str) -> Revision:
        return Revision(self.number, value, self.rater, self.entry.time, self.source is None)


@dataclass(frozen=True)
class Import:
    number: int
    sheet: str
    time: str


class LabelStore:
    """The file's contents within one transaction. Chances and wordings are read when asked for."""

    def __init__(self, database: sqlite3.Connection, *, write: bool) -> None:
        self._run = database.execute
        self._source: int | None = None
        self.settings: dict[str, str] = dict(
            self._run("SELECT name, value FROM settings ORDER BY number")
        )
        self.texts = {
            row[0]: Text(*row)
            for row in self._run(
                "SELECT id, draw, dataset, item_id, lot FROM texts JOIN draws ON draw = number "
                "ORDER BY id"
            )
        }
        names = self.names = dict[int, str](self._run("SELECT id, name FROM raters ORDER BY id"))
        self.raters: dict[str, int] = {name: rater for rater, name in names.items()}
        for step in self.history():
            _remember(step)
        for text, rater in self._run("SELECT text, rater FROM openings"):
            self.texts[text].opened_to.add(names[rater])
        if format_version(database) == 1:
            self._upgrade(write=write)
        self.started = {
            names[rater]: done for rater, done in self._run("SELECT * FROM started ORDER BY done")
        }
        self._read_shown()

    def _upgrade(self, *, write: bool) -> None:
        """Reading leaves the file as it is. Version 1 showed each pair of labels at once."""
        for table in _TABLES_OF_VERSION_2:
            self._run(f"CREATE {'' if write else 'TEMP'} TABLE {table}")
        self.add_showing(text for text in self.texts.values() if len(text.labels) > 1)
        if write:
            self._run(f"PRAGMA user_version = {VERSION}")

    def _read_shown(self) -> None:
        first: dict[int, int] = {}
        for text, rater, label, entry, showing in self._run(
            "SELECT text, rater, label, entry, showing FROM shown JOIN entries ON entry = number "
            "ORDER BY showing, entry"
        ):
            self.texts[text].shown.add(entry)
            if first.setdefault(text, showing) == showing:
                self.texts[text].first_shown[self.names[rater]] = label

    def history(self) -> Iterator[Step]:
        rows = self._run("SELECT * FROM entries WHERE number NOT IN undone ORDER BY number")
        for number, text, kind, rater, *entry, source in rows:
            yield Step(number, self.texts[text], kind, self.names[rater], Entry(*entry), source)

    def last_entry(self) -> int:
        return int(self._run("SELECT coalesce(max(number), 0) FROM entries").fetchone()[0])

    @contextmanager
    def importing(self, sheet: Path) -> Iterator[None]:
        """The entries added within are one import. One that adds none leaves no trace."""
        last, self._source = self.last_entry(), 0
        annotators = json.dumps(self._run("SELECT annotator, id FROM raters").fetchall())
        yield
        if self._run("SELECT 1 FROM entries WHERE number > ?", (last,)).fetchone():
            row = sheet.name.encode(errors="replace").decode(), annotators, now()
            number = self._run("INSERT INTO imports VALUES (NULL, ?, ?, ?, NULL)", row).lastrowid
            self._run("UPDATE entries SET import = ? WHERE number > ?", (number, last))

    def imports(self) -> list[Import]:
        """Those that were not undone, the latest last."""
        rows = self._run("SELECT number, sheet, time FROM imports WHERE undone IS NULL ORDER BY 1")
        return [Import(*row) for row in rows]

    def undo(self, number: int, steps: Iterable[Step]) -> None:
        """Close an import and cancel these of its entries. Shows from the next transaction on."""
        for step in steps:
            self._run("INSERT INTO undone VALUES (?)", (step.number,))
        self._run("UPDATE imports SET undone = ? WHERE number = ?", (now(), number))
        before = self._run("SELECT annotators FROM imports WHERE number = ?", (number,)).fetchone()
        self._run("UPDATE raters SET annotator = NULL")
        for row in json.loads(before[0]):
            self._run("UPDATE raters SET annotator = ? WHERE id = ?", row)

    def draws(self) -> list[Draw]:
        rows = self._run("SELECT number, dataset, seed, chances FROM draws ORDER BY number")
        return [
            Draw(number, dataset, int(seed), _from_parquet(chances))
            for number, dataset, seed, chances in rows
        ]

    def wording(self, text: Text) -> str:
        return str(self._run("SELECT text FROM texts WHERE id = ?", (text.id,)).fetchone()[0])

    def team(self) -> list[str]:
        """The raters among whom the work was split."""
        rows = self._run("SELECT name FROM raters WHERE in_team GROUP BY name ORDER BY min(id)")
        return [name for (name,) in rows]

    def annotators(self) -> dict[str, str]:
        return dict(self._run("SELECT annotator, name FROM raters WHERE annotator NOT NULL"))

    def add(self, text: Text, kind: Kind, rater: str, label: Label | None, note: str) -> None:
        row = text.id, kind, self.raters[rater], label, note, (time := now())
        added = self._run("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", row)
        entry = Entry(label, note, time)
        _remember(Step(added.lastrowid or 0, text, kind, rater, entry, self._source))

    def add_opening(self, text: Text, raters: Iterable[str]) -> None:
        for name in set(raters) - text.opened_to:
            self._run("INSERT INTO openings VALUES (?, ?, ?)", (text.id, self.raters[name], now()))
            text.opened_to.add(name)

    def add_rater(self, name: str) -> None:
        added = self._run("INSERT INTO raters (name) VALUES (?)", (name,))
        self.raters[name] = added.lastrowid or 0

    def rename(self, old: str, new: str) -> None:
        """Shows from the next transaction on."""
        former = self._former_ids() | {old.casefold(): self.raters[old]}
        former.pop(new.casefold(), None)
        self.put_setting("former_names", json.dumps(former))
        self._run("UPDATE raters SET name = ? WHERE name = ?", (new, old))

    def renamed(self, name: str) -> str | None:
        """Today's name of the rater who had this one."""
        return self.names.get(self._former_ids().get(name.casefold(), 0))

    def _former_ids(self) -> dict[str, int]:
        return dict(json.loads(self.settings.get("former_names", "{}")))

    def add_showing(self, texts: Iterable[Text]) -> None:
        (showing,) = self._run("SELECT coalesce(max(showing), 0) + 1 FROM shown").fetchone()
        for entry in (number for text in texts for number in text.label_entries().values()):
            self._run("INSERT OR IGNORE INTO shown VALUES (?, ?)", (entry, showing))
        self._read_shown()

    def put_started(self, name: str, done: int = 0) -> None:
        if done > self.started.get(name, -1):
            self._run("REPLACE INTO started VALUES (?, ?)", (self.raters[name], done))
            self.started[name] = done

    def put_team(self, names: Iterable[str]) -> None:
        self._run("UPDATE raters SET in_team = 0")
        for name in names:
            self._run("UPDATE raters SET in_team = 1 WHERE name = ?", (name,))

    def put_annotator(self, annotator: str, name: str) -> None:
        self._run(
            "UPDATE raters SET annotator = NULL WHERE annotator = ? OR name = ?", (annotator, name)
        )
        self._run("UPDATE raters SET annotator = ? WHERE id = ?", (annotator, self.raters[name]))

    def put_setting(self, name: str, value: str) -> None:
        if self.settings.get(name) != value:
            self._run("INSERT INTO settings VALUES (NULL, ?, ?, ?)", (name, value, now()))
            self.settings[name] = value


def _remember(step: Step) -> None:
    step.text.steps.append(step)
    step.text.entries[step.kind][step.rater] = step.entry
    if step.kind == "consensus":
        step.text.settled = step.entry.label


def _from_parquet(content: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise sqlite3.DatabaseError("the chances of a draw are damaged") from None


def add_draw(
    folder: Path, dataset: str, *, seed: int, chances: pl.DataFrame, texts: pl.DataFrame, after: int
) -> int:
    """Store a draw and return its number. `after` is how many the store held when it was planned.

    `chances` has `item_id` and `chance` for every row of the dataset; its other columns are kept
    too. `texts` has `item_id` and `text` of the drawn rows, in the random order that raters get.
    """
    blob = BytesIO()
    chances.with_columns(pl.col("chance").cast(pl.Float32)).write_parquet(blob)
    # These ranks make any share of overlap exact, and spread it evenly over the order.
    ranks = (np.arange(texts.height) * _GOLDEN % 1).argsort().argsort()
    rows = texts.select("item_id", pl.Series("lot", (ranks + 0.5) / texts.height), "text").rows()
    with transaction(folder / LABELS_FILE, VERSION, write=True) as database:
        if _is_empty(database):
            for statement in _TABLES:
                database.execute(statement)
        if database.execute("SELECT count(*) FROM draws").fetchone()[0] != after:
            raise InputError(
                f"Another draw was added to {folder} while this one was made, so this one was "
                "not kept. If you still want more texts, draw again."
            )
        number = after + 1
        draw = number, dataset, str(seed), now(), blob.getbuffer()
        database.execute("INSERT INTO draws VALUES (?, ?, ?, ?, ?)", draw)
        database.executemany(
            "INSERT INTO texts VALUES (NULL, ?, ?, ?, ?)", ((number, *row) for row in rows)
        )
    return number


@contextmanager
def open_store(folder: Path, *, write: bool = False) -> Iterator[LabelStore | None]:
    """One transaction, or None before the first draw."""
    path = folder / LABELS_FILE
    if not path.exists():
        yield None
        return
    with transaction(path, VERSION, write=write) as database:
        yield None if _is_empty(database) else LabelStore(database, write=write)


def _is_empty(database: sqlite3.Connection) -> bool:
    """As a kill during the first draw leaves the file."""
    return not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
