"""How a moderator stands against chance, from its overall figures."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from modaudit.decisions.rows import ALL, Row
from modaudit.results import Results
from modaudit.stats import Estimate
from modaudit.stats.bounds import accuracy_at

_NEAR = 0.6  # for an AUC or a balanced accuracy, where chance is 0.5
_AT_MOST = {"auc": 0.7, "balanced_accuracy": 0.65}  # and for the upper end of its interval
_SELECTIVE = 2  # times as likely to flag hate: a cautious moderator, not a guessing one


@dataclass(frozen=True)
class Overall:
    """A moderator's overall rows of `metrics` in a dataset, by metric."""

    rows: dict[str, Row]

    @classmethod
    def of(cls, results: Results, moderator: str, dataset: str, table: str = "metrics") -> Self:
        found = results[table] if table in results.tables else pl.DataFrame()
        if found.height:
            found = found.filter(moderator=moderator, dataset=dataset, slice_by=ALL)
        return cls({row["metric"]: row for row in found.iter_rows(named=True)})

    def __getitem__(self, metric: str) -> Estimate:
        if metric == "balanced_accuracy":
            return accuracy_at(0.5, self["tpr"], self["fpr"])
        if (row := self.rows.get(metric)) is None:
            return Estimate.blank("the performance experiment did not run")
        return Estimate(row["estimate"], row["low"], row["high"], row["n"], row["note"])

    @property
    def measure(self) -> str:
        """The metric that says how well it tells hate from other texts."""
        auc, decisions = self["auc"].estimate, self["balanced_accuracy"]
        # A vendor's verdict, or a threshold for each category, can beat the highest score.
        return "balanced_accuracy" if auc is None or (decisions.low or 0) > auc else "auc"

    @property
    def near_chance(self) -> bool | None:
        """Whether no threshold would make it useful. None where the data cannot tell."""
        figure = self[self.measure]
        if figure.estimate is None or figure.low is None or figure.high is None:
            return None
        tpr, fpr = self["tpr"], self["fpr"]
        is_selective = (tpr.low or 0) > _SELECTIVE * (fpr.high or 1)
        if figure.estimate < _NEAR and figure.high < _AT_MOST[self.measure] and not is_selective:
            return True
        return False if figure.low > 0.5 or is_selective else None

    @property
    def is_unproven(self) -> bool:
        """Whether it was measured, but too roughly to tell it from chance."""
        return self.near_chance is None and self[self.measure].low is not None

    @property
    def decides_little(self) -> bool:
        """Whether its decisions hardly follow the labels, so that small gaps come for nothing."""
        accuracy = self["balanced_accuracy"].estimate
        return bool(self.near_chance) or (accuracy is not None and accuracy < _NEAR)
