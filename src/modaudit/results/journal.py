"""A folder's lock, and the swap of its files that no kill can leave half done.

The folder itself is never renamed: it may be a mount point, or hold a store that is in use. So new
files are written to a draft first. Then a journal is saved, all outdated files go, and only then do
the new ones move in. Whoever takes the lock next finishes a journal that is still there.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from modaudit.errors import InputError
from modaudit.results.files import explaining_failure, remove, replacing
from modaudit.results.layout import MANIFEST_FILE, REPORT_FILE, STATE_FOLDER, is_result_file

INVENTORY = f"{STATE_FOLDER}/files.json"
DRAFT = f"{STATE_FOLDER}/draft"
_LOCK = f"{STATE_FOLDER}/lock"
_OUTDATED = f"{STATE_FOLDER}/outdated.json"
_NEXT_INVENTORY = f"{STATE_FOLDER}/next.json"  # once this exists, the update will happen


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for the folder's other readers and writers. A thread may lock a folder again."""
    with ExitStack() as held:
        with explaining_failure(folder):
            (folder / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder.resolve() / _LOCK, is_singleton=True)
            held.enter_context(lock)
        if lock.lock_counter == 1:
            settle(folder)
        yield


@contextmanager
def unchanging(*folders: Path, writing: Path | None = None) -> Iterator[None]:
    """Keep writers out while reading. Adds no file, and puts up with read-only folders.

    `writing` is a folder that the block goes on to update.
    """
    with ExitStack() as held:
        # One order for all, so that no two commands wait for each other.
        for folder in sorted(filter(None, (*folders, writing)), key=Path.resolve):
            with suppress(InputError, OSError):
                is_target = folder == writing and (folder / MANIFEST_FILE).exists()
                if is_target or (folder / _LOCK).exists():
                    held.enter_context(locked(folder))
        yield


def is_unfinished(folder: Path) -> bool:
    return (folder / _NEXT_INVENTORY).exists()


def commit(folder: Path, outdated: Iterable[str], inventory: Mapping[str, str]) -> None:
    """Decide that the draft replaces the outdated files. `settle` carries it out."""
    for name, content in ((_OUTDATED, sorted(outdated)), (_NEXT_INVENTORY, inventory)):
        with replacing(folder / name) as scratch:
            scratch.write_text(json.dumps(content, indent=0), encoding="utf-8")


def settle(folder: Path) -> None:
    """Finish a committed update, or discard one that is not. Safe to stop and repeat."""
    with explaining_failure(folder):
        if is_unfinished(folder):
            _remove_outdated(folder)
            for name in sorted(files_in(folder / DRAFT), key=_arrival):
                with explaining_failure(folder / name):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(folder / DRAFT / name, folder / name)
            (folder / _NEXT_INVENTORY).replace(folder / INVENTORY)
        for path in [folder / _OUTDATED, *(folder / STATE_FOLDER).glob(".*.json")]:
            remove(path)
        if (folder / DRAFT).exists():
            shutil.rmtree(folder / DRAFT)


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _remove_outdated(folder: Path) -> None:
    journal = folder / _OUTDATED
    if not journal.exists():
        return
    try:
        names = [name for name in json.loads(journal.read_bytes()) if is_result_file(name)]
    except (ValueError, TypeError):
        raise InputError(
            f"{journal} is damaged. Remove the folder {journal.parent}, and run the audit again."
        ) from None
    for name in sorted(names, key=_arrival, reverse=True):
        remove(folder / name)
    needed = {parent for name in files_in(folder / DRAFT) for parent in Path(name).parents}
    emptied = {parent for name in names for parent in Path(name).parents[:-1]} - needed
    for subfolder in sorted(emptied, reverse=True):
        with suppress(OSError):  # it holds other files too
            (folder / subfolder).rmdir()
    journal.unlink()


def _arrival(name: str) -> tuple[bool, bool]:
    """A page comes after its tables, and the manifest last. They leave in reverse."""
    return name == MANIFEST_FILE, name.endswith(REPORT_FILE)
