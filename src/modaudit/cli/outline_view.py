"""An outline on the terminal."""

from collections.abc import Iterable

from modaudit.cli.terminal import say, show_table
from modaudit.report.outline import Block, Grid, Line, Points

_MOST_SENTENCES = 8
_STYLES = {"plain": "", "heading": "bold", "warning": "yellow", "code": "cyan"}


def show_outline(blocks: Iterable[Block]) -> None:
    for at, block in enumerate(blocks):
        match block:
            case Line(text, style):
                say("\n" * (at > 0 and style in ("heading", "code")) + text, _STYLES[style])
            case Points(sentences, style):
                for sentence in sentences[:_MOST_SENTENCES]:
                    say(f"  {sentence}", _STYLES[style])
                if rest := sentences[_MOST_SENTENCES:]:
                    say(f"  The report has {len(rest):,} more.")
            case Grid(headings, rows, numbers_from):
                show_table(headings, rows, numbers_from=numbers_from)
