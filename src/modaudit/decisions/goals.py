"""The threshold that best meets a goal on some rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from modaudit.decisions.rows import BENIGN, HATEFUL, Row, split_by
from modaudit.decisions.settings import ThresholdSettings
from modaudit.stats.cutoffs import SurvivalFunction, cutoffs
from modaudit.stats.estimate import Flags, Floats

FEWEST_ROWS = 10  # of a class, to choose a threshold on or to count as a group
MOST_CUTOFFS = 2000
_ROUNDING = 1e-12


class Choice(NamedTuple):
    goal: str
    value: float | None  # the cost ratio or the cap
    threshold: float | None
    note: str | None = None

    @property
    def is_unmet(self) -> bool:
        """The rule in use needs no threshold: it may be the moderator's own verdict."""
        return self.threshold is None and self.goal != "in_use"

    def line(self, prevalence: float) -> Row:
        """What all of its rows in `threshold_advice` have in common."""
        return {
            "goal": self.goal,
            "goal_value": self.value,
            "threshold": self.threshold,
            "prevalence": prevalence,
        }


def survival(rows: pl.DataFrame, column: str = "score") -> SurvivalFunction:
    return SurvivalFunction(rows[column].to_numpy(), rows["weight"].to_numpy())


class Chooser:
    """Holds the error rates at every threshold: overall, and in the groups that count."""

    def __init__(self, cuts: Floats, rates: Mapping[str, Sequence[Floats]]) -> None:
        """`rates` has "fpr" and "fnr". The first curve of each is the overall one."""
        self._cuts, self._fpr, self._fnr = cuts, rates["fpr"][0], rates["fnr"][0]
        self._worst = {metric: np.max(curves, axis=0) for metric, curves in rates.items()}

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """From rows that have scores and both labels."""
        cuts, rates = cutoffs(rows["score"].to_numpy(), MOST_CUTOFFS), {}
        for metric, label in (("fpr", BENIGN), ("fnr", HATEFUL)):
            own = rows.filter(label).select("score", "weight", "groups")
            groups = [
                part for part in split_by(own, "groups").values() if part.height >= FEWEST_ROWS
            ]
            flagged = [survival(part).above(cuts) for part in (own, *groups)]
            rates[metric] = [share if metric == "fpr" else 1 - share for share in flagged]
        return cls(cuts, rates)

    def choices(self, settings: ThresholdSettings, prevalence: float) -> list[Choice]:
        chosen = [Choice("balanced", None, self._cheapest(self._fpr + self._fnr))]
        if (ratio := settings.cost_ratio) is not None:
            cost = (1 - prevalence) * self._fpr + ratio * prevalence * self._fnr
            chosen.append(Choice("cost_ratio", ratio, self._cheapest(cost)))
        chosen.append(self._capped("fpr", settings.max_group_fpr))
        if settings.max_group_fnr is not None:
            chosen.append(self._capped("fnr", settings.max_group_fnr))
        return chosen

    def review_band(self, settings: ThresholdSettings) -> tuple[float | None, float]:
        """Pass up to the first, which is None if no score is safe. Remove above the second."""
        safe_to_pass = self._fnr <= settings.max_hateful_passed + _ROUNDING
        safe_to_remove = self._fpr <= settings.max_benign_removed + _ROUNDING
        if (both := safe_to_pass & safe_to_remove).any():
            single = self._cheapest(self._fpr + self._fnr, both)
            return single, single
        pass_up_to = float(self._cuts[safe_to_pass][-1]) if safe_to_pass.any() else None
        return pass_up_to, float(self._cuts[safe_to_remove][0])

    def _capped(self, metric: str, cap: float) -> Choice:
        """The fewest errors of the other kind that keep this one within the cap in every group."""
        worst, other = self._worst[metric], self._fnr if metric == "fpr" else self._fpr
        goal = f"max_group_{metric}"
        if not (allowed := worst <= cap + _ROUNDING).any():
            return Choice(goal, cap, None, "No threshold meets the cap: too many texts score 0.")
        allowed &= other <= other[allowed].min() + _ROUNDING
        return Choice(goal, cap, self._cheapest(worst, allowed))

    def _cheapest(self, cost: Floats, allowed: Flags | None = None) -> float:
        cost = cost if allowed is None else np.where(allowed, cost, np.inf)
        ties = self._cuts[cost <= cost.min() + _ROUNDING]
        return float(ties[len(ties) // 2])
