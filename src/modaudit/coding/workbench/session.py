"""What one coder's page may know and do. Whatever must stay unseen is never sent."""

from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from modaudit.coding.cards import read_cards
from modaudit.coding.project import CodingProject, Codings
from modaudit.coding.rounds import INDEPENDENT, TOGETHER
from modaudit.coding.store import Item, Kind
from modaudit.coding.workbench.server import Json
from modaudit.errors import InputError
from modaudit.sampling.errors import ERRORS


class Change(BaseModel):
    """Without `code`, only the note changes. A null code takes the code back."""

    item: str
    kind: Kind
    code: str | None = None
    note: str


class CoderSession:
    noun = "code"
    scripts = Path(__file__).parent

    def __init__(self, project: CodingProject, coder: str) -> None:
        self.project = project
        self._cards = read_cards(project)
        with project.transaction(write=True) as codings:
            self._coder_id = codings.join(coder)
        self.join_notice = codings.join_notice

    def state(self) -> Json:
        with self.project.transaction() as codings:
            return self._state(codings)

    def item(self, key: str, is_consensus: bool) -> Json:
        kind: Kind = "consensus" if is_consensus else "code"
        with self.project.transaction() as codings:
            item = self._find(codings, key, kind)
        is_open = is_consensus or item.round == TOGETHER
        card, own = self._cards[item.id], codings.entry(item, kind, self._coder_id)
        return {
            **asdict(card),
            "raises": card.strongest(1),
            "lowers": card.strongest(-1),
            **_identify(item),
            "code": own.code,
            "note": own.note,
            "locked": kind == "code" and codings.is_locked(item),
            "moderator": item.moderator if is_open else None,
            "given": _given(codings, item) if is_open else [],
        }

    def save(self, body: bytes) -> Json:
        change = Change.model_validate_json(body)
        with self.project.transaction(write=True) as codings:
            item = self._find(codings, change.item, change.kind)
            before = codings.entry(item, change.kind, self._coder_id).code
            code = change.code if "code" in change.model_fields_set else before
            codings.record(item, change.kind, self._coder_id, code, change.note.strip())
        return {"before": before, "state": self._state(codings)}

    def reveal(self) -> Json:
        with self.project.transaction(write=True) as codings:
            codings.reveal_disagreements()
        return self._state(codings)

    def _find(self, codings: Codings, key: str, kind: Kind) -> Item:
        item = codings.store.items.get(key) if key in self._cards else None
        if item and (codings.belongs_to(item, self._coder_id) if kind == "code" else item.revealed):
            return item
        raise InputError("This item is not on your list. Reload the page.")

    def _state(self, codings: Codings) -> Json:
        names = codings.store.coders
        return {
            "coder": names[self._coder_id],
            "alone": len(codings.coder_ids) == 1,
            "codebook": {
                error: [code.model_dump() for code in codings.codebook.codes(error)]
                for error in ERRORS
            },
            "queue": [
                {
                    **_identify(item),
                    "code": codings.entry(item, "code", self._coder_id).code,
                    "done": codings.is_done(item, self._coder_id),
                }
                for item in codings.queue(self._coder_id)
            ],
            "waiting": {
                round_: [
                    names.get(coder_id, "a coder who has not started")
                    for coder_id in codings.waiting_for(round_)
                ]
                for round_ in INDEPENDENT
            },
            "disagreements": [
                {
                    **_identify(item),
                    "given": _given(codings, item),
                    "code": codings.consensus(item),
                    "done": codings.consensus(item) is not None,
                }
                for item in codings.sampled
                if item.revealed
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
