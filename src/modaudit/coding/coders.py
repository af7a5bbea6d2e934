"""The coders' names and seats. One person never gets two."""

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
        """Those in use, and as many free ones as the settings allow."""
        taken, wanted = self._store.coders, self._settings.coder_count
        free = [coder_id for coder_id in range(wanted) if coder_id not in taken]
        return sorted([*taken, *free[: max(0, wanted - len(taken))]])

    def name(self, coder_id: int) -> str:
        return self._store.coders.get(coder_id, "a coder who has not started")

    def find(self, name: str) -> int | None:
        """The coder who has this name, or had it before it was corrected."""
        coder_id = self._current(name)
        return self._store.former_names.get(_folded(name)) if coder_id is None else coder_id

    def join(self, name: str) -> int:
        """The id of this coder, who is added if new."""
        name = tidy_name(name, "coder")
        if (coder_id := self._current(name)) is None:
            self._refuse_former(name)
            self._store.put_coder(coder_id := self._free_id(name), name)
            number, total = len(self._store.coders), len(self.ids)
            self.join_notice = f"{name} is new here, and is coder {number} of {total}."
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
    def _listed(self) -> list[str]:
        named = self._settings.coders
        return named if isinstance(named, list) else []

    def _current(self, name: str) -> int | None:
        coder_ids = {_folded(taken): coder_id for coder_id, taken in self._store.coders.items()}
        return coder_ids.get(_folded(name))

    def _refuse_former(self, name: str) -> None:
        """Unless the audit file lists both names, and so says that they are two people."""
        if (coder_id := self.find(name)) is not None:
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
            names = self._store.coders.values()
            raise InputError(
                f'There is no place for "{name}": the coders are {listing(names)}. Use one of '
                "these names, or correct one with `modaudit code rename DIR OLD NEW`. To add a "
                f"coder, set `coders = {len(names) + 1}` under [coding] and run the audit again."
            )
        return free[0]


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
