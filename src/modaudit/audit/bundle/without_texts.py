"""What a bundle holds in place of its texts, and the study that is rebuilt from that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from modaudit.audit.bundle.archive import PairFacts
from modaudit.audit.evidence import keys_of
from modaudit.audit.inputs import Study
from modaudit.audit.public.categories import category_aliases, renamed_log, renamed_scores
from modaudit.audit.public.publication import public_manifest, public_tables
from modaudit.datasets import Corpus
from modaudit.experiments.counterfactual import Pairs
from modaudit.experiments.counterfactual.cells import cells_of
from modaudit.experiments.performance import sampling
from modaudit.experiments.performance.layout import Layout
from modaudit.results import Results, answer_log, category_table

# The columns of `items` that keep their words.
_NAMES = {"dataset", "item_id", "groups", "variation", "language"}
_NUMBERED_TEMPLATES = {"probes", "hatecheck"}
_DRAW = "draw"  # a column that `sampling.draws` takes in place of its own numbers


def without_texts(results: Results, study: Study) -> tuple[Results, dict[str, PairFacts]]:
    aliases = category_aliases(results, keep_order=True)
    tables, evidence, facts = public_tables(results), {}, {}
    if "scores" in results.tables:
        tables["scores"] = results["scores"]
    for name in study.assigned:
        if (table := category_table(name)) in results.tables:
            tables[table] = renamed_scores(results[table], aliases)
        log = results.evidence[answer_log(name)].filter(pl.col("experiment") != "explain")
        evidence[answer_log(name)] = renamed_log(log, aliases)

    # Which rows come first depends on their clusters' names, and matters if not all were asked.
    stopped = study.analysis.precision is not None or results.manifest.partial
    seed, clusters = study.analysis.seed, []
    for number, (name, corpus) in enumerate(study.corpora.items()):
        numbers = _cluster_numbers(corpus)
        numbered = pl.col("cluster").replace(numbers) if numbers else pl.col("cluster")
        clusters.append(corpus.rows.select(numbered).to_series())
        if numbers and stopped:
            draws = sampling.draws(corpus.rows, sampling.strata(Layout(corpus.rows)), seed)
            # Ranks alone: the draws themselves would confirm a guess at a name.
            evidence[f"order_{number}"] = pl.Series(_DRAW, draws).rank("ordinal").to_frame()
        if pairs := study.pairs.get(name):
            rows = pairs.rows.with_columns(numbered)
            if numbers and stopped:
                rows = rows.with_columns(_turns(pairs, seed))
            keys = pairs.items.with_columns(text=keys_of(pairs.items, "counterfactual"))
            evidence |= {f"pairs_{number}": rows, f"pair_texts_{number}": keys}
            facts[name] = PairFacts(groups=list(pairs.groups), notes=dict(pairs.notes))

    items = results["items"]
    blank = [
        pl.lit(None, dtype).alias(name)
        for name, dtype in items.schema.items()
        if name not in _NAMES and not (dtype.is_numeric() or dtype == pl.Boolean)
    ]
    tables["items"] = items.with_columns(blank).with_columns(cluster=pl.concat(clusters))
    manifest = public_manifest(results, aliases, with_texts=False)
    return Results(tables, manifest, evidence), facts


def with_keys_for_texts(study: Study, results: Results, facts: Mapping[str, PairFacts]) -> Study:
    corpora, pairs = {}, {}
    for number, (name, corpus) in enumerate(study.corpora.items()):
        rows = corpus.rows.with_columns(text="item_id")
        if (order := results.evidence.get(f"order_{number}")) is not None:
            rows = rows.with_columns(order[_DRAW])
        corpora[name] = replace(corpus, rows=rows)
        if "counterfactual" in study.analysis.experiments:
            stored = results.evidence[f"pairs_{number}"], results.evidence[f"pair_texts_{number}"]
            pairs[name] = Pairs(name, *stored, tuple(facts[name].groups), facts[name].notes)
    experiments = [name for name in study.analysis.experiments if name != "explain"]
    analysis = study.analysis.model_copy(update={"experiments": experiments})
    return replace(study, analysis=analysis, corpora=corpora, pairs=pairs)


def evidence_for_texts(results: Results) -> tuple[set[str], set[str]]:
    """The names of the evidence that must stand in for the texts, and of that which may."""
    numbers = range(len(results.manifest.datasets))
    paired = "counterfactual" in results.manifest.settings["experiments"]
    needed = {f"{name}_{n}" for name in ("pairs", "pair_texts") for n in numbers if paired}
    return needed, {f"order_{n}" for n in numbers}


def _cluster_numbers(corpus: Corpus) -> dict[str, str]:
    """New names in the order of the old ones. None if modaudit named the clusters by hashes."""
    cluster = pl.col("cluster")
    made_up = cluster.str.contains("^form-[0-9a-f]{16}$") | (cluster == "row-" + pl.col("item_id"))
    if corpus.kind in _NUMBERED_TEMPLATES or corpus.rows.select(made_up.all()).item():
        return {}
    names = corpus.rows["cluster"].unique().sort()
    width = len(str(len(names)))
    return {name: f"cluster-{number:0{width}}" for number, name in enumerate(names, 1)}


def _turns(pairs: Pairs, seed: int) -> pl.Series:
    turns = np.zeros(pairs.rows.height, dtype=np.int64)
    for cell in cells_of(pairs, seed):
        turns[cell.pairs] = cell.turn
    return pl.Series(_DRAW, turns)
