"""Writing files so that a crash, a full disk or a lock leaves the old ones whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from modaudit.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has written it."""
    writer = f"{os.getpid()}-{threading.get_ident()}"
    scratch = path.with_name(f".{path.stem}.{writer}{path.suffix}")
    try:
        with explaining_failure(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            scratch.replace(path)
    finally:
        with suppress(OSError):
            scratch.unlink()


def check_unlocked(path: Path) -> None:
    """Fail now, before any file is replaced, if another program holds this one."""
    with explaining_failure(path), suppress(FileNotFoundError):
        path.open("r+b").close()


def remove(path: Path) -> None:
    with explaining_failure(path):
        path.unlink(missing_ok=True)


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(
            f"Cannot write {path}: it is open in another program, such as Excel, or read-only. "
            "Close it and run the same command again; stored answers are not asked for twice."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Make room or choose another "
            "place, and run the same command again; stored answers are not asked for twice."
        ) from None
