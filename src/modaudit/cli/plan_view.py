"""A plan on the terminal."""

import math
from collections.abc import Mapping, Sequence

from modaudit.audit.inputs import Prepared, host_of
from modaudit.audit.planning import Line, Plan, propose
from modaudit.audit.reach import Reach, reach
from modaudit.cli.terminal import duration, money, say, show_table, warn
from modaudit.datasets import Corpus
from modaudit.errors import listing
from modaudit.experiments.performance import reachable_widths
from modaudit.moderators.services.base import Service
from modaudit.results import DatasetRecord
from modaudit.scoring import Quote, Session

_MOST_GROUPS = 25


def show_plan(prepared: Prepared, plan: Plan, session: Session) -> None:
    say(f"Still to ask in the snapshot {session.snapshot}:", "bold")
    rows = []
    for name in dict.fromkeys(line.moderator for line in plan.lines):
        own = [line for line in plan.lines if line.moderator == name]
        experiments = dict.fromkeys(line.experiment for line in own)
        rows += [_row(name, e, [line for line in own if line.experiment == e]) for e in experiments]
        if len(experiments) > 1:
            rows.append(_row(name, "all", own))
    show_table(
        ["Moderator", "Experiment", "Stored", "Texts", "Requests", "Cost", "Time"],
        rows,
        numbers_from=2,
    )

    total, bound = plan.total(), "at most " * any(line.at_most for line in plan.lines)
    say(
        f"In all: {bound}{total.texts:,} texts and {total.requests:,} requests. "
        f"Cost: {_cost(total)}."
    )
    if bound:
        say('"<=" is a ceiling: the count depends on the errors found, or on early stopping.')
    if plan.unpriced:
        warn(
            f'The price of {listing(plan.unpriced)} is unknown, which is not free. Set "price", or '
            'for a language model "token_prices".'
        )
    for name, assumed in plan.assumptions.items():
        say(f'"{name}" costs {assumed}')
    for name, moderator in prepared.moderators.items():
        if isinstance(moderator, Service):
            sent = listing(assigned := prepared.data.assigned[name])
            if any(prepared.data.corpora[dataset].contexts for dataset in assigned):
                sent += f", with{'' if moderator.traits.takes_context else 'out'} the contexts,"
            say(f'"{name}" sends {sent} to {host_of(moderator)}. {moderator.retention}')
    _show_budget(prepared, plan, session)
    if prepared.allocations:
        _warn_of_no_draw(prepared, plan)


def show_dataset_notes(datasets: Mapping[str, Corpus] | Mapping[str, DatasetRecord]) -> None:
    for name, dataset in datasets.items():
        for note in dataset.notes:
            say(f'"{name}": {note}', "dim", stderr=True)


def show_widths(prepared: Prepared) -> None:
    say("\nWidest 95% interval once every text is scored, in points either way:", "bold")
    rows = [
        [
            row["dataset"],
            row["group"],
            f"{row['benign']:,}",
            f"{row['hateful']:,}",
            *(_points(row[f"{rate}_half_width"]) for rate in ("fpr", "fnr", "flag_rate")),
        ]
        for corpus in prepared.data.corpora.values()
        for row in reachable_widths(corpus).head(_MOST_GROUPS).to_dicts()
    ]
    show_table(
        ["Dataset", "Group", "Benign", "Hateful", "FPR", "FNR", "Flagged"], rows, numbers_from=2
    )


def show_reach(prepared: Prepared, session: Session) -> None:
    found: dict[str, Reach] = {}
    alike: dict[str, Reach] = {}
    for name, allocation in prepared.allocations.items():
        if (key := allocation.record.model_dump_json()) not in alike:
            alike[key] = reach(prepared, session, name)
        found[name] = alike[key]
    if not found:
        return
    say("\nWhat the budget buys: a group's error rate to within so many points, at worst", "bold")
    rows = [
        [name, f"{prepared.allocations[name].record.texts:,}", *map(_margin, each[:2])]
        for name, each in found.items()
    ]
    show_table(["Moderator", "Texts", "In any case", "If spent evenly"], rows, numbers_from=1)
    if not prepared.audit.precision:
        say("Most of it goes where a finding is in reach. With `precision`, it is spent evenly.")
    say("\nWhat a precision needs, at most:", "bold")
    budget, rows = prepared.audit.budget, []
    for precision in next(iter(found.values())).budgets:
        times = max(each.budgets[precision] for each in found.values())
        queries = "-" if budget.max_queries is None else f"{_rounded(times * budget.max_queries):,}"
        cost = "-" if budget.max_cost is None else money(times * budget.max_cost)
        rows.append([f"{precision:g}", queries, cost])
    show_table(["precision", "max_queries", "max_cost"], rows, numbers_from=0)
    say("Small groups, templates and weights can keep an interval wider, as the next table shows.")


