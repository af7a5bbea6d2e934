"""A bundle's container: a zip file with an index of its members' hashes."""

import json
import zipfile
import zlib
from collections import Counter
from contextlib import suppress
from lzma import LZMAError
from pathlib import Path

from pydantic import BaseModel

from modaudit import limits
from modaudit.datasets.download import sha256_of
from modaudit.errors import InputError
from modaudit.results import layout, replacing
from modaudit.results.journal import files_in
from modaudit.tabular.guards import reading

FORMAT_VERSION = 2
LEXICON_FILE = "lexicon.toml"
_INDEX_FILE = "bundle.json"
_OTHER_MEMBERS = (LEXICON_FILE, layout.CODINGS_FILE, layout.CODEBOOK_FILE)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, LZMAError, EOFError),
    *(KeyError, TypeError, ValueError, OverflowError, RuntimeError),
)


class Index(BaseModel, extra="allow"):
    """Further keys are the facts that experiments keep in place of the texts."""

    format_version: int = FORMAT_VERSION
    with_texts: bool
    drawn_with: dict[str, str] = {}  # the software behind the report; from format 2
    sha256: dict[str, str] = {}  # by member


def is_bundle(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _INDEX_FILE in archive.namelist()
    return False


def pack(folder: Path, index: Index, target: Path) -> None:
    hashes = _hashes(folder)
    with (
        replacing(target) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(
            _INDEX_FILE, index.model_copy(update={"sha256": hashes}).model_dump_json(indent=2)
        )
        for name in hashes:
            archive.write(folder / name, name)


def unpack(source: Path, folder: Path) -> tuple[Index, list[str]]:
    """Returns the index, and the members that were changed, added or removed.

    A second member of one name counts as added, since a reader could be shown either.
    """
    try:
        with reading(source), zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            most = min(limits.BUNDLE_EXPANDED_BYTES, limits.ARCHIVE_RATIO * source.stat().st_size)
            if size > max(most, limits.MIB) or len(members) > limits.BUNDLE_MEMBERS:
                raise InputError(
                    f"{source} expands to {size // limits.MIB:,} MiB in {len(members):,} files, "
                    "far more than a bundle of its size would. Ask its author for another copy."
                )
            given = json.loads(archive.read(_INDEX_FILE))
            if given["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{source} is a bundle in format {given['format_version']}, and this modaudit "
                    f"reads up to format {FORMAT_VERSION}. Upgrade modaudit."
                )
            index = Index.model_validate(given)
            names = Counter(member.filename.casefold() for member in members)
            wanted = [member for member in members if _has_a_place(member.filename)]
            added = {
                member.filename
                for member in members
                if names[member.filename.casefold()] > 1
                or not (_has_a_place(member.filename) or member.filename == _INDEX_FILE)
            }
            archive.extractall(folder, wanted)
    except _DAMAGE:
        raise InputError(
            f"{source} is damaged, or is not a file that `modaudit bundle` wrote."
        ) from None
    differing = _hashes(folder).items() ^ index.sha256.items()
    return index, sorted(added | {name for name, _ in differing})


def _has_a_place(name: str) -> bool:
    is_hidden = name.rpartition("/")[2].startswith(".")
    return name in _OTHER_MEMBERS or (layout.is_result_file(name) and not is_hidden)


def _hashes(folder: Path) -> dict[str, str]:
    return {name: sha256_of(folder / name) for name in files_in(folder)}
