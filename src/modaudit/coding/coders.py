"""The coders' names and seats. One person never gets two, and one who only reconciles gets none."""

from itertools import count, islice

from modaudit.coding.store import CodingStore
from modaudit.coding.typed import renamed_error, tidy_name
from modaudit.errors import InputError, listing, suggest
from modaudit.sampling.errors import CodingSettings


class Coders:
    def __init__(self, store: CodingStore, settings: CodingSettings) -> None:
        self._store = store
        self._settings = settings
        self.join_notice: str | None = None  # set if a coder joined in this transaction

    @property
    def ids(self) -> list[int]:
        """The seats in use, and as many free ones as the settings allow."""
        seated, wanted = self.seated, self._settings.coder_count
        free = (coder_id for coder_id in count() if coder_id not in self._store.coders)
        return sorted([*seated, *islice(free, max(0, wanted - len(seated)))])

    @property
    def seated(self) -> list[int]:
        """Those who have given a code, and of the others as many as the settings leave room for."""
        started, listed = self._store.started, set(map(self.find, self._listed))
        idle = [i for i in self._joined if i not in started and (i in listed or not listed)]
        return sorted([*started, *idle[: max(0, self._settings.coder_count - len(started))]])

    @property
    def are_several(self) -> bool:
        """One who lost a seat may get it back, and must not have seen the others' codes."""
        return max(self._settings.coder_count, len(self._joined)) > 1

    def name(self, coder_id: int) -> str:
        return self._store.coders.get(coder_id, "a coder who has not started")

    def find(self, name: str) -> int | None:
        """The coder who has this name, or had it before it was corrected."""
        coder_id = self._current(name)
        return self._store.former_names.get(_folded(name)) if coder_id is None else coder_id

    def join(self, name: str) -> int:
        """The seat of this coder, who is added if new."""
        name = tidy_name(name, "coder")
        if (coder_id := self._current(name)) is None or coder_id < 0:
            self._refuse_former(name)
            self._store.put_coder(coder_id := self._free_id(name), name)
            number, total = len(self.seated), len(self.ids)
            self.join_notice = f"{name} is new here, and is coder {number} of {total}."
        elif coder_id not in self.seated:
            raise self._no_place(name)
        return coder_id

    def join_to_reconcile(self, name: str) -> int:
        """A new name gets an id below 0. That is no seat, so no round waits for it."""
        name = tidy_name(name, "coder")
        if (coder_id := self._current(name)) is None:
            self._refuse_former(name)
            self._store.put_coder(coder_id := min([0, *self._store.coders]) - 1, name)
            self.join_notice = f"{name} is new here, and reconciles without being a coder."
        return coder_id

    def rename(self, old: str, new: str) -> None:
        coder_id, new = self._current(tidy_name(old, "coder")), tidy_name(new, "coder")
        if coder_id is None:
            hint = suggest(old, self._store.coders.values())
            raise InputError(f"There is no coder named {listing([old])}. {hint}")
        if self._current(new) not in (None, coder_id):
            raise InputError(f'"{new}" is a coder already. Choose another name.')
        self._store.put_coder(coder_id, new)

    @property
    def _joined(self) -> list[int]:
        return sorted(coder_id for coder_id in self._store.coders if coder_id >= 0)

    @property
    def _listed(self) -> list[str]:
        named = self._settings.coders
        return named if isinstance(named, list) else []

    def _current(self, name: str) -> int | None:
        coder_ids = {_folded(taken): coder_id for coder_id, taken in self._store.coders.items()}
        return coder_ids.get(_folded(name))

    def _refuse_former(self, name: str) -> None:
        """Unless the audit file lists both names, and so says that they are two people."""
        if (coder_id := self._store.former_names.get(_folded(name))) is not None:
            today = self.name(coder_id)
            if not {_folded(name), _folded(today)} <= set(map(_folded, self._listed)):
                raise renamed_error(name, today, "coder", "code")

    def _free_id(self, name: str) -> int:
        free = [coder_id for coder_id in self.ids if coder_id not in self._store.coders]
        if named := self._listed:
            folded = list(map(_folded, named))
            if _folded(name) not in folded:
                raise InputError(f'"{name}" is not among the coders. {suggest(name, named)}')
            if (listed := folded.index(_folded(name))) in free:
                return listed
        if not free:
            raise self._no_place(name)
        return free[0]

    def _no_place(self, name: str) -> InputError:
        names = list(map(self.name, self.seated))
        more = f'add "{name}" to `coders`' if self._listed else f"set `coders = {len(names) + 1}`"
        return InputError(
            f'There is no place for "{name}": the coders are {listing(names or self._listed)}. Use '
            "one of these names, or correct one with `modaudit code rename DIR OLD NEW`. Anyone "
            "can reconcile, by sheet: `modaudit code export --reconcile`. To add a coder, whom "
            f"the rounds then wait for, {more} under [coding] and run the audit again."
        )


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
