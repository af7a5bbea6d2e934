"""The protocol: who codes which item, and who may see or change what."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from modaudit.coding import rounds
from modaudit.coding.codebook import SKIP, UNSURE, Codebook, spelling
from modaudit.coding.coders import Coders
from modaudit.coding.rounds import INDEPENDENT, SPLIT, TOGETHER
from modaudit.coding.store import CodingStore, Entry, Item, Kind
from modaudit.coding.typed import check_note
from modaudit.coding.versions import Conflict, History, Revision, Write
from modaudit.errors import InputError, listing, suggest
from modaudit.sampling.errors import CodingSettings

ERROR_NAMES = {"fp": "false positive", "fn": "false negative"}


@dataclass(frozen=True)
class SampledItem:
    """An item of the current sample."""

    item: Item  # without its round, which the store holds
    item_id: str
    population: int  # distinct errors of its type, for its moderator and dataset
    kept: bool  # not drawn this time, but coded before
    weight: float = 1.0  # among those errors, if a budget gave them unequal chances


class Codings:
    """The codings within one transaction: its changes are saved together or not at all."""

    def __init__(
        self,
        store: CodingStore,
        codebook: Codebook,
        sample: Mapping[str, SampledItem],
        settings: CodingSettings,
        seed: int,
    ) -> None:
        self.store = store
        self.codebook = codebook
        self.sample = sample
        self.coders = Coders(store, settings)
        self._shares, self._seed = settings.rounds, seed
        self.revealed = {i.round for i in store.items.values() if i.revealed} & {*INDEPENDENT}

    # Who codes what

    @property
    def sampled(self) -> list[Item]:
        """The assigned items of the current sample, in the order of coding."""
        items = (item for item in self.store.items.values() if item.id in self.sample)
        return sorted(items, key=rounds.coding_order)

    @property
    def held(self) -> list[Item]:
        """The begun items of hidden rounds that have left the sample. They are still to code."""
        begun = (self.store.items[key] for key in self.store.codes if key not in self.sample)
        return list(filter(self.is_hidden, begun))

    @property
    def due(self) -> list[Item]:
        return sorted([*self.sampled, *self.held], key=rounds.coding_order)

    def join(self, name: str, kind: Kind = "code") -> int:
        """The id of this person, who is added if new. Afterwards every item is assigned."""
        coder_id = (self.coders.join if kind == "code" else self.coders.join_to_reconcile)(name)
        self.assign_items()
        return coder_id

    def assign_items(self) -> None:
        store, coder_ids = self.store, self.coders.ids
        # Such an item was out of the sample when its round ended.
        late = [i for i in self.sampled if i.round in self.revealed and i.id not in store.entries]
        store.put_items(replace(item, round=SPLIT) for item in late)
        batch = 1 + max((item.batch for item in store.items.values()), default=0)
        new = [replace(d.item, batch=batch) for k, d in self.sample.items() if k not in store.items]
        closed = [round_ for round_ in (TOGETHER, *INDEPENDENT) if self._is_closed(round_)]
        store.put_items(rounds.assign_rounds(new, self.sampled, self._shares, closed, self._seed))
        if store.coder_count != len(coder_ids):
            untouched = [item for item in store.items.values() if item.id not in store.codes]
            store.put_items(replace(item, coder_id=None) for item in untouched)
            store.put_coder_count(len(coder_ids))
        split = [item for item in self.sampled if item.round == SPLIT]
        store.put_items(rounds.assign_coders(split, coder_ids))

    def queue(self, coder_id: int) -> list[Item]:
        """A coder who joins after a round was revealed has no part in it."""
        return [
            item
            for item in self.due
            if self._has_entry(item, coder_id)
            or (self.belongs_to(item, coder_id) and not self.is_locked(item))
        ]

    def belongs_to(self, item: Item, coder_id: int) -> bool:
        return item.round != SPLIT or item.coder_id == coder_id or self._has_entry(item, coder_id)

    def is_done(self, item: Item, coder_id: int) -> bool:
        """Coded or skipped."""
        return self.is_locked(item) or self.answer(item, "code", coder_id) is not None

    def waiting_for(self, round_: int) -> list[int]:
        """The coders who have not finished a round."""
        due = [item for item in self.due if item.round == round_]
        return [id_ for id_ in self.coders.ids if not all(self.is_done(i, id_) for i in due)]

    def _has_entry(self, item: Item, coder_id: int) -> bool:
        return coder_id in self.store.codes.get(item.id, ())

    def _is_closed(self, round_: int) -> bool:
        """To new items, once someone has finished it."""
        has_items = any(item.round == round_ for item in self.due)
        is_finished = has_items and self.waiting_for(round_) != self.coders.ids
        return is_finished or round_ in self.revealed

    # What may be seen

    def is_locked(self, item: Item) -> bool:
        return item.round in self.revealed

    def is_hidden(self, item: Item) -> bool:
        """Whether its codes and notes must stay out of every output."""
        is_blind = item.round in INDEPENDENT and self.coders.are_several
        return is_blind and item.round not in self.revealed

    def finished_rounds(self) -> list[int]:
        """The hidden rounds that everyone has finished."""
        begun = map(self.store.items.__getitem__, self.store.codes)
        hidden = {item.round for item in begun if self.is_hidden(item)}
        return [round_ for round_ in sorted(hidden) if not self.waiting_for(round_)]

    def last_items(self) -> list[Item]:
        """Items that nobody has begun, and whose leaving the sample would end their round."""
        finished, due = self.finished_rounds(), set(self.due)
        return [i for i in self.store.items.values() if i.round in finished and i not in due]

    def hold_last_items(self) -> None:
        """A run must not end a round. A blank entry makes an item count as begun."""
        for item in self.last_items():
            self.store.add(item.id, Entry("code", self.coders.seated[0]))

    def reveal(self) -> None:
        """Let the finished rounds be seen, which locks their codes."""
        finished = self.finished_rounds()
        coded = [self.store.items[key] for key in self.store.codes]
        self.store.put_items(replace(i, revealed=True) for i in coded if i.round in finished)
        self.revealed.update(finished)

    def can_reconcile(self, item: Item) -> bool:
        return self.is_locked(item) or bool(item.revealed)

    def disagreements(self) -> list[Item]:
        """With the agreed items that were given a consensus all the same."""
        return [
            item
            for item in self.sampled
            if self.can_reconcile(item)
            and (len(set(self.codes(item).values())) > 1 or item.id in self.store.consensus)
        ]

    # Codes, under their current names

    def entry(self, item: Item, kind: Kind, coder_id: int) -> Entry:
        """The coder's own latest entry, or the latest consensus."""
        entry = self.store.latest(item.id, kind, coder_id)
        return replace(entry, code=self._named(item, entry) or None)

    def answer(self, item: Item, kind: Kind, coder_id: int) -> str | None:
        """The code that stands for this coder."""
        return (kind == "code" and self.joint(item)) or self.entry(item, kind, coder_id).code

    def joint(self, item: Item) -> str | None:
        """The one code of an item that is coded together."""
        revisions = list(self._joint_revisions(item)) if item.round == TOGETHER else []
        return (revisions[-1].value or None) if revisions else None

    def codes(self, item: Item) -> dict[int, str]:
        """The codes given to an item, by coder id. A skip is not a code."""
        coder_ids = sorted(self.store.codes.get(item.id, ()))
        given = {coder_id: self.entry(item, "code", coder_id).code for coder_id in coder_ids}
        return {coder_id: code for coder_id, code in given.items() if code and code != SKIP}

    def consensus(self, item: Item) -> str | None:
        code = self.entry(item, "consensus", 0).code
        return None if code == SKIP else code

    def history(self, item: Item, kind: Kind, coder_id: int) -> History:
        entries = [
            entry
            for entry in self.store.entries.get(item.id, ())
            if entry.kind == kind and (kind == "consensus" or entry.coder_id == coder_id)
        ]
        notes = (self._revision(entry, entry.note) for entry in entries)
        if kind == "code" and item.round == TOGETHER:
            return History(self._joint_revisions(item), notes)
        return History((self._revision(e, self._named(item, e)) for e in entries), notes)

    def record(self, item: Item, kind: Kind, coder_id: int, write: Write) -> Conflict | None:
        """Save a code as it was typed, and a note. Returns what gave way to newer work."""
        history, own = (
            self.history(item, kind, coder_id),
            self.store.latest(item.id, kind, coder_id),
        )
        if write.answer:
            write = replace(write, answer=self._code(item, write.answer, history.answers))
        if write.note and write.note != history.note:
            check_note(write.note)
        merged = history.merge(write)
        before = self.answer(item, kind, coder_id) or ""
        code = merged.answer if merged.answer == write.answer else before
        if (code, merged.note) == (before, history.note):
            return merged.conflict
        if kind == "consensus" and not self.can_reconcile(item):
            raise InputError(f"{item.id} is not among the disagreements to reconcile.")
        if kind == "code" and code != before and self.is_locked(item):
            raise InputError(
                f"Round {item.round} is finished and its codes have been shown, so {item.id} stays "
                f"{before or 'without a code'}. Record a consensus instead."
            )
        entry = replace(own, coder_id=coder_id, note=merged.note, on_page=write.on_page)
        # With a note, a coder's earlier joint code must not become the latest again.
        if code != before or (coder_id in self.codes(item) and self._named(item, own) != code):
            entry = replace(entry, code=code or None, unsure=self._means_unsure(item, code))
        self.store.add(item.id, entry)
        return merged.conflict

    def is_unsure(self, item: Item, entry: Entry) -> bool:
        """As the code was meant when it was given, whatever the codebook has called it since."""
        if entry.unsure is None:
            return self._means_unsure(item, entry.code or "")
        return bool(entry.unsure)

    def _means_unsure(self, item: Item, code: str) -> bool:
        return spelling(code) in map(
            spelling, (UNSURE, self.codebook.find(item.error, UNSURE) or UNSURE)
        )

    def _named(self, item: Item, entry: Entry) -> str:
        """A code that has left the codebook stays as it is."""
        return (entry.code and self.codebook.find(item.error, entry.code)) or entry.code or ""

    def _revision(self, entry: Entry, value: str) -> Revision:
        author = self.coders.name(entry.coder_id)
        return Revision(entry.number, value, author, entry.time, bool(entry.on_page))

    def _joint_revisions(self, item: Item) -> Iterator[Revision]:
        """The latest code holds, whoever gave it. A skip takes back only the coder's own."""
        standing: dict[int | None, str] = {}
        for entry in self.store.entries.get(item.id, ()):
            standing.pop(whose := entry.coder_id if entry.kind == "code" else None, None)
            if entry.code not in (None, SKIP):
                standing[whose] = self._named(item, entry)
            yield self._revision(entry, next(reversed(standing.values()), ""))

    def _code(self, item: Item, typed: str, earlier: Sequence[Revision]) -> str:
        if code := self.codebook.find(item.error, typed):
            return code
        for given in earlier:  # before it left the codebook
            if given.value and spelling(typed) == spelling(given.value):
                return given.value
        known = [code.code for code in self.codebook.codes(item.error)]
        raise InputError(
            f"{listing([typed])} is not a code for a {ERROR_NAMES[item.error]}. "
            + suggest(typed, known)
        )
