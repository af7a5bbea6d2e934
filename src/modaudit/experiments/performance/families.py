"""The slices that get figures, by kind, and what each is compared with."""

from typing import NamedTuple

import numpy as np
import polars as pl

from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import LANGUAGE, VARIATION, Slice, intersections, provided
from modaudit.stats.estimate import Flags


class Family(NamedTuple):
    """Each slice is set against the rest of the rows `among`."""

    slices: list[Slice]
    among: Flags
    against: str
    by_groups: bool = False


def families(rows: pl.DataFrame, layout: Layout, answered: Flags) -> list[Family]:
    if sum(answered[group.rows].any() for group in layout.groups) > 1:
        among, against = layout.grouped, "the other groups"
    else:
        among, against = np.ones(layout.size, dtype=bool), "texts about no group"
    found = [
        Family(slices, among, against, by_groups=True)
        for slices in (layout.groups, intersections(layout.groups))
    ]
    found.append(_apart(VARIATION.slices(rows), layout.size, "the other variations"))
    for slicing in (LANGUAGE, *provided(rows)):
        if len(slices := slicing.slices(rows)) > 1:
            found.append(_apart(slices, layout.size, f"the other {slicing.plural}"))
    return [family for family in found if family.slices]


def _apart(slices: list[Slice], size: int, against: str) -> Family:
    """Slices that share no row."""
    among = np.zeros(size, dtype=bool)
    for part in slices:
        among[part.rows] = True
    return Family(slices, among, against)
