"""The clean-up of texts, shared by datasets and by the recorded scores that must match them."""

import ast
import html
import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import partial

import polars as pl

_BYTES_LITERAL = r"""^b(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")$"""
# Only with its semicolon: html.unescape alone would also change a link's "&copy=1".
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"


def fold(name: str) -> str:
    """A name without the differences of case, spacing and joining that people do not mean."""
    plain = unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold()
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]+", " ", plain).strip()


def tidy(texts: pl.Series) -> pl.Series:
    """One kind of line break, no space at either end, and null for a blank."""
    if texts.str.contains("\r", literal=True).any():
        texts = texts.str.replace_all(r"\r\n?", "\n")
    if texts.str.contains(r"^\s|\s$").any():  # spares a copy of a large column
        texts = texts.str.strip_chars()
    return texts.set(texts.str.len_bytes() == 0, None)


def whole_characters(text: str) -> str:
    """JSON and Python allow half an emoji, as in a post that was cut short; UTF-8 does not."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode_bytes_literals(texts: pl.Series) -> pl.Series:
    """Texts that were saved as Python's b'...' become what they stood for."""
    with warnings.catch_warnings(action="ignore"):  # about unknown escapes, which stay as they are
        return _fix_matching(texts, _BYTES_LITERAL, _decode)


def _decode(literal: str) -> str:
    try:
        text: str = ast.literal_eval(literal).decode("utf-8", "replace")
    except (SyntaxError, ValueError):
        return literal
    return text.replace("\\n", "\n")  # some line breaks were escaped twice


def unescape_html(texts: pl.Series) -> pl.Series:
    return _fix_matching(texts, _ENTITY, partial(re.sub, _ENTITY, lambda m: html.unescape(m[0])))


def _fix_matching(texts: pl.Series, pattern: str, fix: Callable[[str], str]) -> pl.Series:
    affected = texts.filter(texts.str.contains(pattern)).unique()
    fixed = pl.Series([fix(text) for text in affected], dtype=pl.String)
    return tidy(texts.replace(affected, fixed))
