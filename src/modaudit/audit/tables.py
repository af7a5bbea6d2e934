"""From each moderator's outcome to the audit's tables."""

from collections.abc import Iterable

import polars as pl

from modaudit import datasets, decisions
from modaudit.audit.inputs import Study
from modaudit.audit.steps import Outcome
from modaudit.experiments import findings, performance
from modaudit.results import Manifest, Results


def assemble(
    study: Study, outcomes: Iterable[Outcome], manifest: Manifest
) -> dict[str, pl.DataFrame]:
    whole = Outcome()
    for name, corpus in study.corpora.items():
        items = corpus.rows.select(pl.lit(name).alias("dataset"), pl.all())
        whole.add({"items": items, "descriptives": datasets.describe(corpus)})
    for pairs in study.pairs.values():
        whole.add({"pair_descriptives": pairs.describe()})
    for outcome in outcomes:
        for name, parts in outcome.tables.items():
            whole.tables[name] += parts

    tables = {
        name: pl.concat(parts, how="diagonal_relaxed") for name, parts in whole.tables.items()
    }
    if "metrics" in tables:
        shared = [
            part
            for corpus in study.corpora.values()
            for part in performance.on_shared_texts(corpus, tables["scores"])
        ]
        tables |= {"shared_metrics": pl.concat(shared)} if shared else {}

    picked = decisions.picked_labels(Results(tables, manifest))
    tables = decisions.withhold(tables, list(picked))
    if "comparisons" in tables:
        titles = {name: record.variation_titles for name, record in manifest.datasets.items()}
        tables["findings"] = findings.collect(
            tables["comparisons"], study.analysis.findings, titles
        )
    results = Results(tables, manifest)
    advice = decisions.advise(results, study.analysis.thresholds, picked)
    return tables | advice | {"caveats": decisions.caveats(results, picked)}
