"""Dividing a budget among the moderators, from the settings, the data and the prices alone.

The store has no say, so every run of an audit comes to the same division. The manifest keeps it
for a bundle's check, which knows neither prices nor texts.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from modaudit.audit.steps import AuditData, tasks
from modaudit.errors import InputError
from modaudit.experiments.base import Experiment, Task
from modaudit.experiments.planning import DryRun, Planned
from modaudit.moderators.base import Moderator
from modaudit.results.manifest import AllocationRecord, Need
from modaudit.scoring import BudgetSettings, Quote, Session
from modaudit.scoring.circumstances import ASKED_BY
from modaudit.scoring.scorers import QueryScorer

ROUNDS = ""  # in place of a step's name: all that ask in rounds
_LEAST_TEXTS = 150  # for each dataset, so that every row has a chance of being asked about
_TEXTS_TO_PRICE = 1000


class Priced(NamedTuple):
    """All that a step could ask about one dataset; for the rounds, the dataset's own rows."""

    texts: int
    quote: Quote
    share: float = 0  # the step's `budget_share`

    def of(self, texts: float) -> Quote:
        return self.quote.times(texts / self.texts)


class Allocation(NamedTuple):
    record: AllocationRecord
    prices: Mapping[tuple[str, str], Priced]  # by step and dataset


def allocate(
    budget: BudgetSettings, moderators: Mapping[str, Moderator[Any]], data: AuditData
) -> dict[str, Allocation]:
    """Each moderator gets the same share of its texts. One that no cap applies to is left out."""
    if not budget.allocate:
        return {}
    with Session(None) as empty:
        scorers = (empty.scorer(each) for name, each in moderators.items() if data.assigned[name])
        prices = {s.name: _prices(s, data) for s in scorers if isinstance(s, QueryScorer)}
    own = {
        name: sum((each.quote for (step, _), each in found.items() if step == ROUNDS), Quote())
        for name, found in prices.items()
    }
    texts, cost = sum(q.texts for q in own.values()), sum(q.cost or 0 for q in own.values())
    allocations = {}
    for name, found in prices.items():
        most_texts = most_cost = math.inf
        if budget.max_queries is not None and own[name].texts:
            most_texts = budget.max_queries * own[name].texts / texts
        if budget.max_cost is not None and (price := own[name].cost):
            most_cost = budget.max_cost * price / cost
        if min(most_texts, most_cost) < math.inf:
            record = _record(found, most_texts, most_cost, 1 - budget.reserve)
            _check_size(name, record, data)
            allocations[name] = Allocation(record, found)
    return allocations


def _record(
    prices: Mapping[tuple[str, str], Priced], most_texts: float, most_cost: float, usable: float
) -> AllocationRecord:
    """A text takes that part of the budget which it takes of the tighter cap."""
    parts = {
        key: max(quote.texts / (most_texts or 1e-9), (quote.cost or 0) / (most_cost or 1e-15))
        / texts
        for key, (texts, quote, _) in prices.items()
    }
    unit = min(part for part in parts.values() if part)
    record = AllocationRecord(texts=int(usable / unit + 1e-6))
    for (step, dataset), part in parts.items():
        load = round(max(part / unit, 1), 6)
        if step == ROUNDS:
            record.loads[dataset] = load
        else:
            texts, _, share = prices[step, dataset]
            datasets = sum(name == step for name, _ in prices)
            need = Need(texts=texts, load=load, share=share / datasets)
            record.needs.setdefault(step, {})[dataset] = need
    return record


def _check_size(name: str, record: AllocationRecord, data: AuditData) -> None:
    least = sum(
        load * min(_LEAST_TEXTS, data.corpora[dataset].rows.height)
        for dataset, load in record.loads.items()
    )
    if record.texts < least:
        raise InputError(
            f'[budget]: it buys {record.texts:,} texts from "{name}", which is too few to '
            f"allocate. That takes about {math.ceil(least):,}. Raise the budget, or audit fewer "
            "moderators or datasets. Nothing was sent."
        )


def _prices(scorer: QueryScorer, data: AuditData) -> dict[tuple[str, str], Priced]:
    prices = {}
    for dataset in data.assigned[scorer.name]:
        rows = data.corpora[dataset].rows
        items = _of_every_length(rows[[name for name in ASKED_BY if name in rows.columns]])
        quote = scorer.quoter().add_unseen(items.with_columns(times=1))
        prices[ROUNDS, dataset] = Priced(rows.height, quote.times(rows.height / items.height))
    for step, task in tasks(scorer.name, lambda dataset, step: (scorer, None), data):
        if step.budget_share and (priced := _most(step, task, scorer)).quote.texts:
            prices[step.name, task.corpus.name] = priced
    return prices


def _most(step: Experiment, task: Task, scorer: QueryScorer) -> Priced:
    task.scores_complete = False
    task.scorer = dry_run = DryRun(scorer)
    planned: Planned = step.plan(task, dry_run)
    unseen = 0 if planned.unseen is None else int(planned.unseen["times"].sum())
    texts = sum(call.height for call in planned.calls) + unseen
    return Priced(texts, planned.quote(scorer.quoter())[0], step.budget_share)


def _of_every_length(items: pl.DataFrame) -> pl.DataFrame:
    if items.height <= _TEXTS_TO_PRICE:
        return items
    middles = (np.arange(_TEXTS_TO_PRICE) + 0.5) * items.height / _TEXTS_TO_PRICE
    order = items.select(pl.arg_sort_by(pl.col("text").str.len_chars(), maintain_order=True))
    return items[order.to_series().gather(middles.astype(np.int64))]
