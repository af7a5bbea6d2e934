"""The protocol: who codes which item, and who may see or change what."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from modaudit import limits
from modaudit.coding import codebook as codebooks
from modaudit.coding import rounds
from modaudit.coding.codebook import SKIP, Codebook
from modaudit.coding.ledger import Entry, Item, Kind, Ledger, open_ledger
from modaudit.coding.rounds import INDEPENDENT, SPLIT, TOGETHER
from modaudit.errors import InputError, listing, suggest
from modaudit.results import Results
from modaudit.sampling.errors import CodingSettings

ERROR_NAMES = {"fp": "false positive", "fn": "false negative"}


@dataclass(frozen=True)
class Drawn:
    """An item of the present sample."""

    item: Item  # without its round, which the ledger holds
    item_id: str
    population: int  # distinct errors of its type, for its moderator and dataset


class Study:
    """The coding of one results folder."""

    def __init__(self, folder: Path, results: Results) -> None:
        self.folder = folder
        self.results = results
        self.settings = CodingSettings.parse(
            results.manifest.settings.get("coding") or {}, where=f"{folder}: coding"
        )
        self.sample: dict[str, Drawn] = {}
        if "coding_sample" in results.tables:
            for row in results["coding_sample"].iter_rows(named=True):
                key = row["moderator"], row["dataset"], row["text_hash"], row["error"]
                item = rounds.new_item(*key)
                self.sample[item.id] = Drawn(item, row["item_id"], row["population"])

    @classmethod
    def open(cls, folder: Path) -> "Study":
        """For people who are about to code."""
        study = cls(folder, Results.read(folder))
        if study.results.manifest.public:
            raise InputError(
                f"{folder} was written with --public and holds no texts to code. Run the audit "
                "again without --public; stored answers cost nothing."
            )
        if not study.sample:
            raise InputError(
                f"{folder} has no errors to code. They are drawn when an audit runs the experiment "
                '"explain" on labelled texts, with a [coding] share above 0, and finds errors.'
            )
        codebooks.place_in(folder)
        return study

    def matching(self, name: str) -> pl.DataFrame:
        """The rows of a result table that are about the sample, with the column `item` added."""
        if not self.sample or name not in self.results.tables:
            return pl.DataFrame()
        table = self.results[name]
        keys = pl.DataFrame(
            [(key, d.item.moderator, d.item.dataset, d.item_id) for key, d in self.sample.items()],
            ["item", "moderator", "dataset", "item_id"],
            orient="row",
        )
        shared = [column for column in keys.columns[1:] if column in table.columns]
        near = table.filter(pl.col("item_id").is_in(keys["item_id"].implode()))
        return near.cast(dict.fromkeys(shared, pl.String)).join(keys, on=shared)

    def rows(self, name: str) -> dict[str, dict[str, Any]]:
        """By item, from a result table that has one row for each."""
        return {row["item"]: row for row in self.matching(name).iter_rows(named=True)}

    @contextmanager
    def sitting(self, *, write: bool = False) -> Iterator["Sitting"]:
        codebook = Codebook.read(self.folder)
        with open_ledger(self.folder, write=write) as ledger:
            yield Sitting(self, ledger, codebook)


class Sitting:
    """One look at the codings, or one change to them that is saved whole or not at all."""

    def __init__(self, study: Study, ledger: Ledger, codebook: Codebook) -> None:
        self.study = study
        self.ledger = ledger
        self.codebook = codebook
        self.newcomer: str | None = None  # says who took a seat in this sitting

    @property
    def seats(self) -> list[int]:
        """Those taken, and as many free ones as the settings allow."""
        wanted = self.study.settings.seats
        free = [seat for seat in range(wanted) if seat not in self.ledger.coders]
        return sorted([*self.ledger.coders, *free[: max(0, wanted - len(self.ledger.coders))]])

    @property
    def present(self) -> list[Item]:
        """The dealt items of the present sample, in the order of coding."""
        items = (item for item in self.ledger.items.values() if item.id in self.study.sample)
        return sorted(items, key=rounds.coding_order)

    def join(self, name: str) -> int:
        """The seat of this coder, taken now if need be, with the whole sample dealt."""
        name = _tidy(name)
        seat = self._seat_of(name)
        if seat is None:
            seat = self._free_seat(name)
            self.ledger.put_coder(seat, name)
            taken, seats = len(self.ledger.coders), len(self.seats)
            self.newcomer = f"{name} is new here, and is coder {taken} of {seats}."
        self._deal()
        return seat

    def rename(self, old: str, new: str) -> None:
        seat, new = self._seat_of(_tidy(old)), _tidy(new)
        if seat is None:
            hint = suggest(old, self.ledger.coders.values())
            raise InputError(f"There is no coder named {listing([old])}. {hint}")
        if self._seat_of(new) not in (None, seat):
            raise InputError(f'"{new}" has a seat already. Choose another name.')
        self.ledger.put_coder(seat, new)

    def queue(self, seat: int) -> list[Item]:
        return [item for item in self.present if self.belongs_to(item, seat)]

    def belongs_to(self, item: Item, seat: int) -> bool:
        has_entry = self.ledger.latest(item.id, "code", seat) is not None
        return item.round != SPLIT or item.seat == seat or has_entry

    def entry(self, item: Item, kind: Kind, seat: int) -> Entry:
        """The latest entry, with its code under the present name; a blank one if there is none."""
        entry = self.ledger.latest(item.id, kind, seat) or Entry(seat, None, "", "")
        return replace(entry, code=entry.code and self.codebook.today(item.error, entry.code))

    def codes(self, item: Item) -> dict[int, str]:
        """The codes given to an item, by seat. A skip is none."""
        seats = sorted(self.ledger.codes.get(item.id, ()))
        given = {seat: self.entry(item, "code", seat).code for seat in seats}
        return {seat: code for seat, code in given.items() if code and code != SKIP}

    def consensus(self, item: Item) -> str | None:
        code = self.entry(item, "consensus", 0).code
        return None if code == SKIP else code

    def is_done(self, item: Item, seat: int) -> bool:
        """Coded or skipped. In the joint round one code stands for everyone."""
        jointly = item.round == TOGETHER and bool(self.codes(item))
        return jointly or self.entry(item, "code", seat).code is not None

    def is_locked(self, item: Item) -> bool:
        return item.round in INDEPENDENT and bool(item.revealed)

    def waiting_for(self, round_: int) -> list[int]:
        """The seats that have yet to finish an independent round."""
        items = [item for item in self.present if item.round == round_]
        return [seat for seat in self.seats if not all(self.is_done(i, seat) for i in items)]

    def reveal_disagreements(self) -> list[Item]:
        """Those that may be discussed: in an independent round, once everyone has finished it."""
        unfinished = [round_ for round_ in INDEPENDENT if self.waiting_for(round_)]
        items = [
            item
            for item in self.present
            if item.revealed or (item.round not in unfinished and self.is_disputed(item))
        ]
        self.ledger.put_items(replace(item, revealed=True) for item in items if not item.revealed)
        return [self.ledger.items[item.id] for item in items]

    def is_disputed(self, item: Item) -> bool:
        return len(set(self.codes(item).values())) > 1

    def record(self, item: Item, kind: Kind, seat: int, typed: str | None, note: str) -> bool:
        """Save a code as it was typed, or take it back with None. False if nothing changes."""
        before = self.entry(item, kind, seat)
        code = None if typed is None else self._code(item, typed, before)
        if (code, note) == (before.code, before.note):
            return False
        if len(note) > limits.NOTE_CHARACTERS:
            raise InputError(f"The note is over {limits.NOTE_CHARACTERS:,} characters. Shorten it.")
        if kind == "consensus" and not item.revealed:
            raise InputError(f"{item.id} is not among the disagreements to reconcile.")
        if kind == "code" and code != before.code and self.is_locked(item):
            raise InputError(
                f"The coders have seen each other's codes for {item.id}, so its code stays "
                f"{before.code}. Record a consensus instead."
            )
        self.ledger.add(item.id, kind, seat, code, note)
        return True

    def _code(self, item: Item, typed: str, before: Entry) -> str:
        if code := self.codebook.find(item.error, typed):
            return code
        if before.code and codebooks.spelling(typed) == codebooks.spelling(before.code):
            return before.code  # given before it left the codebook
        known = [code.code for code in self.codebook.codes(item.error)]
        raise InputError(
            f"{listing([typed])} is not a code for a {ERROR_NAMES[item.error]}. "
            + suggest(typed, known)
        )

    def _seat_of(self, name: str) -> int | None:
        seats = {taken.casefold(): seat for seat, taken in self.ledger.coders.items()}
        return seats.get(name.casefold())

    def _free_seat(self, name: str) -> int:
        free = [seat for seat in self.seats if seat not in self.ledger.coders]
        named = self.study.settings.coders
        if isinstance(named, list):
            folded = [coder.casefold() for coder in named]
            if name.casefold() not in folded:
                raise InputError(f'"{name}" is not among the coders. {suggest(name, named)}')
            if (listed := folded.index(name.casefold())) in free:
                return listed
        if not free:
            seated = self.ledger.coders.values()
            raise InputError(
                f'There is no seat for "{name}": the coders are {listing(seated)}. Use one of '
                "these names, or correct one with `modaudit code rename DIR OLD NEW`. To add a "
                f"coder, set `coders = {len(seated) + 1}` under [coding] and run the audit again."
            )
        return free[0]

    def _deal(self) -> None:
        study, ledger, seats = self.study, self.ledger, self.seats
        new = [drawn.item for key, drawn in study.sample.items() if key not in ledger.items]
        seed = study.results.manifest.seed
        ledger.put_items(rounds.deal_rounds(new, self.present, study.settings.rounds, seed))
        if ledger.dealt_for != len(seats):
            untouched = [item for item in ledger.items.values() if item.id not in ledger.codes]
            ledger.put_items(replace(item, seat=None) for item in untouched)
            ledger.put_dealt_for(len(seats))
        split = [item for item in self.present if item.round == SPLIT]
        free = [item for item in split if item.seat not in seats]
        ledger.put_items(rounds.deal_seats(free, [i for i in split if i.seat in seats], seats))


def _tidy(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= limits.CODER_NAME_CHARACTERS or not name.isprintable():
        raise InputError(
            f"A coder's name must have 1 to {limits.CODER_NAME_CHARACTERS} printable characters."
        )
    return name
