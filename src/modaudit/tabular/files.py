"""A table's file, unpacked if it is compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from modaudit import limits
from modaudit.errors import InputError, listing
from modaudit.tabular.guards import check_expansion, reading

JSON = (".json", ".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm")
TABBED = (".tsv", ".tab")
_TABLES = (".csv", *TABBED, *JSON, *PARQUET, *WORKBOOK)
_UNREAD = (".7z", ".numbers", ".ods", ".rar", ".tar", ".tgz", ".xls", ".xlsb")
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error)


def _open_zstd(path: Path) -> Any:
    from pyarrow import input_stream

    return input_stream(path, compression="zstd")


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
_PACKED = (*_OPENERS, ".zip")


class DataFile(NamedTuple):
    path: Path  # as the user named it
    content: Path  # the same, or an unpacked copy
    suffix: str  # of the content


@contextmanager
def opened(path: Path) -> Iterator[DataFile]:
    with reading(path):
        if path.suffix.lower() not in _PACKED:
            yield DataFile(path, path, _suffix(path.name, path))
            return
        with TemporaryDirectory() as folder:
            content = Path(folder, "table")
            yield DataFile(path, content, _unpack(path, content))


def _suffix(name: str, path: Path) -> str:
    if (suffix := PurePath(name).suffix.lower()) in (*_UNREAD, *_PACKED):
        raise InputError(
            f"{path}: {suffix} files are not read{' inside another' * (suffix in _PACKED)}. "
            "Unpack or save it as CSV, TSV, JSON, Parquet or xlsx."
        )
    return suffix


def _unpack(path: Path, target: Path) -> str:
    """Returns the suffix of what it held."""
    kind = path.suffix.lower()
    with target.open("wb") as plain:
        try:
            name, packed = _member(path) if kind == ".zip" else (path.stem, _OPENERS[kind](path))
            with packed:
                suffix = _suffix(name, path)
                while part := packed.read(limits.MIB):
                    plain.write(part)
                    check_expansion(path, plain.tell())
        except _DAMAGED as error:
            if getattr(error, "strerror", None):  # the system's, such as a full disk
                raise
            raise InputError(
                f"{path} is not a readable {kind} file: it is cut short, damaged, locked with a "
                f"password, or not packed at all. Get it again, or take {kind} off its name."
            ) from None
    return suffix


def _member(path: Path) -> tuple[str, Any]:
    """An archive's one table. A README beside it, or macOS's hidden files, do not count."""
    with ZipFile(path) as archive:
        names = [
            member.filename
            for member in archive.infolist()
            if member.file_size and not PurePath(member.filename).name.startswith(".")
        ]
        names = [name for name in names if name.lower().endswith(_TABLES)] or names
        if len(names) != 1:
            found = f"{len(names):,} files: {listing(names)}" if names else "no table"
            raise InputError(f"{path} holds {found}. Unpack it, and name the one to read.")
        return names[0], archive.open(names[0])
