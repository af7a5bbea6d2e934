"""A paper's tables and methods as GitHub's Markdown, which Pandoc reads too."""

import re
from collections.abc import Iterable, Iterator

from modaudit.escaping import markdown_text
from modaudit.report.export.document import Paper, PaperTable

_INTERVAL = re.compile(r"(?<= )\\\[([\d.\N{MINUS SIGN}]+, [\d.\N{MINUS SIGN}]+)\\\](?!\()")


def content(paper: Paper) -> bytes:
    blocks = ["## Methods"]
    blocks += [f"**{heading}.** {markdown_text(text)}" for heading, text in paper.paragraphs]
    blocks.append("## Tables")
    for number, table in enumerate(paper.tables, 1):
        blocks += _table(number, table)
    return ("\n\n".join(blocks) + "\n").encode()


def _table(number: int, table: PaperTable) -> Iterator[str]:
    rows, notes = table.in_words()
    rule = "".join("|---" + ":" * (not table.is_text(at)) for at in range(len(table.headings)))
    yield f"**Table {number}.** {markdown_text(table.caption)}"
    yield "\n".join([_row(table.headings), f"{rule}|", *map(_row, rows)])
    if notes:
        yield f"*Note.* {markdown_text(notes)}"


def _row(cells: Iterable[str]) -> str:
    # An interval's brackets can make no link, and read better as they are.
    texts = (_INTERVAL.sub(r"[\1]", markdown_text(cell)) for cell in cells)
    return f"| {' | '.join(texts)} |"
