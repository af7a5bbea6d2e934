"""Small builders for the scoring tests."""

import polars as pl

import modaudit
from modaudit.moderators import registry
from modaudit.scoring import BudgetSettings, Session
from tests.standins import hashed_score


def items(texts, language="en"):
    frame = pl.DataFrame({"text": list(texts)}, schema={"text": pl.String})
    languages = pl.lit(language) if isinstance(language, str) else pl.Series(language)
    return frame.with_columns(language=languages)


def numbered(count, start=0):
    return [f"text number {number}" for number in range(start, start + count)]


def moderator(settings, name="subject"):
    return registry.build(name, registry.parse_settings(name, settings))


class Counting:
    """A `python` moderator's function that remembers what it was asked."""

    def __init__(self, score=hashed_score):
        self.score, self.asked = score, []

    def __call__(self, texts):
        self.asked += texts
        return [self.score(text) for text in texts]

    def settings(self, **more):
        return {"kind": "python", "function": self, "version": "1"} | more


def ask(store, settings, texts, *, language="en", budget=None, **options):
    """One whole run: the answers, and the scorer that gave them."""
    with Session(store, budget=BudgetSettings(**budget or {}), **options) as session:
        scorer = session.scorer(moderator(settings))
        return scorer.score(items(texts, language), "test"), scorer


def audit(settings, texts, *, store=None, offline=False, out=None, **columns):
    """The performance experiment of one moderator, "m", on these texts."""
    given = {
        "experiments": ["performance"],
        "store": store,
        "moderators": {"m": settings},
        "datasets": {"d": pl.DataFrame({"text": list(texts), **columns})},
    }
    return modaudit.run(given, yes=True, offline=offline, out=out)


def statuses(answers):
    return answers.outcomes["status"].to_list()


def scores(answers):
    return answers.categories.max_horizontal().to_list()
