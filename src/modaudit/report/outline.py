"""A short account of a result, which a terminal prints and a notebook displays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from modaudit.report.figures import Drawing
from modaudit.report.page import render


@dataclass(frozen=True)
class Line:
    text: str
    style: Literal["plain", "heading", "warning", "code"] = "plain"


@dataclass(frozen=True)
class Points:
    """The most important first: a terminal cuts a long list short."""

    sentences: Sequence[str]
    style: Literal["plain", "warning"] = "plain"


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers_from: int  # the first column to align right


@dataclass(frozen=True)
class Picture:
    drawing: Drawing
    description: str


Block = Line | Points | Grid | Picture


def as_html(blocks: Iterable[Block]) -> str:
    """With no script, and no style that could reach the rest of a notebook."""
    return str(render("outline.html", blocks=[(type(block).__name__, block) for block in blocks]))
