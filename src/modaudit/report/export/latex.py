"""A paper's tables and methods as a LaTeX document, whose tables can be copied one by one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from unicodedata import normalize

from modaudit.escaping import printable
from modaudit.report.export.document import Cell, Paper, PaperTable, Value, plain, sentence

_PREAMBLE = r"""% Written by modaudit. To use a table in your paper, load array and booktabs there.
\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{array,booktabs,iftex}
% \showcode prints a character that the font lacks as its code, so that none is lost unseen.
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \newcommand\showcode[2]{\ifcsname u8:\detokenize{#2}\endcsname\else
    \DeclareUnicodeCharacter{#1}{[U+#1]\allowbreak}\fi}
\else
  \usepackage{fontspec}
  % For other scripts, name a font that has them: \setmainfont{DejaVu Serif}
  \newcommand\showcode[2]{\catcode"#1=\active\begingroup\lccode`\~="#1 \lowercase{\endgroup
    \protected\def~}{\iffontchar\font"#1 \char"#1 \else[U+#1]\allowbreak\fi}}
\fi
"""
_ESCAPES = {
    **{sign: "\\" + sign for sign in "{}$&#%_"},
    # After the \\ that ends a row, these would be its arguments.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
}
_BREAK = r"\allowbreak{}"
# Between two signs that would join into another one, and within a word too long for a column.
_JOINING = re.compile(r"([-,'])(?=\1)|[<>](?=[<>])|\N{EN DASH}(?=-)")
_PIECE = 6
_LAST_LATIN = 0x17F

# A page, in letters and lines of \footnotesize. A float cannot run over, so long tables are cut.
_PAGE_LETTERS, _PAGE_LINES = 112, 58
_GAP_LETTERS = 1.5
_NARROWEST_TEXT, _WIDEST_TEXT, _LONGEST_CELL = 9, 45, 300
_MOST_FLOATS = 12  # LaTeX holds only so many in waiting


def content(paper: Paper) -> bytes:
    blocks = [r"\section*{Methods}"]
    blocks += [rf"\paragraph{{{title}.}} {escaped(text)}" for title, text in paper.paragraphs]
    blocks.append(r"\clearpage")
    floats = (part for at, table in enumerate(paper.tables, 1) for part in _floats(at, table))
    for at, part in enumerate(floats, 1):
        blocks += [part, *[r"\clearpage"] * (at % _MOST_FLOATS == 0)]
    body = "\n\n".join(blocks)
    signs = sorted({sign for sign in body if not sign.isascii()})
    codes = "".join(rf"\showcode{{{ord(sign):04X}}}{{{sign}}}" + "\n" for sign in signs)
    document = f"{_PREAMBLE}{codes}\\begin{{document}}\n\\sloppy\n\n{body}\n\n\\end{{document}}\n"
    return document.encode()


def font_advice(document: bytes) -> list[str]:
    if not any(sign.isalpha() and ord(sign) > _LAST_LATIN for sign in document.decode()):
        return []
    return [
        "Some names have letters that LaTeX's own font lacks, and print as codes such as "
        "[U+0416]. To get the letters, use LuaLaTeX and name a font at the top of the file."
    ]


def escaped(text: str, width: float = _WIDEST_TEXT) -> str:
    """A word of over `width` letters may be broken."""
    text = normalize("NFC", printable(text))
    breaks = {found.end() for found in _JOINING.finditer(text)}
    for word in re.finditer(rf"\S{{{int(width)},}}", text):
        breaks.update(range(word.start() + _PIECE, word.end() - 1, _PIECE))
    return "".join(
        _BREAK * (at in breaks) + _ESCAPES.get(sign, sign) for at, sign in enumerate(text)
    )


def _floats(number: int, table: PaperTable) -> Iterator[str]:
    reasons, wanted = table.reasons(), _wanted(table, inline=True)
    inline = sum(wanted) + 2 * _GAP_LETTERS * len(wanted) <= _PAGE_LETTERS
    widths = _widths(table, wanted if inline else _wanted(table, inline=False))
    layout = "".join(
        rf">{{\{'raggedright' if table.is_text(at) else 'raggedleft'}\arraybackslash}}"
        rf"p{{{width / _PAGE_LETTERS:.3f}\linewidth}}"
        for at, width in enumerate(widths)
    )
    notes = [escaped(note) for note in table.notes]
    notes += [f"{_mark(at)}{escaped(sentence(note))}" for note, at in reasons.items()]
    words = len(table.caption) + sum(map(len, notes))
    room = max(_PAGE_LINES - ceil(words / _PAGE_LETTERS), _PAGE_LINES // 3)
    for at, rows in enumerate(_pages(table.rows, widths, room, inline)):
        caption = rf"\caption{{{escaped(table.caption)}{' (Continued.)' * bool(at)}}}"
        yield "\n".join(
            [
                r"\begin{table*}[tp]",
                r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
                rf"\addtocounter{{table}}{{-1}}{caption}"
                if at
                else rf"{caption}\label{{tab:{number}-{table.name.replace(' ', '-')}}}",
                rf"\smallskip\begin{{tabular}}{{{layout}}}",
                r"\toprule",
                _row([escaped(heading) for heading in table.headings]),
                r"\midrule",
                *(
                    _row([_cell(*each, reasons, inline) for each in zip(row, widths, strict=True)])
                    for row in rows
                ),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\par\smallskip\parbox{{\linewidth}}{{{' '.join(notes)}}}",
                r"\end{table*}",
            ]
        )


def _widths(table: PaperTable, wanted: Sequence[int]) -> list[float]:
    """In letters. Numbers get what they need, and the columns of text share the rest."""
    texts = sorted((at for at in range(len(wanted)) if table.is_text(at)), key=wanted.__getitem__)
    widths: list[float] = list(wanted)
    left = _PAGE_LETTERS - _GAP_LETTERS * len(wanted) - sum(wanted) + sum(wanted[t] for t in texts)
    for done, at in enumerate(texts):
        widths[at] = max(min(wanted[at] * 1.15, left / (len(texts) - done)), _NARROWEST_TEXT)
        left -= widths[at]
    return widths


def _wanted(table: PaperTable, *, inline: bool) -> list[int]:
    sizes = (
        [*map(len, heading.split()), *(_size(row[at], inline=inline) for row in table.rows)]
        for at, heading in enumerate(table.headings)
    )
    return [min(_WIDEST_TEXT, 1 + max(column)) for column in sizes]


def _size(cell: Cell, *, inline: bool = True) -> int:
    """`inline` puts an interval beside its estimate, and not below it."""
    if isinstance(cell, Value):
        estimate, interval = cell.texts()
        sizes = len(estimate) + 2 * bool(cell.note), ceil(0.8 * len(interval))
        return sum(sizes) if inline else max(sizes)
    # A code in place of a letter is much wider.
    return sum(1 if ord(sign) <= _LAST_LATIN else 10 for sign in _short(cell))


def _pages(
    rows: Sequence[Sequence[Cell]], widths: Sequence[float], room: int, inline: bool
) -> Iterator[Sequence[Sequence[Cell]]]:
    start = used = 0
    for at, row in enumerate(rows):
        lines = max(_lines(*each, inline) for each in zip(row, widths, strict=True))
        if used and used + lines > room:
            yield rows[start:at]
            start, used = at, 0
        used += lines
    yield rows[start:]


def _lines(cell: Cell, width: float, inline: bool) -> int:
    if isinstance(cell, Value):
        return 1 if inline or cell.low is None else 2
    return 1 if (letters := _size(cell)) <= width else ceil(1.4 * letters / width)


def _short(cell: str | int | None) -> str:
    text = plain(cell)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell, width: float, reasons: Mapping[str, int], inline: bool) -> str:
    if not isinstance(cell, Value):
        return escaped(_short(cell), width)
    estimate, interval = cell.texts()
    text = _signs(escaped(estimate)) + (_mark(reasons[cell.note]) if cell.note else "")
    space = " " if inline else r" \par"
    return text + rf"{space}\mbox{{\scriptsize {_signs(interval)}}}" * bool(interval)


def _signs(number: str) -> str:
    return number.replace("\N{MINUS SIGN}", "$-$").replace("\N{EN DASH}", "--")


def _mark(number: int) -> str:
    return rf"\textsuperscript{{({number})}}"
