"""A write names the version that it replaces, so that it never undoes work its writer did not see.

An answer is a code, a label or a consensus. An empty answer or note means that there is none.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal


@dataclass(frozen=True)
class Revision:
    """A value that an answer or a note has had."""

    version: int  # the number of its entry in the store
    value: str
    author: str
    time: str
    on_page: bool  # else it came from a sheet


@dataclass(frozen=True, kw_only=True)
class Write:
    """An answer or note of None stays as it is."""

    author: str
    answer: str | None = None
    note: str | None = None
    replaces: int | None = None  # a sheet that names no version has seen none
    on_page: bool = False
    overwrite: bool = False  # the writer was told of the conflict, and insists


@dataclass(frozen=True)
class Conflict:
    field: Literal["answer", "note"]
    refused: str
    kept: Revision

    def __str__(self) -> str:
        kept = self.kept
        where = "on the page" if kept.on_page else "by sheet"
        origin = f"{kept.author}, {where}, {kept.time[:16].replace('T', ' ')} UTC"
        if self.field == "note":
            return f"Kept the newer note ({origin})."
        return f"Kept {kept.value or 'the blank'} ({origin}), not {self.refused or 'a blank'}."


@dataclass(frozen=True)
class Merged:
    answer: str
    note: str
    conflict: Conflict | None


class History:
    """What one answer and its note have been, oldest first."""

    def __init__(self, answers: Iterable[Revision], notes: Iterable[Revision]) -> None:
        self.answers, self.notes = _changes(answers), _changes(notes)
        self.answer = self.answers[-1].value if self.answers else ""
        self.note = self.notes[-1].value if self.notes else ""
        self.version = max((each.version for each in (*self.answers, *self.notes)), default=0)

    def merge(self, write: Write) -> Merged:
        """An answer that the writer has not seen stays. Two notes are both kept."""
        answer, note, conflict = self.answer, self.note, None
        if write.note is not None and write.note != note:
            if _is_outdated(self.notes, write.note, write):
                conflict = Conflict("note", write.note, self.notes[-1])
            elif _has_unseen(self.notes, write) or _is_anothers(self.notes, write):
                note = _joined(note, write.note)
            else:
                note = write.note
        if write.answer is not None and write.answer != answer:
            if _is_outdated(self.answers, write.answer, write) or _has_unseen(self.answers, write):
                conflict = Conflict("answer", write.answer, self.answers[-1])
            else:
                answer = write.answer
        return Merged(answer, note, conflict)


def _changes(revisions: Iterable[Revision]) -> list[Revision]:
    changes = [next(run) for _, run in groupby(revisions, key=lambda each: each.value)]
    return changes[1:] if changes and not changes[0].value else changes


def _since(changes: Sequence[Revision], write: Write) -> Sequence[Revision]:
    """A program that saves as the page does, but names no version, replaces the latest."""
    if write.overwrite or (write.on_page and write.replaces is None):
        return []
    return [each for each in changes if each.version > (write.replaces or 0)]


def _has_unseen(changes: Sequence[Revision], write: Write) -> bool:
    """A sheet may correct what its author's sheets have stored since it was exported."""
    return any(
        write.on_page or each.on_page or each.author != write.author
        for each in _since(changes, write)
    ) and bool(changes[-1].value)


def _is_outdated(changes: Sequence[Revision], value: str, write: Write) -> bool:
    """Whether a sheet repeats a value that has been replaced since it was exported."""
    if write.on_page or not (since := _since(changes, write)):
        return False
    exported = changes[: -len(since)][-1:]
    # Where nothing is stored now, a slip that was undone on the page stands in nobody's way.
    later = [each for each in since if changes[-1].value or not each.on_page]
    return any(each.value == value for each in (*exported, *later))


def _is_anothers(notes: Sequence[Revision], write: Write) -> bool:
    """Only a write that names its version can remove another person's words."""
    return write.replaces is None and any(each.author != write.author for each in notes)


def _joined(stored: str, new: str) -> str:
    if not new or f"\n{new}\n" in f"\n{stored}\n":
        return stored
    return new if new.startswith(stored) else f"{stored}\n{new}"
