"""Seeded choices that depend on what a row is, not on where it stands in its file.

A row keeps its draw when others are added or libraries change, so a sample stays the same
and its stored answers stay useful.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray


def seeded_uniform(keys: Iterable[str], seed: int, purpose: str) -> NDArray[np.float64]:
    """A number in [0, 1) for each key. Equal keys get equal numbers; purposes are independent."""
    prefix = f"{seed}\0{purpose}\0"
    digests = b"".join(blake2b((prefix + key).encode(), digest_size=8).digest() for key in keys)
    mantissas = np.frombuffer(digests, dtype="<u8") >> np.uint64(11)
    return np.asarray(mantissas / 2**53, np.float64)
