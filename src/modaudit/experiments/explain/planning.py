"""The queries that explaining will take, found without sending any."""

from collections.abc import Collection

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.local import QUERY_SCHEMA, Explainer, run_queries
from modaudit.experiments.explain.selection import draw, errors_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.tokens import WORD
from modaudit.experiments.planning import Planned
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.status import Status

_UNSEEN_SCHEMA = pl.Schema({**QUERY_SCHEMA, "times": pl.Int64()})


def plan(
    scorer: Scorer,
    scored: Scored,
    settings: ExplainSettings,
    *,
    seed: int,
    required: Collection[str] = (),
) -> Planned:
    """What `run` would still ask, where the errors are known."""
    items = draw(errors_of(scored), settings.max_items, seed, required)
    return plan_texts(scorer, scored.rule, items, settings, seed)


def plan_texts(
    scorer: Scorer, rule: Rule, items: pl.DataFrame, settings: ExplainSettings, seed: int
) -> Planned:
    distinct = items.select("text", "language").unique(maintain_order=True)
    explainers = [Explainer(text, language, settings, seed) for text, language in distinct.rows()]
    known = [pl.DataFrame(schema=QUERY_SCHEMA)]

    def stored(queries: pl.DataFrame) -> Answers:
        answers = scorer.stored(queries)
        known.append(queries.filter(answers.outcomes["status"] == Status.NOT_ASKED))
        return answers

    run_queries(explainers, stored, rule)
    later = [
        (one.text.text, one.language, one.method.budget - len(one.masks) - len(one.pending))
        for one in explainers
        if one.interrupted
    ]
    return Planned([pl.concat(known)], _unseen(later))


def plan_ahead(rows: pl.DataFrame, settings: ExplainSettings, *, required: int = 0) -> Planned:
    """An upper bound where the errors are not known yet: as if the longest texts were wrong.

    `rows` are a corpus's; `required` is the most errors that must be explained.
    """
    labelled = rows.filter(pl.col("label").is_not_null())
    length = [pl.col("text").str.count_matches(WORD), pl.col("text").str.len_chars()]
    longest = labelled.top_k(max(settings.max_items, required), by=length)
    # The whole text is one of the queries, and has been paid for by then.
    counts = [
        (text, language, Explainer(text, language, settings, 0).method.budget - 1)
        for text, language in longest.select("text", "language").rows()
    ]
    return Planned([], _unseen(counts))


def _unseen(counts: list[tuple[str, str, int]]) -> pl.DataFrame:
    return pl.DataFrame(counts, _UNSEEN_SCHEMA, orient="row").filter(pl.col("times") > 0)
