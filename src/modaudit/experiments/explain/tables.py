"""Experiment 3: one moderator's errors on one dataset, explained, as tables."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from modaudit.experiments.base import Scored
from modaudit.experiments.explain import clusters
from modaudit.experiments.explain.embedder import Embedder
from modaudit.experiments.explain.guided import LIST_SCHEMA, Guided, no_list
from modaudit.experiments.explain.local import Explanation, explain_texts
from modaudit.experiments.explain.selection import affordable, draw, errors_of
from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.identity import Lexicon
from modaudit.results.contexts import ANY_CONTEXT
from modaudit.results.tables import ATTRIBUTIONS, EXPLANATION_SUMMARY, EXPLANATIONS
from modaudit.sampling.errors import ERRORS
from modaudit.scoring.answers import Scorer
from modaudit.scoring.store.cache import Cache


def run(
    scorer: Scorer,
    scored: Scored,
    settings: ExplainSettings,
    *,
    seed: int,
    required: Collection[str] = (),
    lexicon: Lexicon,
    embedder: Embedder | None,
    kept: Cache | None = None,
    allowance: int | None = None,
) -> dict[str, pl.DataFrame]:
    """`required` names errors that are explained first, beyond `max_items` if need be.

    No more than `allowance` queries are sent.
    """
    errors = errors_of(scored)
    names = {"moderator": scored.moderator, "dataset": scored.corpus.name}
    guided, surveys = None, []
    if not scorer.scores_new_texts:
        items = errors.clear()
    elif settings.method == "guided":
        guided = Guided(scored, settings, seed=seed, required=required, allowance=allowance)
        items, surveys = guided.items, guided.survey(partial(scorer.score, purpose="explain words"))
    else:
        items = affordable(draw(errors, settings.max_items, seed, required), settings, allowance)
    model = guided.model if guided else None
    explained = explain_texts(scorer, scored.rule, items, settings, seed, kept, model)
    explanations, attributions = _local_tables(items, explained, names)

    by_words = explanations.filter(~pl.col("by_phrases")).select("item_id")
    texts = items.select("item_id", "text", "language", ANY_CONTEXT, "cluster")
    occurrences = attributions.join(by_words, on="item_id", how="semi", maintain_order="left").join(
        texts, on="item_id", maintain_order="left"
    )
    listed = marked = clusters.mark_words(occurrences, lexicon)
    lists = guided.lists(surveys, occurrences) if guided else [no_list(None)] * len(ERRORS)
    if guided:
        listed = clusters.mark_words(pl.concat(each.draws for each in lists), lexicon)
    grouped, grouped_by = clusters.group_words(listed, embedder, settings.similarity)
    rows = [
        {
            "error": error,
            "errors": errors.filter(error=error).height,
            **_counts(explanations.filter(error=error)),
            **clusters.identity_share(marked.filter(error=error), error),
            "grouped_by": grouped_by if listed.height else None,
        }
        for error in ERRORS
    ]
    summary = EXPLANATION_SUMMARY.frame(rows, **names)
    if settings.method == "guided":
        summary = summary.hstack(pl.DataFrame([each.counts for each in lists], LIST_SCHEMA))
        summary = summary.with_columns(pl.col("queries") + pl.col("list_queries"))
    return {
        "attributions": attributions,
        "explanations": explanations,
        "token_clusters": clusters.rank_clusters(grouped, **names),
        "explanation_summary": summary,
    }


def _local_tables(
    items: pl.DataFrame, explained: Sequence[Explanation], names: Mapping[str, str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    texts, tokens = [], []
    for item, one in zip(items["item_id", "error"].to_dicts(), explained, strict=True):
        row = {**item, "score": one.score, "baseline": one.baseline, "queries": one.queries}
        texts.append(
            {
                **row,
                "method": one.method,
                "by_phrases": one.text.by_phrases,
                "missing": one.missing,
                "fit": one.fit,
                "reliable": one.reliable,
                "note": one.note,
            }
        )
        if one.values is not None:
            parts = zip(one.text.tokens, one.text.spans, one.values.tolist(), strict=True)
            tokens += [
                {**row, "position": at, "token": token, "value": value, "start": start, "end": end}
                for at, (token, (start, end), value) in enumerate(parts)
            ]
    return EXPLANATIONS.frame(texts, **names), ATTRIBUTIONS.frame(tokens, **names)


def _counts(explanations: pl.DataFrame) -> dict[str, Any]:
    done = explanations.drop_nulls("method")
    return {
        "n": done.height,
        "missing": explanations.height - done.height,
        "unreliable": (~done["reliable"]).sum(),
        "by_phrases": done["by_phrases"].sum(),
        "queries": explanations["queries"].sum(),
    }
