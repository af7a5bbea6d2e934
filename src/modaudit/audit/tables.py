"""From each moderator's outcome to the audit's tables."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from modaudit import datasets, decisions
from modaudit.audit.label_tables import label_tables
from modaudit.audit.steps import AuditData, Outcome
from modaudit.datasets import Corpus
from modaudit.experiments import findings
from modaudit.experiments.base import Tables
from modaudit.results import Manifest, Results, schema
from modaudit.results.label_samples import sampled
from modaudit.results.tables import ITEMS, LABEL_STRATUM
from modaudit.sampling.order import DRAW


def assemble(
    data: AuditData,
    outcomes: Iterable[Outcome],
    manifest: Manifest,
    evidence: Mapping[str, pl.DataFrame],
) -> Tables:
    """`evidence` has that of any label sample."""
    parts: defaultdict[str, list[pl.DataFrame]] = defaultdict(list, items=[], descriptives=[])
    for outcome in outcomes:
        for name, own in outcome.tables.items():
            parts[name] += own
    stratified = []
    for name, corpus in data.corpora.items():
        rows = _with_decision_strata(corpus, parts.get("scores", []))
        stratified += [name] if LABEL_STRATUM in rows and rows[LABEL_STRATUM].count() else []
        parts["items"].append(ITEMS.checked(rows.drop(DRAW, strict=False), dataset=name))
        parts["descriptives"].append(datasets.describe(corpus))
    # Every part is checked, so only a moderator's categories can differ between them.
    tables = {name: pl.concat(own, how="diagonal") for name, own in parts.items()}
    for step in data.steps:
        tables |= {name: schema.checked(name, rows) for name, rows in step.finish(tables).items()}

    picked = decisions.picked_labels(Results(tables, manifest))
    uneven = [*picked, *stratified]
    tables = decisions.withhold(tables, uneven)
    tables |= decisions.advise(Results(tables, manifest), data.settings["thresholds"], uneven)
    stratified = [name for name in stratified if name not in picked]
    tables |= label_tables(Results(tables, manifest, evidence), stratified)
    drawn = sampled(Results(tables, manifest))
    picked = {name: why for name, why in picked.items() if name not in drawn}
    tables |= decisions.compare_moderators(Results(tables, manifest, evidence), picked)
    tables["any_group"] = decisions.any_group(Results(tables, manifest, evidence), picked)
    for step in data.steps:
        tables |= step.conclude(Results(tables, manifest, evidence), picked)
    return tables | sentences(tables, manifest, picked)


def _with_decision_strata(corpus: Corpus, scores: list[pl.DataFrame]) -> pl.DataFrame:
    """Texts without an answer are a third stratum."""
    for part in scores if corpus.strata_from else ():
        if (part["moderator"][0], part["dataset"][0]) == (corpus.strata_from, corpus.name):
            strata = part["flagged"].cast(pl.Int32).fill_null(2).alias(LABEL_STRATUM)
            return corpus.rows.with_columns(strata)
    return corpus.rows


def sentences(
    tables: Mapping[str, pl.DataFrame], manifest: Manifest, picked: Mapping[str, str]
) -> Tables:
    """`findings`, `caveats`, `patterns` and the summary, which put the other tables into words."""
    found: Tables = {}
    if "comparisons" in tables:
        titles = {name: record.variation_titles for name, record in manifest.datasets.items()}
        settings = findings.FindingsSettings.parse(manifest.settings["findings"], where="findings")
        found["findings"] = findings.collect(tables["comparisons"], settings, titles)
    both = ChainMap(found, tables)  # type: ignore[arg-type]
    results = Results(both, manifest)  # sees what is added to `found`
    found["caveats"] = decisions.caveats(results, picked)
    if "ranking" in tables:  # results of earlier releases have none, and get no summary
        found["patterns"] = decisions.patterns(results)
        found |= decisions.summarize(results)
    return found
