"""Asking a sample of a dataset's texts again, without their context."""

from typing import Annotated, ClassVar

import polars as pl
from pydantic import Field

from modaudit.experiments.base import Experiment, Tables, Task
from modaudit.experiments.context import sample
from modaudit.experiments.context.effects import effects
from modaudit.results import Results
from modaudit.results.contexts import CONTEXT
from modaudit.results.tables import CONTEXT_EFFECTS, CONTEXT_PAIRS
from modaudit.sampling.labels.design import LabelDesign
from modaudit.scoring.rule import Rule
from modaudit.settings import ExperimentSettings
from modaudit.stats.survey.sample import LabelSample
from modaudit.status import DECLINED, Status

_DECIDED = ("score", "flagged", "status")
_NOT_ASKED = Status.NOT_ASKED.value


class ContextSettings(ExperimentSettings):
    """`[context]` in the audit file."""

    public_keys = ("datasets",)

    max_items: Annotated[int, Field(ge=0, strict=True)] = 1000
    datasets: list[str] | None = None


class Context(Experiment):
    """A step of every audit, whatever `experiments` lists."""

    name = "context"
    tables = (CONTEXT_EFFECTS, CONTEXT_PAIRS)
    settings_types: ClassVar = {"context": ContextSettings}
    budget_share = 0.1
    by_item = True
    needs_texts = False

    def applies_to(self, task: Task) -> bool:
        is_given = task.scorer.traits.takes_context and task.corpus.contexts > 0
        return (
            is_given and self.setup.settings[self.name].max_items > 0 and super().applies_to(task)
        )

    def run(self, task: Task) -> Tables:
        rows, rule = self._in_context(task)
        if rows.is_empty():
            return {}
        # A text that got no reply in its context makes no pair, and is not paid for again. One
        # that was declined is asked, since the context may be the cause.
        wanted = rows.filter(_declined("status").is_not_null() | (pl.col("status") == _NOT_ASKED))
        alone = rule.apply(task.scorer.score(_alone(wanted), "without context")).select(_DECIDED)
        rows = rows.join(
            alone.with_columns(wanted["item_id"]),
            on="item_id",
            how="left",
            suffix="_without",
            maintain_order="left",
        ).with_columns(
            score_with="score",
            flagged_with="flagged",
            declined_with=_declined("status"),
            declined_without=_declined("status_without"),
            status=pl.when(status=Status.OK.value).then("status_without").otherwise("status"),
            weight=pl.col("weight") / pl.col("chance"),
        )
        pairs = CONTEXT_PAIRS.checked(rows[CONTEXT_PAIRS.schema.names()[2:]], **task.names)
        return {"context_effects": effects(rows, None, **task.names), "context_pairs": pairs}

    def all_items(self, task: Task) -> pl.DataFrame | None:
        """Early stopping decides which texts are scored, and so which can be drawn."""
        is_open = self.setup.precision and task.rule and not task.scores_complete
        return _alone(self._drawn(task, task.corpus.rows)) if is_open else None

    @staticmethod
    def from_label_sample(
        results: Results, dataset: str, design: LabelDesign
    ) -> list[tuple[str, pl.DataFrame]]:
        if "context_pairs" not in results.tables:
            return []
        items = design.traffic.items.select("item_id", "label", "groups", "cluster")
        every = results["context_pairs"].filter(dataset=dataset)
        every = every.join(items.with_row_index("at"), on="item_id", maintain_order="left")
        found = []
        for pairs in every.partition_by("moderator", maintain_order=True):
            at = pairs["at"].to_numpy()
            labels = LabelSample(
                pairs["weight"].to_numpy(),
                design.label[at],
                design.chance[at],
                design.stratum[at],
                complete=design.traffic.complete and (pairs["chance"] == 1).all(),
            )
            names = {"moderator": pairs["moderator"][0], "dataset": dataset}
            found.append(("context_effects", effects(pairs, labels, **names)))
        return found

    def _drawn(self, task: Task, rows: pl.DataFrame) -> pl.DataFrame:
        size = self.setup.settings[self.name].max_items
        if task.allowance is not None:
            size = min(size, task.allowance // (2 if task.rule is None else 1))
        return sample.draw(rows.drop_nulls(CONTEXT), size, self.setup.seed)

    def _in_context(self, task: Task) -> tuple[pl.DataFrame, Rule]:
        """The sample with the dataset's own answers. If no experiment needs those, it is asked."""
        if task.rule is not None:
            scored = task.scored.rows
            # A stop does not change the corpus's weights, so a resumed run draws the same texts.
            asked = task.corpus.rows.filter(scored["evaluated"], scored["weight"] > 0)
            drawn = self._drawn(task, asked)
            answers = scored.select("item_id", "weight", *_DECIDED)
            return drawn.drop("weight").join(answers, "item_id", maintain_order="left"), task.rule
        scorer, drawn = task.scorer, self._drawn(task, task.corpus.rows)
        Rule.of(scorer.name, scorer.settings, scorer.traits)  # wrong settings should cost no query
        found = scorer.score(drawn.select("item_id", "text", "language", CONTEXT), "in context")
        rule = Rule.of(scorer.name, scorer.settings, scorer.traits, found.categories.columns)
        return drawn.hstack(rule.apply(found).select(_DECIDED)), rule


def _declined(status: str) -> pl.Expr:
    """Blank where no reply came."""
    replies = {Status.OK.value: False} | {each.value: True for each in DECLINED}
    return pl.col(status).replace_strict(replies, default=None, return_dtype=pl.Boolean)


def _alone(rows: pl.DataFrame) -> pl.DataFrame:
    """The ids tell these answers from those in context, in the log."""
    return rows.select("text", "language", item_id="alone\0" + pl.col("item_id"))
