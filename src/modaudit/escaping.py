"""Users' text, made safe to stand in a document."""

import re

_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of spelling in some scripts


def printable(text: str) -> str:
    """On one line, without control characters."""
    return "".join(c if c.isprintable() or c in _JOINERS else " " for c in text)


def markdown_text(text: str) -> str:
    """Without markup, links or @-mentions. It must not start a line."""
    escaped = re.sub(r"[\\`*\[\]|~$&#<]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>\N{WORD JOINER}", escaped)
