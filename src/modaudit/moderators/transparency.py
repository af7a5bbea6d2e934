"""What the audited services' vendors make public, from a dated data file that users can extend."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import Field

from modaudit.errors import InputError, suggest
from modaudit.settings import Settings, read_toml

FORMAT_VERSION = 1
_BUILT_IN = Path(__file__).with_suffix(".toml")


class _Assessment(Settings):
    as_of: str | int | date
    source: str
    note: str | None = None
    answers: dict[str, str | bool | date]


class _File(Settings):
    format_version: int = FORMAT_VERSION
    criteria: dict[str, str] = Field(default={})
    services: dict[str, _Assessment] = Field(default={})


def compare(kinds: Mapping[str, str], extra: Path | None = None) -> list[dict[str, Any]]:
    """A row for each criterion and each assessed moderator; `kinds` gives their kinds by name.

    In `extra`, an entry under a moderator's name outranks one under its kind, and both outrank
    the built-in one, answer by answer.
    """
    built_in = _read(_BUILT_IN, {})
    own = _read(extra, built_in.criteria) if extra else _File()
    rows = []
    for name, kind in kinds.items():
        candidates = own.services.get(name), own.services.get(kind), built_in.services.get(kind)
        if not (entries := [entry for entry in candidates if entry]):
            continue
        for key, criterion in (built_in.criteria | own.criteria).items():
            row: dict[str, Any] = {"moderator": name, "kind": kind, "criterion": criterion}
            if entry := next((entry for entry in entries if key in entry.answers), None):
                row |= {"answer": _in_words(entry.answers[key]), "as_of": str(entry.as_of)}
                row |= {"source": entry.source, "note": entry.note}
            rows.append(row)
    return rows


def _in_words(answer: str | bool | date) -> str:
    return "yes" if answer is True else "not stated" if answer is False else str(answer)


def _read(path: Path, inherited: Mapping[str, str]) -> _File:
    given = read_toml(path)
    if isinstance(version := given.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer modaudit. Upgrade modaudit.")
    parsed = _File.parse(given, where=str(path))
    known = [*inherited, *parsed.criteria]
    for service, entry in parsed.services.items():
        for key in entry.answers:
            if key not in known:
                raise InputError(
                    f'{path}: services.{service} answers the unknown criterion "{key}". '
                    f"{suggest(key, known)} A new criterion goes under [criteria]."
                )
    return parsed
