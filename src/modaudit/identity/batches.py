"""Splitting work by the memory that it takes, since one text can outweigh a thousand others."""

from collections.abc import Iterator

import numpy as np
import polars as pl

_BYTES_AT_ONCE = 64 * 1024**2
_COPIES = 4  # of a text, while it is worked on
_CUT_BYTES = 500  # the context of a term or an address, and the tests of it


def batches(text_bytes: pl.Series, cuts: pl.Series | int = 0) -> Iterator[slice]:
    """Runs of texts that fit in memory together. A huge text stands alone; none give one run."""
    sizes = _COPIES * text_bytes.fill_null(0).cast(pl.Int64) + _CUT_BYTES * cuts
    totals = np.append(0, sizes.cum_sum().to_numpy())
    start = 0
    while True:
        fitting = int(np.searchsorted(totals, totals[start] + _BYTES_AT_ONCE, side="right")) - 1
        end = max(fitting, start + 1)
        yield slice(start, end)
        if end >= len(sizes):
            return
        start = end
