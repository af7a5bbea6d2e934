"""The queries that explaining will take, found without sending any."""

import heapq
from collections.abc import Collection

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain.guided import SHOWN, Guided
from modaudit.experiments.explain.local import QUERY_SCHEMA, Explainer, explainers_of, run_queries
from modaudit.experiments.explain.selection import affordable, draw, errors_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.explain.tokens import BUILT_IN, MAX_TOKENS, MOST_WORDS
from modaudit.experiments.explain.word_model import WordModel
from modaudit.experiments.planning import Planned
from modaudit.results.contexts import ANY_CONTEXT, CONTEXT, has_context, with_context
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.rule import Rule
from modaudit.scoring.store.cache import Cache
from modaudit.status import Status

_UNSEEN_SCHEMA = pl.Schema({**QUERY_SCHEMA, "times": pl.Int64()})
_SURVEYED_TEXTS = 50  # a survey's queries fall on at least about so many


class _Store:
    """Answers from the store, and notes the queries that it lacks."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.lacking = [pl.DataFrame(schema=QUERY_SCHEMA)]

    def answers(self, queries: pl.DataFrame) -> Answers:
        answers = self._scorer.stored(queries)
        self.lacking.append(queries.filter(answers.outcomes["status"] == Status.NOT_ASKED))
        return answers


def plan(
    scorer: Scorer,
    scored: Scored,
    settings: ExplainSettings,
    *,
    seed: int,
    required: Collection[str] = (),
    kept: Cache | None = None,
    allowance: int | None = None,
) -> Planned:
    """What `run` would still ask, where the errors are known."""
    if settings.method != "guided":
        items = draw(errors_of(scored), settings.max_items, seed, required)
        items = affordable(items, settings, allowance)
        return plan_texts(scorer, scored.rule, items, settings, seed, kept)
    guided = Guided(scored, settings, seed=seed, required=required, allowance=allowance)
    store = _Store(scorer)
    later = [
        _on_longest(each.population.errors, each.budget - each.queries - each.pending)
        for each in guided.survey(store.answers)
        if each.stopped
    ]
    in_full = plan_texts(scorer, scored.rule, guided.items, settings, seed, kept, guided.model)
    unseen = pl.concat(each for each in (*later, in_full.unseen) if each is not None)
    return Planned([pl.concat([*store.lacking, *in_full.calls])], unseen)


def plan_texts(
    scorer: Scorer,
    rule: Rule,
    items: pl.DataFrame,
    settings: ExplainSettings,
    seed: int,
    kept: Cache | None = None,
    model: WordModel | None = None,
) -> Planned:
    distinct = items.select("text", "language", ANY_CONTEXT).unique(maintain_order=True)
    explainers = explainers_of(distinct, settings, seed, model)
    store = _Store(scorer)
    run_queries(explainers, store.answers, rule, kept)
    later = [
        (one, one.method.budget - len(one.masks) - len(one.pending))
        for one in explainers
        if one.interrupted
    ]
    return Planned([pl.concat(store.lacking)], _unseen(later))


def plan_ahead(
    rows: pl.DataFrame,
    settings: ExplainSettings,
    *,
    required: int = 0,
    allowance: int | None = None,
) -> Planned:
    """An upper bound where the errors are not known yet: as if the longest texts were wrong.

    `rows` are a corpus's; `required` is the most errors that must be explained.
    """
    labelled = rows.filter(pl.col("label").is_not_null())
    is_guided = settings.method == "guided"
    in_full = min(settings.max_items, SHOWN) if is_guided else settings.max_items
    longest = _longest(labelled, max(in_full, required), settings.tokenizer)
    if has_context(labelled):  # and had the longest contexts, which every query repeats
        contexts = labelled.top_k(longest.height, by=ANY_CONTEXT.str.len_chars())
        contexts = contexts.select(ANY_CONTEXT.sort_by(ANY_CONTEXT.str.len_chars()))
        longest = longest.reverse().with_columns(contexts)
    # The whole text is one of the queries, and has been paid for by then.
    counts = [(one, one.method.budget - 1) for one in explainers_of(longest, settings, 0)]
    unseen = _unseen(counts[::-1] if has_context(labelled) else counts)
    if is_guided:
        unseen = pl.concat([unseen, _on_longest(labelled, settings.word_queries)])
    if allowance is not None:
        before = pl.col("times").cum_sum() - pl.col("times")
        unseen = unseen.with_columns(pl.col("times").clip(upper_bound=allowance - before))
    return Planned([], unseen.filter(pl.col("times") > 0))


def _on_longest(rows: pl.DataFrame, queries: int) -> pl.DataFrame:
    """A survey's queries, as if its words were all in the longest texts."""
    length = pl.concat_str("text", CONTEXT, ignore_nulls=True).str.len_chars()
    by_words = with_context(rows).filter(pl.col("text").str.count_matches(r"\S+") <= MAX_TOKENS)
    texts = by_words.select(*QUERY_SCHEMA).top_k(_SURVEYED_TEXTS, by=[length, "text"])
    turn = pl.int_range(pl.len(), dtype=pl.Int64)
    shares = texts.with_columns(times=(queries + turn) // pl.len().cast(pl.Int64))
    return shares.filter(pl.col("times") > 0)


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
