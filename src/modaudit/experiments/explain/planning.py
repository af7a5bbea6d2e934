"""The queries that explaining will take, found without sending any."""

import heapq
from collections.abc import Collection

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.local import QUERY_SCHEMA, Explainer, explainers_of, run_queries
from modaudit.experiments.explain.selection import draw, errors_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.tokens import BUILT_IN, MAX_TOKENS, MOST_WORDS
from modaudit.experiments.planning import Planned
from modaudit.results.contexts import ANY_CONTEXT, has_context
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.store.cache import Cache
from modaudit.status import Status

_UNSEEN_SCHEMA = pl.Schema({**QUERY_SCHEMA, "times": pl.Int64()})


def plan(
    scorer: Scorer,
    scored: Scored,
    settings: ExplainSettings,
    *,
    seed: int,
    required: Collection[str] = (),
    kept: Cache | None = None,
) -> Planned:
    """What `run` would still ask, where the errors are known."""
    items = draw(errors_of(scored), settings.max_items, seed, required)
    return plan_texts(scorer, scored.rule, items, settings, seed, kept)


def plan_texts(
    scorer: Scorer,
    rule: Rule,
    items: pl.DataFrame,
    settings: ExplainSettings,
    seed: int,
    kept: Cache | None = None,
) -> Planned:
    distinct = items.select("text", "language", ANY_CONTEXT).unique(maintain_order=True)
    explainers = explainers_of(distinct, settings, seed)
    known = [pl.DataFrame(schema=QUERY_SCHEMA)]

    def stored(queries: pl.DataFrame) -> Answers:
        answers = scorer.stored(queries)
        known.append(queries.filter(answers.outcomes["status"] == Status.NOT_ASKED))
        return answers

    run_queries(explainers, stored, rule, kept)
    later = [
        (one, one.method.budget - len(one.masks) - len(one.pending))
        for one in explainers
        if one.interrupted
    ]
    return Planned([pl.concat(known)], _unseen(later))


def plan_ahead(rows: pl.DataFrame, settings: ExplainSettings, *, required: int = 0) -> Planned:
    """An upper bound where the errors are not known yet: as if the longest texts were wrong.

    `rows` are a corpus's; `required` is the most errors that must be explained.
    """
    labelled = rows.filter(pl.col("label").is_not_null())
    longest = _longest(labelled, max(settings.max_items, required), settings.tokenizer)
    if has_context(labelled):  # and had the longest contexts, which every query repeats
        contexts = labelled.top_k(longest.height, by=ANY_CONTEXT.str.len_chars())
        contexts = contexts.select(ANY_CONTEXT.sort_by(ANY_CONTEXT.str.len_chars()))
        longest = longest.reverse().with_columns(contexts)
    # The whole text is one of the queries, and has been paid for by then.
    counts = [(one, one.method.budget - 1) for one in explainers_of(longest, settings, 0)]
    return Planned([], _unseen(counts))


def _unseen(counts: list[tuple[Explainer, int]]) -> pl.DataFrame:
    rows = [(one.text.text, one.language, one.context, times) for one, times in counts]
    return pl.DataFrame(rows, _UNSEEN_SCHEMA, orient="row").filter(pl.col("times") > 0)


def _longest(rows: pl.DataFrame, count: int, tokenizer: str) -> pl.DataFrame:
    """The rows with the most words, the longest first."""
    text = pl.col("text")
    ranked = rows.select("text", most=text.str.count_matches(MOST_WORDS)).with_row_index("row")
    ranked = ranked.sort("most", text.str.len_chars(), descending=True, maintain_order=True)
    if tokenizer not in BUILT_IN or not count:
        return rows[ranked["row"].head(count)]
    # Without spaces, the text with the most characters need not have the most words.
    kept: list[tuple[int, int, int]] = []
    for place, (row, own, most) in enumerate(ranked.iter_rows()):
        if len(kept) == count and kept[0][0] >= min(most, MAX_TOKENS):
            break
        keep = heapq.heappush if len(kept) < count else heapq.heappushpop
        keep(kept, (len(BUILT_IN[tokenizer](own)), -place, row))
    return rows[pl.Series([row for *_, row in sorted(kept, reverse=True)], dtype=pl.Int64)]
