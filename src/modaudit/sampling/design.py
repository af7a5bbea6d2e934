"""How the rows at hand were drawn from the population that a figure describes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from modaudit.stats.estimate import Flags, Floats, Integers


@dataclass(frozen=True)
class SamplingDesign:
    """An entry a row. Class balance is no part of it: `stats` applies that to single figures."""

    user_weight: Floats  # how much the user says that a row counts, such as its views
    sampling_weight: Floats  # one over its chance of inclusion
    drawn: Flags
    # Each row's stratum and the share of it that was drawn, if intervals may gain from them.
    strata: tuple[Integers, Floats] | None = None

    @classmethod
    def census(cls, user_weight: pl.Series) -> Self:
        """Every row is in."""
        size = len(user_weight)
        return cls(user_weight.to_numpy(), np.ones(size), np.ones(size, dtype=bool))

    @property
    def inclusion(self) -> Floats:
        return 1 / self.sampling_weight

    @property
    def weight(self) -> Floats:
        """How much of the population a row stands for. Tables show this as `weight`."""
        return self.user_weight * self.sampling_weight * self.drawn

    def __getitem__(self, rows: Flags) -> "SamplingDesign":
        strata = self.strata and (self.strata[0][rows], self.strata[1][rows])
        weights = self.user_weight[rows], self.sampling_weight[rows]
        return SamplingDesign(*weights, self.drawn[rows], strata)
