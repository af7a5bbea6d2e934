"""How much text a table holds, and so how many of its rows to handle at a time."""

import polars as pl

MOST_TEXTS_AT_ONCE = 65_536
_BYTES_AT_ONCE = 16 * 1024**2


def text_bytes(frame: pl.DataFrame) -> int:
    texts = frame.select(pl.selectors.string())
    return sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in texts)


def rows_at_once(frame: pl.DataFrame) -> int:
    """How many rows to copy at a time. Polars goes by rows alone, however long their texts are."""
    return max(1, _BYTES_AT_ONCE * frame.height // max(text_bytes(frame), _BYTES_AT_ONCE))


def texts_at_once(texts: pl.Series) -> int:
    """How many to turn into Python objects at a time, where even a short text takes memory."""
    return min(MOST_TEXTS_AT_ONCE, rows_at_once(texts.to_frame()))
