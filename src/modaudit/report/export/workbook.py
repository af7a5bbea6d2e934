"""A paper's tables as an Excel workbook: a sheet each, with numbers as unrounded numbers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from io import BytesIO
from textwrap import wrap
from typing import Any

from xlsxwriter import Workbook

from modaudit.escaping import printable
from modaudit.report.export.document import Cell, Paper, PaperTable, Value, sentence
from modaudit.report.export.notes import INTERVALS
from modaudit.tabular.write import write_text

_PARAGRAPH_LETTERS = 110
_LINE_POINTS = 15
_TEXT_LETTERS, _NUMBER_LETTERS = (14, 45), 11
_LONGEST_PART = 2400  # letters in the tallest row that Excel allows

Style = Callable[..., Any]


def content(paper: Paper) -> bytes:
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:

        @cache
        def style(**properties: object) -> Any:
            return book.add_format({"valign": "top", "text_wrap": True} | properties)

        _methods(book.add_worksheet("Methods"), paper, style)
        for number, table in enumerate(paper.tables, 1):
            _table(book.add_worksheet(f"{number} {table.name}"), table, style)
    return file.getvalue()


def _methods(sheet: Any, paper: Paper, style: Style) -> None:
    sheet.set_column(0, 0, _TEXT_LETTERS[0])
    sheet.set_column(1, 1, _PARAGRAPH_LETTERS)
    sheet.fit_to_pages(1, 0)
    contents = [(f"Table {at}", table.caption) for at, table in enumerate(paper.tables, 1)]
    lines = [
        (heading * (not start), text[start : start + _LONGEST_PART])
        for heading, text in [*paper.paragraphs, *contents]
        for start in range(0, len(text), _LONGEST_PART)
    ]
    for row, (heading, text) in enumerate(lines):
        _text(sheet, row, 0, heading, style(bold=True))
        _text(sheet, row, 1, text, style())
        _fit(sheet, row, [text], [_PARAGRAPH_LETTERS])


def _table(sheet: Any, table: PaperTable, style: Style) -> None:
    columns = list(_columns(table))
    widths = [
        min(max(_TEXT_LETTERS[0], *(len(cell) + 4 for cell in texts)), _TEXT_LETTERS[1])
        if (texts := [cell for cell in cells if isinstance(cell, str)])
        else _NUMBER_LETTERS
        for _, cells in columns
    ]
    for at, ((heading, cells), width) in enumerate(zip(columns, widths, strict=True)):
        sheet.set_column(at, at, width)
        place = {"align": "left", "indent": 1} if width > _NUMBER_LETTERS else {"align": "right"}
        _text(sheet, 1, at, heading, style(bold=True, bottom=1, **place))
        for row, cell in enumerate(cells, 2):
            if isinstance(cell, str):
                _text(sheet, row, at, cell, style(**place))
            elif isinstance(cell, int):
                sheet.write_number(row, at, cell, style(num_format="#,##0"))
            elif cell is not None and cell.estimate is not None:
                form = f"0.{'0' * cell.digits}{'%' * (cell.unit == 'percent')}"
                form = f'[<0.001]"<0.001";{form}' if cell.unit == "p" else form
                sheet.write_number(row, at, cell.estimate, style(num_format=form))
    for row, line in enumerate(zip(*([name, *cells] for name, cells in columns), strict=True), 1):
        _fit(sheet, row, line, widths)
    ends = "Low and High are the ends of the 95% interval."
    notes = enumerate((note.replace(INTERVALS, ends) for note in table.notes), len(table.rows) + 3)
    for row, text in [(0, table.caption), *notes]:
        sheet.merge_range(row, 0, row, len(columns) - 1, "")
        _fit(sheet, row, [text], [sum(widths)])
        _text(sheet, row, 0, text, style(bold=not row))
    sheet.freeze_panes(2, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _columns(table: PaperTable) -> Iterator[tuple[str, list[Cell]]]:
    """An interval's ends get columns of their own, and so do the stars and reasons."""
    remarks: list[list[str]] = [[] for _ in table.rows]
    for at, given in enumerate(table.headings):
        heading, cells = given.removesuffix(" (%)"), [row[at] for row in table.rows]
        yield heading, cells
        values = [cell for cell in cells if isinstance(cell, Value)]
        if any(value.low is not None for value in values):
            yield "Low", [Value(value.low, unit=value.unit) for value in values]
            yield "High", [Value(value.high, unit=value.unit) for value in values]
        for said, value in zip(remarks, values, strict=False):
            said += [f"{heading}*"] * value.starred
            said += [f"{heading}: {sentence(value.note)}"] if value.note else []
    if any(remarks):
        yield "Note", [" ".join(said) or None for said in remarks]


def _fit(sheet: Any, row: int, cells: Sequence[Cell], widths: Sequence[int]) -> None:
    """LibreOffice does not make a row as tall as its wrapped text."""
    sizes = zip(cells, widths, strict=True)
    lines = (len(wrap(cell, width - 2)) for cell, width in sizes if isinstance(cell, str))
    sheet.set_row(row, _LINE_POINTS * max([1, *lines]))


def _text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    write_text(sheet, row, column, printable(text), style)
