"""A paper's tables and methods as GitHub's Markdown, which Pandoc reads too."""

from collections.abc import Iterable, Iterator, Mapping

from modaudit.escaping import markdown_text
from modaudit.report.export.document import Cell, Paper, PaperTable, Value, plain, sentence


def content(paper: Paper) -> bytes:
    blocks = ["## Methods"]
    blocks += [f"**{heading}.** {markdown_text(text)}" for heading, text in paper.paragraphs]
    blocks.append("## Tables")
    for number, table in enumerate(paper.tables, 1):
        blocks += _table(number, table)
    return ("\n\n".join(blocks) + "\n").encode()


def _table(number: int, table: PaperTable) -> Iterator[str]:
    reasons = table.reasons()
    yield f"**Table {number}.** {markdown_text(table.caption)}"
    rule = "".join("|---" + ":" * (not table.is_text(at)) for at in range(len(table.headings)))
    rows = (_row(_cell(cell, reasons) for cell in row) for row in table.rows)
    yield "\n".join([_row(map(markdown_text, table.headings)), f"{rule}|", *rows])
    if notes := [*table.notes, *(f"({at}) {sentence(note)}" for note, at in reasons.items())]:
        yield f"*Note.* {markdown_text(' '.join(notes))}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: Cell, reasons: Mapping[str, int]) -> str:
    if not isinstance(cell, Value):
        return markdown_text(plain(cell))
    estimate, interval = cell.texts()
    mark = f"({reasons[cell.note]})" if cell.note else ""
    return " ".join(filter(None, (markdown_text(estimate), interval, mark)))
