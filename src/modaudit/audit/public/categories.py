"""Numbers in place of category names that a reply, a model or a user's file made up."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from modaudit.audit.answer_log import CATEGORY
from modaudit.audit.public.withholding import is_common_category
from modaudit.errors import InputError
from modaudit.moderators import labels, registry
from modaudit.moderators.categories import column_name, sum_name, summands
from modaudit.moderators.services.base import Service
from modaudit.results import ModeratorRecord, Results, RuleRecord, answer_log, category_table

_ROW_KEYS = 2  # the columns `dataset` and `item_id`, before the categories


def category_names(results: Results, moderator: str) -> list[str]:
    record = results.manifest.moderators[moderator]
    stated = [*record.categories, *record.default_categories, *record.benign_categories]
    names = list(map(column_name, stated))
    if (table := category_table(moderator)) in results.tables:
        names += results[table].columns[_ROW_KEYS:]
    if (log := answer_log(moderator)) in results.evidence:
        columns = results.evidence[log].columns
        names += [name.removeprefix(CATEGORY) for name in columns if name.startswith(CATEGORY)]
    names += [name for rule in record.rules.values() for name in rule.categories]
    given = results.manifest.settings["moderators"][moderator]
    folded = {name.casefold() for name in names}
    for chosen in (given.get("categories"), given.get("threshold")):
        if isinstance(chosen, list | dict):
            names += [name for name in map(column_name, chosen) if name.casefold() not in folded]
    return names


def category_aliases(results: Results, *, keep_order: bool) -> dict[str, str]:
    """By name, for all but the vendors' documented categories and common words such as "hate"."""
    manifest = results.manifest
    names = {name for each in manifest.moderators for name in category_names(results, each)}
    documented = {name for record in manifest.moderators.values() for name in _documented(record)}
    sums = {name: parts for name in names if (parts := summands(name, names))}
    hidden = {name for name in names - documented - sums.keys() if not is_common_category(name)}
    for each, given in manifest.settings["moderators"].items():
        own = set(category_names(results, each))
        if keep_order and given.get("categories") == "best" and own & hidden:
            hidden |= own - sums.keys()  # "best" settles a tie by the order of the names
    width = len(str(len(hidden)))
    aliases = {name: f"category {at:0{width}}" for at, name in enumerate(sorted(hidden), 1)}
    return aliases | {
        name: sum_name(aliases.get(part, part) for part in parts)
        for name, parts in sums.items()
        if hidden.intersection(parts)
    }


def with_benign_named(
    results: Results, moderator: str, aliases: Mapping[str, str]
) -> ModeratorRecord:
    """The moderator's record. An alias no longer tells that a class is harmless, so this must."""
    record = results.manifest.moderators[moderator]
    names = list(dict.fromkeys(category_names(results, moderator)))
    left_out = labels.without_harm(names)
    if results.manifest.settings["moderators"][moderator].get("categories") is None:
        left_out += labels.mentions(names)
    benign = list(dict.fromkeys([*record.benign_categories, *filter(aliases.get, left_out)]))
    return record.model_copy(update={"benign_categories": benign})


def renamed(chosen: Any, aliases: Mapping[str, str]) -> Any:
    """A list of categories or a table of thresholds. Settings may spell them in another case."""
    known = {old.casefold(): new for old, new in aliases.items()} | dict(aliases)

    def alias(name: str) -> str:
        column = column_name(name)
        return known.get(column, known.get(column.casefold(), name))

    if isinstance(chosen, dict):
        return {alias(name): cut for name, cut in chosen.items()}
    return list(map(alias, chosen)) if isinstance(chosen, list) else chosen


def renamed_rule(rule: RuleRecord, aliases: Mapping[str, str]) -> RuleRecord:
    return rule.model_copy(update={key: renamed(value, aliases) for key, value in rule})


def renamed_scores(table: pl.DataFrame, aliases: Mapping[str, str]) -> pl.DataFrame:
    columns = table.get_columns()
    scores = [column.alias(aliases.get(column.name, column.name)) for column in columns[_ROW_KEYS:]]
    return pl.DataFrame([*columns[:_ROW_KEYS], *scores])


def renamed_log(log: pl.DataFrame, aliases: Mapping[str, str]) -> pl.DataFrame:
    new = {CATEGORY + name: CATEGORY + alias for name, alias in aliases.items()}
    return pl.DataFrame([column.alias(new.get(column.name, column.name)) for column in log])


def _documented(record: ModeratorRecord) -> tuple[str, ...]:
    with suppress(InputError):  # a plugin may have gone since the run
        if issubclass(kind := registry.moderator_type(record.kind), Service):
            return kind.facts.categories
    return ()
