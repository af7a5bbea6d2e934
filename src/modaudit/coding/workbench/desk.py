"""What one coder's page may know and do. Whatever must stay unseen is never sent."""

from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from modaudit.coding.cards import read_cards
from modaudit.coding.ledger import Item, Kind
from modaudit.coding.rounds import INDEPENDENT, TOGETHER
from modaudit.coding.study import Sitting, Study
from modaudit.errors import InputError
from modaudit.sampling.errors import ERRORS

Json = dict[str, Any]


class Change(BaseModel):
    """Without `code`, only the note changes. A null code takes the code back."""

    item: str
    kind: Kind
    code: str | None = None
    note: str


class Desk:
    def __init__(self, study: Study, coder: str) -> None:
        self.study = study
        self._cards = read_cards(study)
        with study.sitting(write=True) as sitting:
            self._seat = sitting.join(coder)
        self.newcomer = sitting.newcomer

    def state(self) -> Json:
        with self.study.sitting() as sitting:
            return self._state(sitting)

    def item(self, key: str, kind: Kind) -> Json:
        with self.study.sitting() as sitting:
            item = self._find(sitting, key, kind)
        is_open = kind == "consensus" or item.round == TOGETHER
        card, own = self._cards[item.id], sitting.entry(item, kind, self._seat)
        return {
            **asdict(card),
            "raises": card.strongest(1),
            "lowers": card.strongest(-1),
            "id": item.id,
            "error": item.error,
            "round": item.round,
            "code": own.code,
            "note": own.note,
            "locked": kind == "code" and sitting.is_locked(item),
            "moderator": item.moderator if is_open else None,
            "given": _given(sitting, item) if is_open else [],
        }

    def save(self, change: Change) -> Json:
        with self.study.sitting(write=True) as sitting:
            item = self._find(sitting, change.item, change.kind)
            before = sitting.entry(item, change.kind, self._seat).code
            code = change.code if "code" in change.model_fields_set else before
            sitting.record(item, change.kind, self._seat, code, change.note.strip())
        return {"before": before, "state": self._state(sitting)}

    def reveal(self) -> Json:
        with self.study.sitting(write=True) as sitting:
            sitting.reveal_disagreements()
        return self._state(sitting)

    def _find(self, sitting: Sitting, key: str, kind: Kind) -> Item:
        item = sitting.ledger.items.get(key) if key in self._cards else None
        if item and (sitting.belongs_to(item, self._seat) if kind == "code" else item.revealed):
            return item
        raise InputError("This item is not on your list. Reload the page.")

    def _state(self, sitting: Sitting) -> Json:
        names = sitting.ledger.coders
        return {
            "coder": names[self._seat],
            "alone": len(sitting.seats) == 1,
            "codebook": {
                error: [code.model_dump() for code in sitting.codebook.codes(error)]
                for error in ERRORS
            },
            "queue": [
                {
                    "id": item.id,
                    "round": item.round,
                    "error": item.error,
                    "code": sitting.entry(item, "code", self._seat).code,
                    "done": sitting.is_done(item, self._seat),
                }
                for item in sitting.queue(self._seat)
            ],
            "waiting": {
                round_: [
                    names.get(seat, "a coder who has not started")
                    for seat in sitting.waiting_for(round_)
                ]
                for round_ in INDEPENDENT
            },
            "disagreements": [
                {
                    "id": item.id,
                    "round": item.round,
                    "error": item.error,
                    "given": _given(sitting, item),
                    "code": sitting.consensus(item),
                    "done": sitting.consensus(item) is not None,
                }
                for item in sitting.present
                if item.revealed
            ],
        }


def _given(sitting: Sitting, item: Item) -> list[Json]:
    names = sitting.ledger.coders
    return [
        {"coder": names[seat], "code": code, "note": sitting.entry(item, "code", seat).note}
        for seat, code in sitting.codes(item).items()
    ]
