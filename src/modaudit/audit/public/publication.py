"""Results that are safe to publish: aggregates, and no text, token, id, path or endpoint.

Everything goes by lists of what may stay, so that whatever is added later is private by default.
"""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl
from pydantic import BaseModel

from modaudit.audit.public import withholding
from modaudit.audit.public.categories import (
    category_aliases,
    category_names,
    renamed,
    renamed_rule,
    with_benign_named,
)
from modaudit.audit.public.tables import public_tables
from modaudit.audit.public.withholding import Notes
from modaudit.experiments import registry
from modaudit.group_names import name_key
from modaudit.results import DatasetRecord, Manifest, ModeratorRecord, Results
from modaudit.status import WITHHELD

# Numbers and truth values may always stay. These keys may too, though they hold words.
_MANIFEST = {"created", "packages", "lexicon_hash", "tables"}
_MODERATOR = {
    *("kind", "title", "datasets", "length_limit", "rate_limit", "price"),
    *("ends", "first_answer", "last_answer", "cost_per_1000", "policy_hash", "allocation"),
}
_DATASET = {
    *("kind", "style", "credit", "variation_titles", "group_aliases", "dropped", "slices"),
    *("raters", "without_lexicon"),
}
_SETTINGS = {"experiments", "hints_from"}
_SETTING_TABLES = {
    "budget": set(),
    "findings": set(),
    "thresholds": set(),
    "check": {"max", "min", "margins", "moderators"},
}
_MODERATOR_SETTINGS = {"kind", "long_texts", "datasets"}
_DATASET_SETTINGS = {"kind"}

_OWN_GROUPS = " By the audit file, "


def for_publication(results: Results) -> Results:
    manifest = public_manifest(
        results, category_aliases(results, keep_order=False), with_texts=False
    )
    return Results(public_tables(results), manifest.model_copy(update={"public": True}))


def public_manifest(results: Results, aliases: Mapping[str, str], *, with_texts: bool) -> Manifest:
    """The manifest without paths, endpoints and whatever a service said.

    `with_texts` keeps what describes the data too, for readers who get the data.
    """
    private = results.manifest
    snapshot = private.snapshot if with_texts else withholding.snapshot_name(private.snapshot)
    moderators = {
        name: _moderator(with_benign_named(results, name, aliases), aliases, with_texts)
        for name in private.moderators
    }
    groups, languages = (_values(results["items"][name]) for name in ("groups", "language"))
    for dataset in private.datasets.values():
        groups.update(name for others in dataset.group_aliases.values() for name in others)
    names = {*private.moderators, *private.datasets, *groups, *languages, snapshot or WITHHELD}
    for name, record in moderators.items():
        names |= {*record.models, *renamed(category_names(results, name), aliases)}
    notes, given = Notes(names, aliases), private.settings
    own_file = bool(given.get("transparency")) and not with_texts
    return Manifest(
        **_only(private, _MANIFEST),
        settings=_settings(given, aliases, set(map(name_key, groups)), with_texts),
        snapshot=snapshot,
        moderators=moderators,
        datasets={
            name: _dataset(record, given["datasets"][name], notes, with_texts)
            for name, record in private.datasets.items()
        },
        notes=notes.of(private.notes)
        + ["The author's own answers on transparency are left out."] * own_file,
    )


def _moderator(
    record: ModeratorRecord, aliases: Mapping[str, str], with_texts: bool
) -> ModeratorRecord:
    models = [withholding.model_name(model, hub=with_texts) for model in record.models]
    shown: dict[str, Any] = {
        "rules": {name: renamed_rule(rule, aliases) for name, rule in record.rules.items()},
        "languages": withholding.languages(record.languages),
        "models": models,
        "stopped": record.stopped and "It stopped early.",
    }
    for key in ("categories", "default_categories", "benign_categories"):
        shown[key] = renamed(getattr(record, key), aliases)
    return ModeratorRecord(**_only(record, _MODERATOR) | shown)


def _dataset(
    record: DatasetRecord, given: Mapping[str, Any], notes: Notes, with_texts: bool
) -> DatasetRecord:
    labels, groups = record.label_rule, record.group_rule
    if not with_texts:
        if given.get("groups"):
            usual, named, _ = groups.partition(_OWN_GROUPS)
            groups = f"{usual if named else ''} The audit file renames or drops some.".strip()
        if record.kind == "table":  # the other kinds' rules are modaudit's own words
            labels = notes.whole_or(labels, "From the dataset's own labels.")
            groups = notes.whole_or(groups, "From the dataset's own group column.")
    hashes = enumerate(record.file_hashes.values(), 1)
    return DatasetRecord(
        **_only(record, _DATASET),
        label_rule=labels,
        group_rule=groups,
        file_hashes={f"file {number}": sha for number, sha in hashes},
        notes=notes.of(record.notes),
    )


def _settings(
    given: Mapping[str, Any], aliases: Mapping[str, str], group_keys: set[str], with_texts: bool
) -> dict[str, Any]:
    shown = _only(given, _SETTINGS)
    shown |= {name: _only(given[name], keys) for name, keys in _SETTING_TABLES.items()}
    shown["check"]["exempt"] = [n for n in given["check"]["exempt"] if name_key(n) in group_keys]
    for key, kind in registry.settings_types().items():
        known = {
            name: value for name, value in given.get(key, {}).items() if name in kind.model_fields
        }
        shown[key] = kind.parse(known, where="manifest.json").shown(with_texts=with_texts)
    shown["moderators"] = {
        name: _only(own, _MODERATOR_SETTINGS)
        | {key: renamed(own[key], aliases) for key in ("categories", "threshold")}
        | {"languages": withholding.languages(own["languages"])}
        for name, own in given["moderators"].items()
    }
    shown["datasets"] = {n: _only(own, _DATASET_SETTINGS) for n, own in given["datasets"].items()}
    return shown


def _only(fields: BaseModel | Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {
        key: value
        for key, value in dict(fields).items()
        if key in keys or isinstance(value, int | float | None)
    }


def _values(column: pl.Series) -> set[str]:
    return set((column.explode() if column.dtype == pl.List else column).drop_nulls().unique())
