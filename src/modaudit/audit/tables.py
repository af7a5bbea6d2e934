"""From each moderator's outcome to the audit's tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from modaudit import datasets, decisions
from modaudit.audit.steps import AuditData, Outcome
from modaudit.experiments import findings
from modaudit.experiments.base import Tables
from modaudit.results import Manifest, Results, schema
from modaudit.results.tables import ITEMS
from modaudit.sampling.order import DRAW


def assemble(data: AuditData, outcomes: Iterable[Outcome], manifest: Manifest) -> Tables:
    parts = defaultdict(list)
    for name, corpus in data.corpora.items():
        parts["items"].append(ITEMS.checked(corpus.rows.drop(DRAW, strict=False), dataset=name))
        parts["descriptives"].append(datasets.describe(corpus))
    for outcome in outcomes:
        for name, own in outcome.tables.items():
            parts[name] += own
    # Every part is checked, so only a moderator's categories can differ between them.
    tables = {name: pl.concat(own, how="diagonal") for name, own in parts.items()}
    for step in data.steps:
        tables |= {name: schema.checked(name, rows) for name, rows in step.finish(tables).items()}

    picked = decisions.picked_labels(Results(tables, manifest))
    tables = decisions.withhold(tables, list(picked))
    advice = decisions.advise(Results(tables, manifest), data.settings["thresholds"], picked)
    return with_sentences(tables | advice, manifest, picked)


def with_sentences(tables: Tables, manifest: Manifest, picked: Mapping[str, str]) -> Tables:
    """With `findings` and `caveats`, which put the other tables into words."""
    if "comparisons" in tables:
        titles = {name: record.variation_titles for name, record in manifest.datasets.items()}
        settings = findings.FindingsSettings.parse(manifest.settings["findings"], where="findings")
        tables = tables | {"findings": findings.collect(tables["comparisons"], settings, titles)}
    return tables | {"caveats": decisions.caveats(Results(tables, manifest), picked)}
