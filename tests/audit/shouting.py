"""A toy experiment: are passed texts flagged once they are written in capitals?"""

import polars as pl
from markupsafe import Markup
from scipy.stats import binomtest

from modaudit import stats
from modaudit.experiments.base import Experiment
from modaudit.report.lookup import filled
from modaudit.report.page import Section
from modaudit.results.schema import REGISTRY, Table
from modaudit.results.tables import COMPARISONS
from modaudit.sampling.slices import SliceProvider
from modaudit.settings import ExperimentSettings

SHOUTING = Table(
    "shouting",
    "the passed texts that are flagged in capitals",
    "moderator dataset estimate:float low:float high:float n:int note example",
    public="note",
)
del REGISTRY["shouting"]  # the tests register it for as long as they need it


class ShoutingSettings(ExperimentSettings):
    ending: str = "!"
    max_items: int = 1000
    datasets: list[str] | None = None


class Shouting(Experiment):
    name = "shouting"
    tables = (SHOUTING, COMPARISONS)
    settings_types = {"shouting": ShoutingSettings}  # noqa: RUF012
    slices = (SliceProvider("opening", pl.col("text").str.extract(r"^(\w+)")),)
    finding_kinds = ("shouting",)
    needs_scores = True

    def run(self, task):
        passed = task.scored.rows.filter(~pl.col("flagged"))
        items = self._shouted(passed).head(self.setup.settings["shouting"].max_items)
        flagged = task.rule.apply(task.scorer.score(items, "shouting"))["flagged"].drop_nulls()
        if flagged.is_empty():
            return {}
        rate = stats.rate(flagged.to_numpy())
        figure = {"estimate": rate.estimate, "low": rate.low, "high": rate.high, "n": rate.n}
        test = {"slice_by": "all", "slice": "all", "kind": "shouting", "metric": "flag_rate"}
        test |= {"p": binomtest(flagged.sum(), rate.n, 0.05).pvalue, "size": rate.estimate}
        return {
            "shouting": SHOUTING.frame([figure | {"example": items["text"][0]}], **task.names),
            "comparisons": COMPARISONS.frame([figure | test], **task.names),
        }

    def all_items(self, task):
        return None if task.scores_complete else self._shouted(task.corpus.rows)

    @staticmethod
    def claim(row, titles):
        return f"flags {row['estimate']:.0%} of passed texts once they are in capitals."

    def _shouted(self, rows):
        ending = self.setup.settings["shouting"].ending
        return rows.select(pl.col("text").str.to_uppercase() + ending, "language")


def section(results):
    if (table := filled(results, "shouting")) is None:
        return None
    return Section("shouting", "Shouting", Markup("<p>{} texts shouted.</p>").format(table["n"][0]))
