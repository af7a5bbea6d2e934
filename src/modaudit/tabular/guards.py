"""Opening a data file: its limits, and plain messages for what can go wrong."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from modaudit import limits
from modaudit.errors import InputError, suggest

_ALWAYS_EXPANDED_BYTES = 16 * limits.MIB


@contextmanager
def reading(path: Path, most: int = limits.DATA_FILE_BYTES) -> Iterator[None]:
    """Refuse a file that is absent or over `most` bytes, and explain a failure to read it."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        if not path.is_file():
            alike = sorted(other.name for other in path.parent.glob("*.*"))
            hint = suggest(path.name, alike) if alike else "Check the path."
            raise InputError(f"There is no file {path}. {hint}")
        if path.stat().st_size > most:
            raise InputError(
                f"{path} is over {most // limits.MIB:,} MiB, the limit for such a file. "
                "Keep only the rows and columns that the audit needs."
            )
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Is it open in another program?"
        ) from None
    except UnicodeError:
        raise wrong_encoding(path) from None


def wrong_encoding(path: Path) -> InputError:
    return InputError(
        f"{path} is not text in the expected encoding (UTF-8 unless set). Save it as UTF-8 "
        '("CSV UTF-8" in Excel), or name its encoding: encoding = "cp1252" for Western Windows, '
        '"utf-16" for Excel\'s "Unicode Text".'
    )


class Lines:
    """A file's lines, with a bound on what is read until `end_row`; a row may span lines."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._left = limits.ROW_CHARACTERS

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(self._left + 1):
            if "\0" in line[:2]:  # UTF-16 and UTF-32 can be valid UTF-8
                raise wrong_encoding(self._path)
            self._left -= len(line)
            if self._left < 0:
                raise InputError(
                    f"{self._path} has a row of over {limits.ROW_CHARACTERS:,} characters, the "
                    "limit. A table has one row a line."
                )
            yield line

    def end_row(self) -> None:
        self._left = limits.ROW_CHARACTERS


def check_expansion(path: Path, expanded: int) -> None:
    """Refuse an archive whose content comes to `expanded` bytes, if that is past the limits."""
    if expanded > _ALWAYS_EXPANDED_BYTES and expanded > min(
        limits.ARCHIVE_RATIO * path.stat().st_size, limits.ARCHIVE_EXPANDED_BYTES
    ):
        raise InputError(
            f"{path} expands past the limit of {limits.ARCHIVE_RATIO} times its size, or "
            f"{limits.ARCHIVE_EXPANDED_BYTES // limits.MIB:,} MiB. Save it as a plain CSV file."
        )


# Numbers stay as they were written, like every cell of a table.
AS_WRITTEN = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def parse_json(text: str, where: str, decoder: json.JSONDecoder = AS_WRITTEN) -> Any:
    try:
        parsed = decoder.decode(text)
    except RecursionError:
        raise too_deep(where) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{where} is not valid JSON: {error.msg} at character {error.pos + 1:,}."
        ) from None
    except ValueError:
        raise InputError(f"{where} holds a number that is too long.") from None
    check_nesting(parsed, text, where)
    return parsed


def check_nesting(parsed: object, text: str, where: str) -> None:
    if text.count("[") + text.count("{") > limits.JSON_NESTING and nests_too_deep(parsed):
        raise too_deep(where)


def too_deep(where: str) -> InputError:
    return InputError(f"{where} nests JSON more than {limits.JSON_NESTING} levels deep, the limit.")


def nests_too_deep(parsed: object) -> bool:
    level = [parsed]
    for _ in range(limits.JSON_NESTING):
        level = [
            inner
            for outer in level
            if isinstance(outer, list | dict)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
    return any(isinstance(value, list | dict) for value in level)


def check_table_size(where: object, rows: int, text_bytes: int) -> None:
    if rows > limits.TABLE_ROWS or text_bytes > limits.TABLE_TEXT_BYTES:
        raise InputError(
            f"{where} holds over {limits.TABLE_ROWS:,} rows or "
            f"{limits.TABLE_TEXT_BYTES // limits.MIB:,} MiB of text, the limit for a table. "
            "Audit a part of it."
        )


def too_wide(where: object) -> InputError:
    return InputError(
        f"{where} has over {limits.TABLE_COLUMNS:,} columns, the limit. Keep only those that the "
        "audit needs, and give each row a line of its own."
    )


def too_long(where: str) -> InputError:
    return InputError(
        f"{where}: a cell has over {limits.TEXT_CHARACTERS:,} characters, the limit for a text. "
        "Shorten it, or close the quote that was left open."
    )
