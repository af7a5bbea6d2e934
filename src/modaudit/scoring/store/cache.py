"""Results that are slow to compute, kept beside the store. Losing any of them costs only time."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b, shake_256
from importlib.metadata import version
from pathlib import Path

import numpy as np

FOLDER = ".modaudit-cache"

_CHECK_BYTES = 16
_BUSY_SECONDS = 2


def _checksum(key: bytes, value: bytes = b"") -> bytes:
    return blake2b(key + value, digest_size=_CHECK_BYTES).digest()


def _scrambled(key: bytes, value: bytes) -> bytes:
    """Its own inverse. Word vectors would give away their words, so reading takes the key."""
    pad = np.frombuffer(shake_256(key).digest(len(value)), np.uint8)
    return (np.frombuffer(value, np.uint8) ^ pad).tobytes()


class Cache:
    """Each key is a hash of `CODE` and all else that its value depends on, so none goes stale.

    The file holds only hashes of the keys. Until the store exists, and where nothing can be
    written, values last as long as this object.
    """

    def __init__(self, store: Path | None = None) -> None:
        self._store = store
        self._known: dict[bytes, bytes] = {}

    def get(self, keys: Sequence[bytes]) -> list[bytes | None]:
        wanted = [key for key in keys if key not in self._known]
        if wanted and (path := self._path()):
            with _forgiving(path), closing(sqlite3.connect(path, _BUSY_SECONDS)) as connection:
                query = "SELECT ifnull(CAST(value AS BLOB), x'') FROM entries WHERE key = ?"
                for key in wanted:
                    for (kept,) in connection.execute(query, (_checksum(key),)):
                        value = _scrambled(key, kept[_CHECK_BYTES:])
                        if value and _checksum(key, value) == kept[:_CHECK_BYTES]:
                            self._known[key] = value
        return [self._known.get(key) for key in keys]

    def put(self, values: Mapping[bytes, bytes]) -> None:
        self._known.update(values)
        if not (values and (path := self._path())):
            return
        rows = [
            (_checksum(key), _checksum(key, value) + _scrambled(key, value))
            for key, value in values.items()
        ]
        with _forgiving(path):
            path.parent.mkdir(exist_ok=True)
            (path.parent / ".gitignore").write_text("*\n", encoding="utf-8")
            with closing(sqlite3.connect(path, _BUSY_SECONDS)) as connection, connection:
                connection.execute("CREATE TABLE IF NOT EXISTS entries (key PRIMARY KEY, value)")
                connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    def _path(self) -> Path | None:
        if self._store is None or not self._store.is_file():
            return None
        return self._store.parent / FOLDER / "cache.sqlite"


@contextmanager
def _forgiving(path: Path) -> Iterator[None]:
    """A cache that cannot be used stops no run. A damaged one is begun again."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            with suppress(OSError):
                path.unlink()


def _code_digest() -> bytes:
    """Of the source itself, so that no change relies on someone raising a number."""
    digest = blake2b(" ".join(map(version, ("numpy", "scipy", "scikit-learn"))).encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


CODE = _code_digest()  # now, since the files may change while a notebook is open
