"""Asking a small sample a second time, for a moderator whose answers vary by chance."""

from collections.abc import Iterator
from math import ceil, sqrt
from typing import Annotated, Any, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from modaudit import stats
from modaudit.experiments.base import Experiment, Tables, Task
from modaudit.experiments.planning import DryRun, Planned
from modaudit.results.tables import NOISE, SECOND_ANSWERS
from modaudit.sampling.layout import codes
from modaudit.scoring.circumstances import ASKED_BY
from modaudit.scoring.rule import Rule
from modaudit.seeding import seeded_uniform
from modaudit.settings import ExperimentSettings

_USUAL_ITEMS = 100
_LARGEST_SHARE = 0.1  # of a dataset's texts, unless the size is stated

_Size = Annotated[int, Field(ge=0, strict=True)]


class NoiseSettings(ExperimentSettings):
    """`[noise]` in the audit file."""

    # A number is for the kinds that vary. A table names moderators of any kind.
    max_items: _Size | dict[str, _Size] | None = None
    public_keys: ClassVar[tuple[str, ...]] = ("max_items",)

    @property
    def named(self) -> dict[str, int]:
        return self.max_items if isinstance(self.max_items, dict) else {}

    def size(self, moderator: str, texts: int, *, varies: bool) -> int:
        if moderator in self.named:
            return min(self.named[moderator], texts)
        if isinstance(self.max_items, int):
            return min(self.max_items, texts) * varies
        return min(_USUAL_ITEMS, ceil(_LARGEST_SHARE * texts)) * varies


class Noise(Experiment):
    """A step of every audit, whatever `experiments` lists."""

    name = "noise"
    tables = (NOISE, SECOND_ANSWERS)
    settings_types: ClassVar = {"noise": NoiseSettings}
    budget_share = 0.03
    by_item = True
    needs_texts = False

    def applies_to(self, task: Task) -> bool:
        return task.scorer.scores_new_texts and self._size(task, task.corpus.rows.height) > 0

    def run(self, task: Task) -> Tables:
        first, rule = self._first_answers(task)
        answered = first.filter(pl.col("flagged").is_not_null(), pl.col("weight") > 0)
        if answered.is_empty():
            return {}
        size = answered.height if task.rule is None else self._size(task, answered.height)
        drawn = _by_verdict(self._in_order(answered), size)
        again = rule.apply(task.scorer.score(_items(drawn, repeat=1), "second answers"))
        rows = drawn.with_columns(
            flagged_again=again["flagged"], score_again=again["score"], status=again["status"]
        )
        return {
            "noise": NOISE.frame(_figures(rows), **task.names),
            "second_answers": SECOND_ANSWERS.checked(
                rows[SECOND_ANSWERS.schema.names()[2:]], **task.names
            ),
        }

    def plan(self, task: Task, dry_run: DryRun) -> Planned:
        if task.rule is None:
            self._first_answers(task)
        if task.scores_complete and dry_run.complete:
            self.run(task)
            return Planned(dry_run.calls)
        return Planned(dry_run.calls, _items(self._sample(task), repeat=1).with_columns(times=1))

    def _size(self, task: Task, texts: int) -> int:
        settings: NoiseSettings = self.setup.settings["noise"]
        size = settings.size(task.scorer.name, texts, varies=task.scorer.traits.varies)
        if task.allowance is None:
            return size
        return min(size, task.allowance // (2 if task.rule is None else 1))

    def _in_order(self, rows: pl.DataFrame) -> pl.DataFrame:
        draws = seeded_uniform(rows["item_id"], self.setup.seed, self.name)
        return rows.with_columns(draw=draws)[np.argsort(draws, kind="stable")]

    def _sample(self, task: Task) -> pl.DataFrame:
        rows = task.corpus.rows
        return self._in_order(rows).head(self._size(task, rows.height))

    def _first_answers(self, task: Task) -> tuple[pl.DataFrame, Rule]:
        """The dataset's own. If no experiment needs those, a sample is asked for this alone."""
        if task.rule is not None:
            return task.scored.rows.with_columns(chance=1.0), task.rule
        scorer, rows = task.scorer, self._sample(task)
        answers = scorer.score(_items(rows, repeat=0), "first answers")
        rule = Rule.of(scorer.name, scorer.settings, scorer.traits, answers.categories.columns)
        chance = rows.height / task.corpus.rows.height
        return rows.hstack(rule.apply(answers)).with_columns(chance=chance), rule


def _items(rows: pl.DataFrame, repeat: int) -> pl.DataFrame:
    return rows.select("item_id", *(n for n in ASKED_BY if n in rows.columns), repeat=repeat)


def _by_verdict(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """Rows of each verdict, in numbers that go by the root of its share.

    As many texts flip one way as the other, so the rarer verdict flips at the higher rate, and
    this is Neyman's allocation. An even draw would hardly meet a flagged text in live traffic.
    Half of a row's importance is its weight, for `noise`, and half is even, for `flip_noise`.
    """
    rows = rows.with_columns(importance=(1 + pl.col("weight") / pl.col("weight").mean()).round(9))
    sides = rows.filter("flagged"), rows.remove("flagged")
    flagged, passed = (side.height for side in sides)
    roots = [sqrt(side["importance"].sum()) for side in sides]
    wanted = round(size * roots[0] / sum(roots))
    if size > 1:
        wanted = min(max(wanted, 1), size - 1)
    wanted = max(min(wanted, flagged), size - passed)
    drawn = pl.concat([_by_importance(sides[0], wanted), _by_importance(sides[1], size - wanted)])
    return drawn.sort("draw", maintain_order=True)


def _by_importance(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """Pareto sampling (Rosén 1997). Where all rows count alike, it takes the lowest draws."""
    if size in (0, rows.height):
        return rows.head(size)
    importance, draw = rows["importance"].to_numpy(), rows["draw"].to_numpy()
    # The largest are taken for sure, until none of the others would get a chance above 1.
    ranked = np.sort(importance)[::-1]
    scales = (size - np.arange(size)) / np.cumsum(ranked[::-1])[::-1][:size]
    chance = np.minimum(importance * scales.max(where=scales * ranked[:size] <= 1, initial=0), 1)
    odds = draw * (1 - chance) / ((1 - draw) * chance)
    rows = rows.with_columns(chance=pl.col("chance") * pl.Series(chance).round(12))
    return rows[np.argsort(odds, kind="stable")[:size]]


def _figures(rows: pl.DataFrame) -> Iterator[dict[str, Any]]:
    first = pl.col("flagged")
    for among, which in {"all": pl.lit(True), "flagged": first, "passed": ~first}.items():
        drawn = rows.filter(which)
        both = drawn.drop_nulls("flagged_again")
        changed = both["flagged"] != both["flagged_again"]
        line = {"among": among, "n": both.height, "missing": drawn.height - both.height}
        if both.is_empty():
            yield line | {"changed": 0, "note": "no such text has two verdicts"}
            continue
        # Texts without a second verdict leave their weight to those with the same first one.
        answered = pl.col("flagged_again").is_not_null()
        weights = drawn.select(
            (pl.col("weight") / pl.col("chance") / answered.mean().over(first)).filter(answered)
        ).to_series()
        rate = stats.rate(changed, weights=weights, clusters=codes(both["cluster"]))
        interval = {"estimate": rate.estimate, "low": rate.low, "high": rate.high}
        yield line | interval | {"changed": changed.sum()}
