"""What a coder is shown of an error. A card never names the moderator."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from modaudit.coding.project import CodingProject

Piece = tuple[str, float | None]  # a stretch of the text, and its effect on the score if known


@dataclass(frozen=True)
class Card:
    dataset: str
    groups: list[str]
    label: str
    score: float | None
    pieces: list[Piece]
    rough: bool  # the attributions fit the moderator's scores poorly

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)

    def strongest(self, sign: int, most: int = 4) -> list[tuple[str, float]]:
        """The words that raise (1) or lower (-1) the score the most."""
        words = [(text, value) for text, value in self.pieces if value and sign * value >= 0.005]
        return sorted(words, key=lambda word: -abs(word[1]))[:most]


def read_cards(project: CodingProject) -> dict[str, Card]:
    """By item. An error that has no explanation gets its plain text."""
    scores = {row["item"]: row["score"] for row in project.rows("scores")}
    reliable = {row["item"]: row.get("reliable") for row in project.rows("explanations")}
    tokens = defaultdict(list)
    for token in project.rows("attributions"):
        tokens[token["item"]].append(token)
    return {
        row["item"]: Card(
            dataset=row["dataset"],
            groups=row["groups"] or [],
            label="hateful" if row["label"] else "benign",
            score=scores[row["item"]],
            pieces=_pieces(row["text"], tokens[row["item"]]),
            rough=reliable.get(row["item"]) is False,
        )
        for row in project.rows("items")
    }


def _pieces(text: str, tokens: list[dict[str, Any]]) -> list[Piece]:
    pieces: list[Piece] = []
    end = 0
    for token in sorted(tokens, key=lambda token: token["start"]):
        start = token["start"]
        pieces += [(text[end:start], None), (text[start : token["end"]], token["value"])]
        end = token["end"]
    return [piece for piece in [*pieces, (text[end:], None)] if piece[0]]
