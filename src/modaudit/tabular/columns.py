"""Finding the wanted columns among a table's names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from modaudit.errors import InputError, suggest
from modaudit.tabular.nested import NestedFields, cell_text, splits
from modaudit.tabular.texts import fold

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_MOST_WORDS_IN_A_NAME = 4


class Place(NamedTuple):
    name: str
    at: int  # the column
    path: str  # below it; empty for the cell itself


@dataclass(frozen=True)
class WantedColumns:
    required: Sequence[str]
    optional: Sequence[str]
    nested: NestedFields = field(default_factory=NestedFields)

    def found_in(self, header: Sequence[str]) -> int:
        known = {fold(cell[:200]) for cell in header}
        names = set(map(fold, self.required))
        return sum(any(fold(key) in known for key, _ in splits(name)) for name in names)

    def all_in(self, header: Sequence[str]) -> bool:
        return self.found_in(header) == len(set(map(fold, self.required)))

    def locate(self, header: Sequence[str], where: object) -> dict[str, Place]:
        """An exact name goes before a similar one, and both before a nested field."""
        folded = [fold(cell[:200]) for cell in header]
        places = {}
        for name in [*self.required, *self.optional]:
            for key, path in splits(name):
                same = [at for at, cell in enumerate(header) if cell == key]
                same = same or [at for at, cell in enumerate(folded) if cell == fold(key)]
                if len(same) > 1:
                    raise InputError(f'{where} has {len(same)} columns named "{key}". Rename one.')
                if same:
                    places[name] = Place(name, same[0], path)
                    break
            else:
                if name in self.required:
                    raise InputError(f'{where} has no column "{name}". {self._hint(name, header)}')
        return places

    def text(self, cells: Sequence[object], place: Place) -> str:
        name, at, path = place
        return self.nested.text(cells[at], name, path) if path else cell_text(cells[at])

    def _hint(self, name: str, header: Sequence[str]) -> str:
        offer = suggest(name, [cell.strip()[:60] for cell in header if cell.strip()])
        if self.found_in(header) or offer.endswith("?") or not looks_like_data(header):
            return offer
        return (
            "Its first row looks like data. If it has no header row, name its columns in their "
            'order, as in columns = ["text", "label"]. `modaudit init --from FILE` shows them.'
        )


def looks_like_data(row: Sequence[str]) -> bool:
    """A header seldom holds a number or a sentence."""
    return any(
        _NUMBER.fullmatch(cell.strip()) or len(cell[:200].split()) > _MOST_WORDS_IN_A_NAME
        for cell in row
    )
