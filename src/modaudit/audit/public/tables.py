"""The tables that may be published: what the registry lists, and no private slice's name."""

from collections.abc import Mapping

import polars as pl

from modaudit import decisions
from modaudit.audit.tables import sentences
from modaudit.experiments import registry
from modaudit.experiments.base import Tables
from modaudit.moderators import transparency
from modaudit.results import Results, schema
from modaudit.results.tables import TRANSPARENCY
from modaudit.sampling.slices import BUILT_IN, provided


def public_tables(results: Results) -> Tables:
    manifest = results.manifest
    tables = {name: results[name] for name in results.tables if schema.is_public(name)}
    if aliases := slice_aliases(results):
        tables = {name: _with_aliases(table, aliases) for name, table in tables.items()}
        tables |= sentences(tables, manifest, decisions.picked_labels(results))
    if "transparency" in tables and manifest.settings.get("transparency"):
        kinds = {name: record.kind for name, record in manifest.moderators.items()}
        tables["transparency"] = TRANSPARENCY.frame(transparency.compare(kinds))  # built-in only
    tables = {name: schema.REGISTRY[name].published(table) for name, table in tables.items()}
    return without_private_settings(tables, with_texts=False)


def without_private_settings(tables: Tables, *, with_texts: bool) -> Tables:
    for experiment in registry.EXPERIMENTS:
        tables = tables | experiment.withhold(tables, with_texts=with_texts)
    return tables


def slice_aliases(results: Results) -> dict[str, dict[str, str]]:
    """By `slice_by`, numbers in the order of the names, unless its provider is public."""
    public = {"all", *BUILT_IN}
    public |= {each.name for kind in registry.EXPERIMENTS for each in kind.slices if each.public}
    items = results["items"]
    names = {each.name: {*items[each.column].drop_nulls().unique()} for each in provided(items)}
    for table in (results[name] for name in results.tables if schema.is_public(name)):
        if "slice" in table.columns:
            for slice_by, name in table["slice_by", "slice"].drop_nulls().unique().rows():
                names.setdefault(slice_by, set()).add(name)
    return {
        slice_by: {n: f"withheld {at:0{len(str(len(own)))}}" for at, n in enumerate(sorted(own), 1)}
        for slice_by, own in names.items()
        if slice_by not in public
    }


def _with_aliases(table: pl.DataFrame, aliases: Mapping[str, Mapping[str, str]]) -> pl.DataFrame:
    for slice_by, new in aliases.items() if "slice" in table.columns else ():
        alias = pl.when(slice_by=slice_by).then(pl.col("slice").replace(new))
        table = table.with_columns(alias.otherwise("slice"))
    return table
