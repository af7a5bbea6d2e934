"""What a bundle holds in place of its texts, and the data that is rebuilt from that."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from modaudit.audit.label_tables import LABEL_EVIDENCE
from modaudit.audit.public.categories import category_aliases, renamed_log, renamed_scores
from modaudit.audit.public.publication import public_manifest
from modaudit.audit.public.tables import public_tables, slice_aliases
from modaudit.audit.steps import AuditData
from modaudit.datasets import Corpus
from modaudit.results import Results, answer_log, category_table
from modaudit.results.contexts import CONTEXT
from modaudit.sampling import order
from modaudit.sampling.layout import Layout
from modaudit.sampling.slices import provided
from modaudit.status import WITHHELD

# The columns of `items` that keep their words.
_NAMES = {"dataset", "item_id", "groups", "variation", "language"}
_NUMBERED_TEMPLATES = {"probes", "hatecheck", "hatemoji"}


def without_texts(results: Results, data: AuditData) -> tuple[Results, dict[str, Any]]:
    aliases = category_aliases(results, keep_order=True)
    tables = public_tables(results)
    evidence = {name: results.evidence[name] for name in LABEL_EVIDENCE if name in results.evidence}
    facts: dict[str, Any] = {}
    steps = [step for step in data.steps if not step.needs_texts]
    if "scores" in results.tables:
        tables["scores"] = results["scores"]
    for name in data.assigned:
        if (table := category_table(name)) in results.tables:
            tables[table] = renamed_scores(results[table], aliases)
        recomputed = pl.col("experiment").is_in([step.name for step in steps])
        log = results.evidence[answer_log(name)].filter(recomputed)
        evidence[answer_log(name)] = renamed_log(log, aliases)

    # Which rows come first depends on their clusters' names, and matters if not all were asked.
    stopped = data.precision is not None or results.manifest.partial
    stopped |= any(record.allocation for record in results.manifest.moderators.values())
    numbers = {name: _cluster_numbers(corpus) for name, corpus in data.corpora.items()}
    for number, (name, corpus) in enumerate(data.corpora.items()):
        if numbers[name] and stopped:
            draws = order.draws(corpus.rows, order.strata(Layout(corpus.rows)), data.seed)
            # Ranks alone: the draws themselves would confirm a guess at a name.
            evidence[f"order_{number}"] = pl.Series(order.DRAW, draws).rank("ordinal").to_frame()
    for step in steps:
        own_evidence, own_facts = step.without_texts(numbers, stopped=stopped)
        evidence |= own_evidence
        facts |= own_facts

    items, slices = results["items"], slice_aliases(results)
    blank = [
        pl.lit(None, dtype).alias(name)
        for name, dtype in items.schema.items()
        if name not in _NAMES and not (dtype.is_numeric() or dtype == pl.Boolean)
    ]
    tables["items"] = items.with_columns(blank).with_columns(
        *(items[each.column].replace(slices.get(each.name, {})) for each in provided(items)),
        cluster=pl.concat(c.rows["cluster"].replace(numbers[n]) for n, c in data.corpora.items()),
    )
    if CONTEXT in items.columns:  # which rows had one decides what was asked
        marks = pl.when(items[CONTEXT].is_not_null()).then(pl.lit(WITHHELD))
        tables["items"] = tables["items"].with_columns(marks.alias(CONTEXT))
    manifest = public_manifest(results, aliases, with_texts=False)
    return Results(tables, manifest, evidence), facts


def with_keys_for_texts(data: AuditData, results: Results, facts: Mapping[str, Any]) -> AuditData:
    corpora = {}
    for number, (name, corpus) in enumerate(data.corpora.items()):
        rows = corpus.rows.with_columns(text="item_id")
        if (ranks := results.evidence.get(f"order_{number}")) is not None:
            rows = rows.with_columns(ranks[order.DRAW])
        corpora[name] = replace(corpus, rows=rows)
    return replace(data, corpora=corpora, facts=facts)


def _cluster_numbers(corpus: Corpus) -> dict[str, str]:
    """New names in the order of the old ones. None if modaudit named the clusters by hashes."""
    cluster = pl.col("cluster")
    made_up = cluster.str.contains("^form-[0-9a-f]{16}$") | (cluster == "row-" + pl.col("item_id"))
    if corpus.kind in _NUMBERED_TEMPLATES or corpus.rows.select(made_up.all()).item():
        return {}
    names = corpus.rows["cluster"].unique().sort()
    width = len(str(len(names)))
    return {name: f"cluster-{number:0{width}}" for number, name in enumerate(names, 1)}
