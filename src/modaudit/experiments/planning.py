"""Finding what an experiment would ask, by running it against the store."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from modaudit.scoring import Quote, Quoter
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.view import ScorerView
from modaudit.status import Status


class Planned(NamedTuple):
    calls: Sequence[pl.DataFrame]  # the items of each
    unseen: pl.DataFrame | None = None  # for `Quoter.add_unseen`: texts that depend on answers
    ceiling: bool = False  # it may stop short of its calls

    def quote(self, quoter: Quoter) -> tuple[Quote, bool]:
        """Also whether the true count depends on answers still to come."""
        quote = sum(map(quoter.add, self.calls), Quote())
        if self.unseen is None:
            return quote, self.ceiling and quote.texts > 0
        return quote + quoter.add_unseen(self.unseen), self.unseen.height > 0


class DryRun(ScorerView):
    """Answers from the store, and notes what it was asked."""

    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner)
        self.calls: list[pl.DataFrame] = []
        self.complete = True

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        self.calls.append(items)
        answers = self.stored(items)
        self.complete &= not (answers.outcomes["status"] == Status.NOT_ASKED).any()
        return answers
