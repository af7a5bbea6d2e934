"""What one coder's page may know and do. Whatever must stay unseen is never sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from modaudit.coding.cards import Card, read_cards
from modaudit.coding.changes import codebook_notices
from modaudit.coding.project import CodingProject
from modaudit.coding.protocol import Codings
from modaudit.coding.rounds import INDEPENDENT, TOGETHER
from modaudit.coding.store import Item, Kind
from modaudit.coding.versions import Write
from modaudit.coding.workbench.server import Json
from modaudit.errors import InputError
from modaudit.results import Results
from modaudit.results.layout import MANIFEST_FILE
from modaudit.sampling.errors import ERRORS


class Change(BaseModel):
    """What is left out stays as it is. A null code takes the code back."""

    item: str
    kind: Kind
    code: str | None = None
    note: str | None = None
    version: int | None = None  # the one that the page showed


class CoderSession:
    noun = "code"
    scripts = Path(__file__).parent

    def __init__(self, project: CodingProject, coder: str) -> None:
        self.project = project
        self._cards: dict[str, Card] = {}
        self._stamp: object = None  # of the manifest that the cards belong to
        self._reruns = 0  # that changed the sample
        with project.transaction(write=True) as codings:
            self._coder_id = codings.join(coder)
        self.join_notice = codings.coders.join_notice
        self.notices = codebook_notices(codings, self._coder_id)
        self._follow_rerun()

    def state(self) -> Json:
        with self._transaction() as codings:
            return self._state(codings)

    def item(self, key: str, is_consensus: bool) -> Json:
        kind: Kind = "consensus" if is_consensus else "code"
        with self._transaction() as codings:
            item = self._find(codings, key if key in self._cards else "", kind)
        is_open = is_consensus or item.round == TOGETHER
        card, history = self._cards[item.id], codings.history(item, kind, self._coder_id)
        return {
            **asdict(card),
            "raises": card.strongest(1),
            "lowers": card.strongest(-1),
            **_identify(item),
            "code": codings.answer(item, kind, self._coder_id),
            "note": history.note,
            "version": history.version,
            "locked": kind == "code" and codings.is_locked(item),
            "moderator": item.moderator if is_open else None,
            "given": _given(codings, item) if is_open else [],
        }

    def save(self, body: bytes) -> Json:
        """Also for an item that has just left the sample."""
        change, coder_id = Change.model_validate_json(body), self._coder_id
        with self._transaction(write=True) as codings:
            item = self._find(codings, change.item, change.kind)
            before = codings.answer(item, change.kind, coder_id)
            write = Write(
                author=codings.coders.name(coder_id),
                answer=(change.code or "") if "code" in change.model_fields_set else None,
                note=change.note and change.note.strip(),
                replaces=change.version,
                on_page=True,
            )
            conflict = codings.record(item, change.kind, coder_id, write)
        history = codings.history(item, change.kind, coder_id)
        return {
            "before": before,
            "answer": codings.answer(item, change.kind, coder_id),
            "note": history.note,
            "version": history.version,
            "conflict": conflict and str(conflict),
            "state": self._state(codings),
        }

    def reveal(self) -> Json:
        with self._transaction(write=True) as codings:
            codings.reveal()
        return self._state(codings)

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[Codings]:
        self._follow_rerun()
        with self.project.transaction(write=write) as codings:
            yield codings

    def _follow_rerun(self) -> None:
        folder = self.project.folder
        try:
            status = (folder / MANIFEST_FILE).stat()
        except OSError:
            return  # a run is replacing it just now
        if (stamp := (status.st_mtime_ns, status.st_ino)) == self._stamp:
            return
        project = CodingProject(folder, Results.read(folder))
        with project.transaction(write=True) as codings:
            codings.assign_items()
        self._reruns += project.sample.keys() != self.project.sample.keys()
        self.project, self._cards, self._stamp = project, read_cards(project, codings), stamp

    def _find(self, codings: Codings, key: str, kind: Kind) -> Item:
        if item := codings.store.items.get(key):
            is_own = codings.belongs_to(item, self._coder_id)
            if is_own if kind == "code" else codings.can_reconcile(item):
                return item
        raise InputError("This item is not on your list. Reload the page.")

    def _state(self, codings: Codings) -> Json:
        coders = codings.coders
        return {
            "coder": coders.name(self._coder_id),
            "alone": len(coders.ids) == 1,
            "reruns": self._reruns,
            "notices": codebook_notices(codings, self._coder_id),
            "codebook": {
                error: [code.model_dump() for code in codings.codebook.codes(error)]
                for error in ERRORS
            },
            "queue": [
                {
                    **_identify(item),
                    "code": codings.entry(item, "code", self._coder_id).code,
                    "done": codings.is_done(item, self._coder_id),
                    "locked": codings.is_locked(item),
                }
                for item in codings.queue(self._coder_id)
            ],
            "waiting": {
                round_: list(map(coders.name, codings.waiting_for(round_)))
                for round_ in INDEPENDENT
            },
            "disagreements": [
                {
                    **_identify(item),
                    "given": _given(codings, item),
                    "code": codings.consensus(item),
                    "done": codings.consensus(item) is not None,
                }
                for item in codings.disagreements()
            ],
        }


def _identify(item: Item) -> Json:
    return {"id": item.id, "round": item.round, "error": item.error}


def _given(codings: Codings, item: Item) -> list[Json]:
    names = codings.store.coders
    return [
        {"coder": names[coder_id], "code": code, "note": codings.entry(item, "code", coder_id).note}
        for coder_id, code in codings.codes(item).items()
    ]
