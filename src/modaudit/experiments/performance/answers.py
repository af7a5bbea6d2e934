"""The answers that one moderator has given about one corpus so far."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.errors import InputError
from modaudit.results.contexts import ANY_CONTEXT
from modaudit.scoring.answers import OUTCOME_SCHEMA, Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.stats.estimate import Flags, Integers
from modaudit.status import UNASKED, Status

ITEM_COLUMNS = ("item_id", "text", "language", ANY_CONTEXT)
PURPOSE = "performance"


class CorpusAnswers:
    """Only answers asked for here count, so that what else the store holds changes no table."""

    def __init__(self, scorer: Scorer, rows: pl.DataFrame, order: Integers) -> None:
        self.scorer = scorer
        self.asked = np.zeros(rows.height, dtype=bool)
        self.chosen: tuple[str, ...] = ()  # the "best" categories
        self._items, self._order = rows.select(ITEM_COLUMNS), order
        self._batches: list[tuple[Integers, Answers]] = []
        self._told = 0

    def ask(self, wanted: Flags) -> bool:
        """Ask about the wanted rows that are new. False if the scorer stopped short of them."""
        rows = self._order[(wanted & ~self.asked)[self._order]]
        if not len(rows):
            return True
        answers = self.scorer.score(self._items[rows], PURPOSE)
        self._batches.append((rows, answers))
        self.asked[rows] = True
        return not answers.outcomes["status"].is_in(UNASKED).any()

    def keep(self, wanted: Flags) -> None:
        """Forget the answers about other rows, but not which ones a stop left unanswered."""
        for at, (rows, answers) in enumerate(self._batches):
            if not wanted[rows].any():
                lacks = (answers.outcomes["status"] == Status.NOT_ASKED).to_numpy()
                self._batches[at] = (
                    rows[lacks],
                    Answers(answers.outcomes.filter(lacks), pl.DataFrame()),
                )

    def new_batches(self) -> list[tuple[Integers, Answers]]:
        """The rows and answers that have come since the last call."""
        new, self._told = self._batches[self._told :], len(self._batches)
        return new

    def answers(self, others: Status = Status.NOT_ASKED) -> Answers:
        """For every row of the corpus. Rows that were not asked about get the status `others`."""
        size = len(self.asked)
        outcomes = _spread([(rows, answers.outcomes) for rows, answers in self._batches], size)
        blank = pl.DataFrame(schema=OUTCOME_SCHEMA).clear(size)
        return Answers(
            blank.with_columns(outcomes).with_columns(pl.col("status").fill_null(others.value)),
            pl.DataFrame(
                _spread([(rows, answers.categories) for rows, answers in self._batches], size)
            ),
        )

    def rule(self, answers: Answers) -> Rule:
        scorer, outcomes = self.scorer, answers.outcomes
        settings = scorer.settings
        answered = (outcomes["status"] == Status.OK).any()
        if settings.threshold == "vendor" and answered and not outcomes["verdict"].count():
            raise InputError(
                f'[moderators.{scorer.name}]: threshold = "vendor" needs a verdict, but this '
                "moderator gives only scores. Give a number, such as threshold = 0.5."
            )
        if settings.categories == "best":
            # Until some are chosen, or if none can be, the default ones stand.
            settings = settings.model_copy(update={"categories": None})
        rule = Rule.of(scorer.name, settings, scorer.traits, answers.categories.columns)
        return replace(rule, categories=self.chosen or rule.categories)


def _spread(batches: Sequence[tuple[Integers, pl.DataFrame]], size: int) -> list[pl.Series]:
    """The batches' columns with each value at its row's position, and null elsewhere."""
    filled = [(rows, frame) for rows, frame in batches if frame.width]
    if not filled:
        return []
    rows = np.concatenate([rows for rows, _ in filled])
    source = pl.repeat(None, size, dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
    joined = pl.concat([frame for _, frame in filled], how="diagonal")
    return [column.gather(source) for column in joined]
