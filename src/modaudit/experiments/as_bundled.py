"""In a bundle without texts, the step for an experiment that needs them."""

import polars as pl

from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.results.tables import COMPARISONS


class AsBundled(Experiment):
    """Takes the experiment's tests as given, since they count in the correction of all others."""

    name = "as bundled"
    tables = (COMPARISONS,)

    def __init__(self, setup: Setup, experiment: type[Experiment]) -> None:
        super().__init__(setup)
        self.experiment = experiment

    def run(self, task: Task) -> Tables:
        bundle, kinds = self.setup.bundle, self.experiment.finding_kinds
        if not (bundle and kinds and "comparisons" in bundle.tables):
            return {}
        tests = bundle["comparisons"].filter(pl.col("kind").is_in(kinds), **task.names)
        return {"comparisons": tests}
