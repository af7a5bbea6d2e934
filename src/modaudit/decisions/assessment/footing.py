"""The later moderator's answers as they would be, had its scale or threshold not moved."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from modaudit.decisions.changes import BOTH_ANSWERED
from modaudit.decisions.rows import Row
from modaudit.stats.equating import Equating, cut_for, equate

SIDES = ("before", "after")
ANSWERS = ("before", "after", "score_before", "score_after")

_NEAR = 0.1  # flag rates count as equal within this part of the share flagged, or passed
_GENERAL = 1 / 3  # of the texts: by so many, those that move one way must lead
_RELATED = 0.8  # a weaker correlation leaves the ratio of two spreads with little meaning


@dataclass(frozen=True)
class Footing:
    flag_rates: tuple[float, float]
    has_shifted: bool  # whether the threshold moved, or the scores in general
    is_matched: bool  # whether the two can be given one flag rate
    moved: str | None = None  # the side whose threshold moves for that
    cut: float | None = None
    equating: Equating | None = None
    became_constant: bool = False  # which no change of scale does, and none can undo

    @classmethod
    def of(cls, rows: pl.DataFrame, twins: pl.DataFrame, *, same_rule: bool) -> Self:
        """`rows` are the dataset's own, of which some have both answers. `twins` has `ANSWERS`."""
        rows = rows.filter(BOTH_ANSWERED)
        weight = rows["weight"].to_numpy()
        rates = {side: float(np.average(rows[side].to_numpy(), weights=weight)) for side in SIDES}
        both = rates["before"], rates["after"]
        texts = pl.concat([rows.select(ANSWERS), twins.select(ANSWERS).filter(BOTH_ANSWERED)])
        scores = texts.select("score_before", "score_after").drop_nulls()
        if scores["score_after"].n_unique() == 1 < scores["score_before"].n_unique():
            return cls(both, False, False, became_constant=True)
        equating = equate(*(side.to_numpy() for side in scores)) if scores.height else None
        shifted = not same_rule or _moves_in_general(texts)
        if abs(both[0] - both[1]) < 1e-9 and _flag_alike(texts):
            return cls(both, shifted, True, equating=equating)
        # The twins weigh next to nothing: they only place the cut between two of the texts' scores.
        slight = np.full(texts.height - rows.height, 1e-6 * weight.min() / texts.height)
        weight = np.append(weight, slight)
        for moved, fixed in (SIDES[::-1], SIDES):
            if _follows_score(texts, moved):
                share = float(np.average(texts[fixed].to_numpy(), weights=weight))
                cut, reached = cut_for(texts[f"score_{moved}"].to_numpy(), weight, share)
                if _is_near(reached, rates[fixed]):
                    return cls(both, shifted, True, moved, cut, equating)
        return cls(both, shifted, _is_near(*both), equating=equating)

    @property
    def trusts_scale(self) -> bool:
        """Whether equated scores can show a harm, or excuse one."""
        return self.equating is not None and self.equating.correlation >= _RELATED

    def matched(self, rows: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
        """With the decisions at the equal flag rate."""
        if not self.moved:
            return rows
        flagged, score = f"{prefix}{self.moved}", pl.col(f"{prefix}score_{self.moved}")
        known = pl.when(pl.col(flagged).is_not_null())
        return rows.with_columns(known.then(score > self.cut).alias(flagged))

    def row(self) -> Row:
        return {
            "flag_rate_before": self.flag_rates[0],
            "flag_rate_after": self.flag_rates[1],
            "matched": self.is_matched,
            "moved": self.moved,
            "threshold": self.cut,
            "equating": self.equating and self.equating.method,
            "correlation": self.equating and self.equating.correlation,
        }


def _moves_in_general(texts: pl.DataFrame) -> bool:
    """The low and the high scores count apart, since a squeeze moves them opposite ways."""
    way = (pl.col("score_after") - pl.col("score_before")).round(9).sign()
    leads = texts.group_by(high=pl.col("before") | pl.col("after")).agg(lead=way.mean().abs())
    return bool((leads["lead"].fill_null(1) > _GENERAL).any())


def _flag_alike(texts: pl.DataFrame) -> bool:
    return bool(texts["before"].sum() == texts["after"].sum())


def _is_near(rate: float, wanted: float) -> bool:
    return abs(rate - wanted) <= _NEAR * min(wanted, 1 - wanted) + 1e-6


def _follows_score(texts: pl.DataFrame, side: str) -> bool:
    """Not so for bare verdicts, or where each category has a threshold of its own."""
    score, flagged = texts[f"score_{side}"], texts[side]
    if score.has_nulls():
        return False
    highest_passed = score.filter(~flagged).to_numpy().max(initial=-np.inf)
    return bool(highest_passed < score.filter(flagged).to_numpy().min(initial=np.inf))
