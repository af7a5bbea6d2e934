"""The first step of an audit: scoring each dataset's own texts."""

import polars as pl

from modaudit.experiments.base import Experiment, Setup, Tables, Task
from modaudit.experiments.performance.asking import after_rounds, asking_order, rate_sampler, score
from modaudit.experiments.performance.rounds import RateSampler
from modaudit.experiments.planning import DryRun, Planned
from modaudit.results import category_table
from modaudit.results.tables import ANSWERS, CATEGORY_SCORES, SCORES
from modaudit.sampling.rounds.cells import RowSample
from modaudit.status import Status


class OwnTexts(Experiment):
    """Gives each task its `scored`. The tables hold its answers, so no log does."""

    name = "performance"  # in plans and stored logs
    tables = (SCORES, CATEGORY_SCORES, ANSWERS)
    by_item = asks_in_rounds = True
    needs_texts = False

    def __init__(self, setup: Setup, *, needed: bool) -> None:
        super().__init__(setup)
        self._needed = needed

    def applies_to(self, task: Task) -> bool:
        return self._needed or task.scorer.settings.categories == "best"

    def sampler(self, task: Task, sample: RowSample) -> RateSampler:
        settings, seed = self.setup.settings, self.setup.seed
        gap = settings["findings"].min_gap if self.name in settings["experiments"] else None
        most = task.allowance or 0
        sampler = rate_sampler(task.scorer, task.corpus, sample, seed=seed, most=most, gap=gap)
        if task.scorer.settings.categories == "best":
            task.rule = sampler.collected.rule(sampler.collected.answers())
        return sampler

    def run(self, task: Task) -> Tables:
        seed, precision = self.setup.seed, self.setup.precision
        if isinstance(sampler := task.samplers.get(self.name), RateSampler):
            scored = after_rounds(sampler, task.corpus)
        else:
            scored = score(
                task.scorer, task.corpus, seed=seed, precision=precision, free_scores=task.hints
            )
        task.scored, task.rule = scored, scored.rule
        counts = {status.value: pl.col("status") == status for status in Status}
        counts |= {"split": pl.col("pieces") > 1, "truncated": pl.col("truncated")}
        counted = scored.rows.select(**{name: rows.sum() for name, rows in counts.items()})
        ids = scored.rows.select(pl.lit(task.corpus.name).alias("dataset"), "item_id")
        return {
            "scores": SCORES.checked(scored.rows[SCORES.schema.names()[2:]], **task.names),
            category_table(scored.moderator): ids.hstack(scored.answers.categories.get_columns()),
            "answers": ANSWERS.frame(counted.to_dicts(), **task.names),
        }

    def plan(self, task: Task, dry_run: DryRun) -> Planned:
        planned = super().plan(task, dry_run)
        task.scores_complete = dry_run.complete
        return planned

    def all_items(self, task: Task) -> pl.DataFrame | None:
        return asking_order(task.corpus, seed=self.setup.seed) if self.setup.precision else None
