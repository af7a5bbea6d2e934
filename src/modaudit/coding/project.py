"""The protocol: who codes which item, and who may see or change what."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from modaudit.coding import rounds
from modaudit.coding.codebook import SKIP, Codebook, copy_built_in, spelling
from modaudit.coding.rounds import INDEPENDENT, SPLIT, TOGETHER
from modaudit.coding.store import CodingStore, Entry, Item, Kind, open_store
from modaudit.coding.typed import check_note, tidy_name
from modaudit.errors import InputError, listing, suggest
from modaudit.results import Results
from modaudit.sampling.errors import CodingSettings

ERROR_NAMES = {"fp": "false positive", "fn": "false negative"}


@dataclass(frozen=True)
class SampledItem:
    """An item of the current sample."""

    item: Item  # without its round, which the store holds
    item_id: str
    population: int  # distinct errors of its type, for its moderator and dataset


class CodingProject:
    """The coding of one results folder."""

    def __init__(self, folder: Path, results: Results) -> None:
        self.folder = folder
        self.results = results
        self.settings = CodingSettings.parse(
            results.manifest.settings.get("coding") or {}, where=f"{folder}: coding"
        )
        self.sample: dict[str, SampledItem] = {}
        if "coding_sample" in results.tables:
            for row in results["coding_sample"].iter_rows(named=True):
                key = row["moderator"], row["dataset"], row["text_hash"], row["error"]
                item = rounds.new_item(*key)
                self.sample[item.id] = SampledItem(item, row["item_id"], row["population"])

    @classmethod
    def open(cls, folder: Path) -> Self:
        """For people who are about to code."""
        project = cls(folder, Results.read(folder))
        if project.results.manifest.public:
            raise InputError(
                f"{folder} was written with --public and holds no texts to code. Run the audit "
                "again without --public; stored answers cost nothing."
            )
        if not project.sample:
            raise InputError(
                f"{folder} has no errors to code. They are drawn when an audit runs the experiment "
                '"explain" on labelled texts, with a [coding] share above 0, and finds errors.'
            )
        copy_built_in(folder)
        return project

    def rows(self, name: str) -> list[dict[str, Any]]:
        """The rows of a result table that are about the sample, with the key `item` added."""
        if not self.sample or name not in self.results.tables:
            return []
        table = self.results[name]
        keys = pl.DataFrame(
            [(key, d.item.moderator, d.item.dataset, d.item_id) for key, d in self.sample.items()],
            ["item", "moderator", "dataset", "item_id"],
            orient="row",
        )
        shared = [column for column in keys.columns[1:] if column in table.columns]
        near = table.filter(pl.col("item_id").is_in(keys["item_id"].implode()))
        return near.cast(dict.fromkeys(shared, pl.String)).join(keys, on=shared).to_dicts()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator["Codings"]:
        codebook = Codebook.read(self.folder)
        with open_store(self.folder, write=write) as store:
            yield Codings(self, store, codebook)


class Codings:
    """The codings within one transaction: its changes are saved together or not at all."""

    def __init__(self, project: CodingProject, store: CodingStore, codebook: Codebook) -> None:
        self.project = project
        self.store = store
        self.codebook = codebook
        self.join_notice: str | None = None  # set if a coder joined in this transaction

    @property
    def coder_ids(self) -> list[int]:
        """Those in use, and as many free ones as the settings allow."""
        wanted = self.project.settings.coder_count
        free = [coder_id for coder_id in range(wanted) if coder_id not in self.store.coders]
        return sorted([*self.store.coders, *free[: max(0, wanted - len(self.store.coders))]])

    @property
    def sampled(self) -> list[Item]:
        """The assigned items of the current sample, in the order of coding."""
        items = (item for item in self.store.items.values() if item.id in self.project.sample)
        return sorted(items, key=rounds.coding_order)

    def join(self, name: str) -> int:
        """The id of this coder, who is added if new. Afterwards every item is assigned."""
        name = _tidy(name)
        coder_id = self._id_of(name)
        if coder_id is None:
            coder_id = self._free_id(name)
            self.store.put_coder(coder_id, name)
            number, total = len(self.store.coders), len(self.coder_ids)
            self.join_notice = f"{name} is new here, and is coder {number} of {total}."
        self._assign_items()
        return coder_id

    def rename(self, old: str, new: str) -> None:
        coder_id, new = self._id_of(_tidy(old)), _tidy(new)
        if coder_id is None:
            hint = suggest(old, self.store.coders.values())
            raise InputError(f"There is no coder named {listing([old])}. {hint}")
        if self._id_of(new) not in (None, coder_id):
            raise InputError(f'"{new}" is a coder already. Choose another name.')
        self.store.put_coder(coder_id, new)

    def queue(self, coder_id: int) -> list[Item]:
        return [item for item in self.sampled if self.belongs_to(item, coder_id)]

    def belongs_to(self, item: Item, coder_id: int) -> bool:
        has_entry = self.store.latest(item.id, "code", coder_id) is not None
        return item.round != SPLIT or item.coder_id == coder_id or has_entry

    def entry(self, item: Item, kind: Kind, coder_id: int) -> Entry:
        """The latest entry, with its code under the current name; a blank one if there is none."""
        entry = self.store.latest(item.id, kind, coder_id) or Entry(coder_id, None, "", "")
        renamed = entry.code and self.codebook.find(item.error, entry.code)
        return replace(entry, code=renamed or entry.code)  # a removed code stays as it is

    def codes(self, item: Item) -> dict[int, str]:
        """The codes given to an item, by coder id. A skip is not a code."""
        coder_ids = sorted(self.store.codes.get(item.id, ()))
        given = {coder_id: self.entry(item, "code", coder_id).code for coder_id in coder_ids}
        return {coder_id: code for coder_id, code in given.items() if code and code != SKIP}

    def consensus(self, item: Item) -> str | None:
        code = self.entry(item, "consensus", 0).code
        return None if code == SKIP else code

    def is_done(self, item: Item, coder_id: int) -> bool:
        """Coded or skipped. In the joint round one code stands for everyone."""
        jointly = item.round == TOGETHER and bool(self.codes(item))
        return jointly or self.entry(item, "code", coder_id).code is not None

    def is_locked(self, item: Item) -> bool:
        return item.round in INDEPENDENT and bool(item.revealed)

    def waiting_for(self, round_: int) -> list[int]:
        """The coders who have not finished an independent round."""
        items = [item for item in self.sampled if item.round == round_]
        return [id_ for id_ in self.coder_ids if not all(self.is_done(i, id_) for i in items)]

    def reveal_disagreements(self) -> list[Item]:
        """Those that may be discussed: in an independent round, once everyone has finished it."""
        unfinished = [round_ for round_ in INDEPENDENT if self.waiting_for(round_)]
        items = [
            item
            for item in self.sampled
            if item.revealed or (item.round not in unfinished and self.is_disputed(item))
        ]
        self.store.put_items(replace(item, revealed=True) for item in items if not item.revealed)
        return [self.store.items[item.id] for item in items]

    def is_disputed(self, item: Item) -> bool:
        return len(set(self.codes(item).values())) > 1

    def record(self, item: Item, kind: Kind, coder_id: int, typed: str | None, note: str) -> None:
        """Save a code as it was typed, or take it back with None."""
        before = self.entry(item, kind, coder_id)
        code = None if typed is None else self._code(item, typed, before)
        if (code, note) == (before.code, before.note):
            return
        check_note(note)
        if kind == "consensus" and not item.revealed:
            raise InputError(f"{item.id} is not among the disagreements to reconcile.")
        if kind == "code" and code != before.code and self.is_locked(item):
            raise InputError(
                f"The coders have seen each other's codes for {item.id}, so its code stays "
                f"{before.code}. Record a consensus instead."
            )
        self.store.add(item.id, kind, coder_id, code, note)

    def _code(self, item: Item, typed: str, before: Entry) -> str:
        if code := self.codebook.find(item.error, typed):
            return code
        if before.code and spelling(typed) == spelling(before.code):
            return before.code  # given before it left the codebook
        known = [code.code for code in self.codebook.codes(item.error)]
        raise InputError(
            f"{listing([typed])} is not a code for a {ERROR_NAMES[item.error]}. "
            + suggest(typed, known)
        )

    def _id_of(self, name: str) -> int | None:
        coder_ids = {taken.casefold(): coder_id for coder_id, taken in self.store.coders.items()}
        return coder_ids.get(name.casefold())

    def _free_id(self, name: str) -> int:
        free = [coder_id for coder_id in self.coder_ids if coder_id not in self.store.coders]
        named = self.project.settings.coders
        if isinstance(named, list):
            folded = [coder.casefold() for coder in named]
            if name.casefold() not in folded:
                raise InputError(f'"{name}" is not among the coders. {suggest(name, named)}')
            if (listed := folded.index(name.casefold())) in free:
                return listed
        if not free:
            names = self.store.coders.values()
            raise InputError(
                f'There is no place for "{name}": the coders are {listing(names)}. Use one of '
                "these names, or correct one with `modaudit code rename DIR OLD NEW`. To add a "
                f"coder, set `coders = {len(names) + 1}` under [coding] and run the audit again."
            )
        return free[0]

    def _assign_items(self) -> None:
        project, store, coder_ids = self.project, self.store, self.coder_ids
        new = [drawn.item for key, drawn in project.sample.items() if key not in store.items]
        seed = project.results.manifest.seed
        store.put_items(rounds.assign_rounds(new, self.sampled, project.settings.rounds, seed))
        if store.coder_count != len(coder_ids):
            untouched = [item for item in store.items.values() if item.id not in store.codes]
            store.put_items(replace(item, coder_id=None) for item in untouched)
            store.put_coder_count(len(coder_ids))
        split = [item for item in self.sampled if item.round == SPLIT]
        store.put_items(rounds.assign_coders(split, coder_ids))


def _tidy(name: str) -> str:
    return tidy_name(name, "coder")