def _margin(margin: float | None) -> str:
    return "all rows" if margin is None else _points(margin)


def _rounded(count: float) -> int:
    """Up, to two digits."""
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return int(math.ceil(count / unit) * unit)


def _row(moderator: str, experiment: str, lines: Sequence[Line]) -> list[str]:
    quote = sum((line.quote for line in lines), Quote())
    bound = "<= " * any(line.at_most for line in lines)
    return [
        moderator,
        experiment,
        f"{quote.stored:,}",
        f"{bound}{quote.texts:,}",
        f"{quote.requests:,}",
        _cost(quote),
        "-" if quote.seconds is None else duration(quote.seconds),
    ]


def _cost(quote: Quote) -> str:
    low, high = money(quote.least_cost), money(quote.cost)
    return high if low == high else f"{low.replace('under $0.01', '$0.00')} to {high}"


def _points(half_width: float | None) -> str:
    return "-" if half_width is None else f"{100 * half_width:.1f}"


def _show_allocation(prepared: Prepared, plan: Plan, session: Session, left: str) -> None:
    (cost, queries), total = session.spent(), plan.total()
    if plan.fits or not queries:
        say(f"The run fits itself into the budget, which has {left} left.")
        return
    keys = prepared.audit.budget.with_room_for(cost + (total.cost or 0), queries + total.texts)
    warn(
        f"That may exceed the budget, which has {left} left: earlier runs paid for retries, or for "
        "texts that these settings may not use. A run stops at the cap, and its results then lack "
        f"parts. To be sure of finishing, set {keys} under [budget]. That asks for no more than "
        "this plan. The settings of a finished run give its results again from the store."
    )


def _warn_of_no_draw(prepared: Prepared, plan: Plan) -> None:
    """Before the money is spent, since `label draw` will refuse such results."""
    data = prepared.data
    rationed = {line.moderator for line in plan.lines if not line.dataset and line.at_most}
    for name, corpus in data.corpora.items():
        audited = {moderator for moderator, own in data.assigned.items() if name in own}
        if audited and audited <= rationed and not corpus.rows["label"].count():
            warn(
                f'"{name}" has no labels, and `modaudit label draw` cannot draw from texts that '
                "the budget leaves unasked. If you want error rates later, give the dataset a "
                "`sample` that the budget covers in full. Without allocate, the plan proposes one."
            )


def _show_budget(prepared: Prepared, plan: Plan, session: Session) -> None:
    cost, queries = plan.remaining
    left = [] if cost is None else [f"${max(cost, 0):,.{4 if 0 < cost < 0.01 else 2}f}"]
    left += [] if queries is None else [f"{max(queries, 0):,} texts"]
    if not left or (cost is not None and plan.unpriced):
        return
    if prepared.allocations:
        _show_allocation(prepared, plan, session, " and ".join(left))
        return
    if plan.fits:
        say(f"That fits the budget, which has {' and '.join(left)} left.")
        return
    if plan.may_fit:
        warn(f"That may exceed the budget, which has {' and '.join(left)} left. A run stops there.")
        return
    warn(f"That exceeds the budget, which has {' and '.join(left)} left. A run stops at the cap.")
    say("With allocate = true under [budget], it fits itself into the budget instead.")
    if not (proposals := propose(prepared, session)):
        say("No useful sample fits. Raise the budget, or audit fewer moderators or datasets.")
    for place, (samples, experiments, quote) in enumerate(proposals):
        opening = "So does this" if place else "This fits"
        say(f"{opening} ({quote.texts:,} texts, {_cost(quote)}):")
        if experiments:
            say(f"  experiments = [{listing(experiments)}]")
        for dataset, size in samples.items():
            say(f"  [datasets.{dataset}] sample = {size}")
