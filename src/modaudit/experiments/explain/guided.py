"""The method "guided": full explanations for the texts that people read, surveys for the lists."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.levels import steps_of
from modaudit.experiments.explain.population import KEY, Population, explained_score
from modaudit.experiments.explain.selection import affordable, cost_of, draw, errors_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.survey import DRAW_SCHEMA, LEAST_QUERIES, Survey
from modaudit.experiments.explain.word_model import WordModel
from modaudit.results.contexts import with_context
from modaudit.sampling.errors import ERRORS
from modaudit.scoring.answers import Answers

SHOWN = 6  # the texts that the report highlights for a dataset
_SHOWN_SHARE = 5  # the lists come first, but these may have one part in so many of an allowance

LIST_SCHEMA = pl.Schema(
    {
        "list_errors": pl.Int64,
        "list_queries": pl.Int64,
        "list_missing": pl.Int64,
        "list_note": pl.String,
    }
)


@dataclass(frozen=True)
class WordList:
    """What stands behind the list of one error type."""

    draws: pl.DataFrame
    counts: dict[str, Any]  # LIST_SCHEMA


class Guided:
    """How one moderator's queries on one dataset are divided. `items` are explained in full."""

    def __init__(
        self,
        scored: Scored,
        settings: ExplainSettings,
        *,
        seed: int,
        required: Collection[str],
        allowance: int | None,
    ) -> None:
        self._scored, self._settings, self._seed = scored, settings, seed
        self._populations = [Population.of(scored, e, seed, settings.tokenizer) for e in ERRORS]
        self.items = draw(errors_of(scored), min(settings.max_items, SHOWN), seed, required)
        self._budget = settings.word_queries // len(ERRORS)
        if allowance is not None:
            wanted = self._budget * len(self._surveyed())
            shown = min(sum(cost_of(self.items.head(SHOWN), settings)), allowance // _SHOWN_SHARE)
            self.items = affordable(self.items, settings, max(allowance - wanted, shown))
            left = allowance - sum(cost_of(self.items, settings))
            self._budget = min(self._budget, left // max(len(self._surveyed()), 1))

    @cached_property
    def _answered(self) -> pl.DataFrame:
        """The first step's answers. They stay the same in a resumed run and in a bundle."""
        rows = self._scored.rows.select("text", score=explained_score(self._scored.rule))
        return rows.drop_nulls()

    @cached_property
    def model(self) -> WordModel | None:
        return WordModel.fit(self._answered["text"].to_list(), self._answered["score"].to_numpy())

    @cached_property
    def _step(self) -> float:
        steps = steps_of(self._answered["score"].append(pl.Series([0.0, 1.0])).to_numpy())
        return 1 / steps if steps else 0.0

    def _surveyed(self) -> list[Population]:
        """Those with errors beyond the ones that are explained in full."""
        items = with_context(self.items)
        return [
            each
            for each in self._populations
            if each.errors.height
            and (
                not each.is_whole
                or each.errors.join(items, on=KEY, how="anti", nulls_equal=True).height
            )
        ]

    def survey(self, ask: Callable[[pl.DataFrame], Answers]) -> list[Survey]:
        """Each survey, as far as the answers of `ask` allow."""
        surveys = [
            Survey(each, ask, self._scored.rule, self._settings, self._budget, self._seed)
            for each in (self._surveyed() if self._budget >= LEAST_QUERIES else ())
        ]
        for each in surveys:
            each.run(self.model, self._step)
        return surveys

    def lists(self, surveys: Sequence[Survey], in_full: pl.DataFrame) -> list[WordList]:
        """One for each error type. `in_full` has the tokens of the texts explained word by word."""
        done = {each.population.error: each for each in surveys}
        surveyed = {each.error for each in self._surveyed()}
        lists = []
        for population in self._populations:
            if (error := population.error) in done:
                lists.append(_from_survey(done[error]))
            elif error in surveyed:
                lists.append(no_list("Too few queries were left for a word list."))
            else:
                lists.append(_from_explanations(population, in_full.filter(error=error)))
        return lists


def no_list(note: str | None, queries: int = 0, missing: int = 0) -> WordList:
    counts = dict(zip(LIST_SCHEMA, (0, queries, missing, note), strict=True))
    return WordList(pl.DataFrame(schema=DRAW_SCHEMA), counts)


def _from_survey(survey: Survey) -> WordList:
    spent = survey.queries, survey.missing
    if survey.stopped:
        return no_list("The run stopped before its words were measured.", *spent)
    if not survey.errors:
        return no_list("Its errors are too long to be explained word by word.")
    if survey.missing > survey.queries / 2:
        return no_list("Too many of its masked texts got no score.", *spent)
    counts = dict(zip(LIST_SCHEMA, (survey.errors, *spent, None), strict=True))
    return WordList(survey.draws(), counts)


def _from_explanations(population: Population, tokens: pl.DataFrame) -> WordList:
    tokens = with_context(tokens).unique([*KEY, "position"], keep="first", maintain_order=True)
    weights = population.errors.select(*KEY, "weight")
    tokens = tokens.join(weights, on=KEY, nulls_equal=True, maintain_order="left")
    draws = tokens.with_columns(occurrence=pl.int_range(pl.len()), step=0.0)
    counts = no_list(None).counts | {"list_errors": tokens["item_id"].n_unique()}
    return WordList(draws.select(*DRAW_SCHEMA), counts)
