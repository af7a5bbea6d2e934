"""A log of a service's replies, read by that service's own adapter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.errors import InputError, listing, suggest
from modaudit.moderators import registry
from modaudit.moderators.base import Answer, Refusal, Traits
from modaudit.moderators.services.base import Service
from modaudit.tabular.layout import ROW, FileFormat
from modaudit.tabular.nested import reach, structure
from modaudit.tabular.read import read_records

_MOST_LEVELS = 4  # between a row and its reply
_MOST_CATEGORIES = 200
_ROWS_AT_ONCE = 20_000
_COLUMNS = {ROW: pl.Int64, "position": pl.Int64, "results": pl.Int64, "verdict": pl.Boolean}

Results = Sequence[Answer | Refusal]


@cache
def formats() -> dict[str, Service[Any]]:
    """The vendors' services. Any other's replies depend on its settings."""
    types = {kind: registry.moderator_type(kind) for kind in registry.kinds()}
    return {
        kind: service(kind, service.settings_type.model_construct(kind=kind))
        for kind, service in types.items()
        if issubclass(service, Service) and service.vendor_domains
    }


@dataclass(frozen=True)
class ReplyLog:
    """A row an answer. `position` is its place among the `results` of one reply."""

    answers: pl.DataFrame
    scores: Mapping[str, pl.Series]
    traits: Traits


def read_log(
    path: Path, kind: str, place: str | None, keys: Sequence[str], form: FileFormat
) -> ReplyLog:
    """`place` names the field with the reply, if the user did. `keys` are columns of the file."""
    service, parts, pending = formats()[kind], [], []
    names, models = _Categories(service.facts), set()
    for number, record in read_records(path, keys, form=form):
        found = dict(replies_in(reach(record, place or ""), service))
        if len(found) > 1:
            raise InputError(
                f"{path}, row {number:,} holds several replies: {listing(found)}. Name one: "
                'reply = "...".'
            )
        results = next(iter(found.values()), ())
        for position, answer in enumerate(results):
            if isinstance(answer, Answer):
                row = dict(
                    zip(_COLUMNS, (number, position, len(results), answer.verdict), strict=True)
                )
                pending.append(row | {names.column(n): s for n, s in answer.scores.items()})
                models.add(answer.model)
        if len(pending) >= _ROWS_AT_ONCE:
            parts.append(pl.DataFrame(pending, _COLUMNS | names.schema))
            pending = []
    rows = pl.concat([*parts, pl.DataFrame(pending, _COLUMNS | names.schema)], how="diagonal")
    if rows.is_empty():
        where = f' in "{place}"' if place else ""
        raise InputError(
            f"No row of {path} holds a whole reply of {service.facts.title}{where}. If it holds "
            'only the scores, leave "format" out and name their fields: scores = ["..."].'
        )
    traits = replace(
        service.facts,
        title=f"Recorded answers of {service.facts.title}",
        categories=tuple(names.columns),
        default_categories=tuple(n for n in service.facts.default_categories if n in names.columns),
        model=", ".join(sorted(filter(None, models))[:10]) or None,
        languages=None,  # the log shows which texts got an answer
        ends=None,
    )
    scores = {name: rows[column] for name, column in names.columns.items()}
    return ReplyLog(rows.select(*_COLUMNS), scores, traits)


def replies_in(value: object, service: Service[Any], at: str = "") -> Iterator[tuple[str, Results]]:
    """Wherever the adapter finds a reply, with the path to it. An error's reply is none."""
    if not at or isinstance(value, str):
        value = _without_nulls(structure(value))
    if not isinstance(value, dict) or at.count(".") >= _MOST_LEVELS:
        return
    if results := service.read_logged(value):
        yield at, results
        return
    for key, inner in value.items():
        yield from replies_in(inner, service, f"{at}.{key}" if at else key)


def _without_nulls(value: Any) -> Any:
    """SDKs and Parquet write a null for whatever a reply left out."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


class _Categories:
    """Those seen so far. SDKs write "self_harm_intent" for the service's "self-harm/intent"."""

    def __init__(self, facts: Traits) -> None:
        self._usual = {n.replace("-", "_").replace("/", "_"): n for n in facts.categories}
        self.columns: dict[str, str] = {}

    def column(self, name: str) -> str:
        name = self._usual.get(name, name)
        if name not in self.columns and len(self.columns) == _MOST_CATEGORIES:
            raise InputError(f"The replies have over {_MOST_CATEGORIES:,} categories, the limit.")
        return self.columns.setdefault(name, f"score {len(self.columns)}")

    @property
    def schema(self) -> dict[str, Any]:
        return dict.fromkeys(self.columns.values(), pl.Float64)


def check_format(kind: str) -> None:
    if kind not in formats():
        raise ValueError(f'there is no adapter for replies of "{kind}". {suggest(kind, formats())}')
