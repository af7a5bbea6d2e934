"""The codes and their definitions: a file in the results folder that coders may edit."""

import re
import string
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator

from modaudit.errors import InputError
from modaudit.results import replacing
from modaudit.results.layout import CODEBOOK_FILE
from modaudit.settings import Settings, read_toml

VERSION = 1
UNSURE = "UNSURE"
SKIP = "SKIP"  # stored like a code, but counts as none

_BUILT_IN = Path(__file__).with_name(CODEBOOK_FILE)
_COMMAND_KEYS = "hnqrsvz"
_CODE_KEYS = [key for key in "1234567890" + string.ascii_lowercase if key not in _COMMAND_KEYS]


@lru_cache(maxsize=1024)
def spelling(code: str) -> str:
    """What is left of a code without letter case, spaces and dashes."""
    return re.sub(r"[\s_\-\u2010-\u2015]", "", code).casefold()


class Code(Settings):
    code: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)]
    name: str = ""
    definition: str = ""
    key: str | None = None
    was: tuple[str, ...] = ()
    disputes_label: bool = False

    @field_validator("code")
    @classmethod
    def _starts_as_a_word(cls, code: str) -> str:
        if not code[0].isalpha():
            raise ValueError("start it with a letter, or spreadsheets will read it as a number")
        if spelling(code) == spelling(SKIP):
            raise ValueError(f'"{SKIP}" marks a skipped item. Choose another code')
        return code

    @field_validator("key", mode="before")
    @classmethod
    def _is_free_for_codes(cls, key: object) -> str:
        if str(key).lower() not in _CODE_KEYS:
            taken = ", ".join(_COMMAND_KEYS)
            raise ValueError(f"use one digit or letter, but not the workbench's own ({taken})")
        return str(key).lower()


class Codebook(Settings):
    version: int = VERSION
    fp: Annotated[list[Code], Field(min_length=1)]
    fn: Annotated[list[Code], Field(min_length=1)]

    @field_validator("fp", "fn")
    @classmethod
    def _give_each_code_a_key(cls, codes: list[Code]) -> list[Code]:
        _refuse_repeats("code", [name for code in codes for name in (code.code, *code.was)])
        keys = [code.key for code in codes if code.key]
        _refuse_repeats("key", keys)
        free = (key for key in _CODE_KEYS if key not in keys)
        return [code.model_copy(update={"key": code.key or next(free, None)}) for code in codes]

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The folder's codebook, or the built-in one where it has none."""
        path = folder / CODEBOOK_FILE if (folder / CODEBOOK_FILE).exists() else _BUILT_IN
        given = read_toml(path)
        if isinstance(version := given.get("version"), int) and version > VERSION:
            raise InputError(
                f"{path} has format version {version}, and this modaudit reads up to {VERSION}. "
                "Upgrade modaudit."
            )
        return cls.parse(given, where=str(path))

    def codes(self, error: str) -> list[Code]:
        return self.fp if error == "fp" else self.fn

    def find(self, error: str, typed: str) -> str | None:
        """The code meant by `typed`, in any letter case and under any earlier name."""
        wanted = spelling(typed)
        if wanted == spelling(SKIP):
            return SKIP
        for code in self.codes(error):
            if wanted in map(spelling, (code.code, *code.was)):
                return code.code
        return None


def copy_built_in(folder: Path) -> None:
    """Give the folder its own copy to edit, which later releases of modaudit leave alone."""
    if not (folder / CODEBOOK_FILE).exists():
        with replacing(folder / CODEBOOK_FILE) as draft:
            draft.write_bytes(_BUILT_IN.read_bytes())


def _refuse_repeats(what: str, names: list[str]) -> None:
    seen = set()
    for name in names:
        if spelling(name) in seen:
            raise ValueError(f'the {what} "{name}" is used twice. Change one of them')
        seen.add(spelling(name))
