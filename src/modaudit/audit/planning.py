"""What an audit still has to ask, found by running it against the store. Sends nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from modaudit import datasets
from modaudit.audit.allocation import ROUNDS, Allocation
from modaudit.audit.inputs import Prepared
from modaudit.audit.steps import AuditData, tasks
from modaudit.errors import InputError, listing
from modaudit.experiments.allowances import Allowances
from modaudit.experiments.base import Experiment, Task
from modaudit.experiments.own_texts import OwnTexts
from modaudit.experiments.planning import DryRun
from modaudit.scoring import BudgetSettings, Quote, Quoter, Remaining, Session
from modaudit.scoring.answers import Scorer
from modaudit.scoring.scorers import QueryScorer
from modaudit.scoring.store.index import DigestIndex

_SMALLEST_SAMPLE = 20


class Line(NamedTuple):
    moderator: str
    experiment: str
    dataset: str
    quote: Quote
    at_most: bool  # the true count depends on answers still to come


class Proposal(NamedTuple):
    samples: dict[str, int]  # by dataset, for those that must shrink
    experiments: list[str] | None  # if some must go
    quote: Quote


@dataclass(frozen=True)
class Plan:
    lines: list[Line]
    remaining: Remaining
    assumptions: Mapping[str, str] = field(default_factory=dict)  # of the prices by the token

    def total(self, moderator: str | None = None) -> Quote:
        wanted = (line for line in self.lines if moderator in (None, line.moderator))
        return sum((line.quote for line in wanted), Quote())

    @property
    def unpriced(self) -> list[str]:
        return list(dict.fromkeys(line.moderator for line in self.lines if line.quote.cost is None))

    @property
    def fits(self) -> bool:
        return self._fits_at(self.total().cost)

    @property
    def may_fit(self) -> bool:
        """At the low end of a range of costs."""
        return self._fits_at(self.total().least_cost)

    def _fits_at(self, cost: float | None) -> bool:
        most_cost, most_texts = self.remaining
        within_cost = most_cost is None or (cost is not None and cost <= most_cost + 1e-9)
        return within_cost and (most_texts is None or self.total().texts <= most_texts)


def make_plan(prepared: Prepared, session: Session, moderators: Iterable[str]) -> Plan:
    planned: dict[str, DigestIndex] = {}
    lines: list[Line] = []
    assumptions = {}
    for name in moderators:
        scorer = session.scorer(prepared.moderators[name])
        if isinstance(scorer, QueryScorer):
            quoter = scorer.quoter(planned)
            if allocation := prepared.allocations.get(name):
                lines += _allocated_lines(scorer, quoter, prepared.data, allocation)
            else:
                lines += _lines(scorer, quoter, prepared.data)
            if scorer.meter and any(line.quote.spread for line in lines if line.moderator == name):
                assumptions[name] = f"{scorer.traits.price}. {scorer.meter.assumptions()}"
    return Plan(lines, session.remaining(), assumptions)


def clear_spending(
    plan: Plan, budget: BudgetSettings, *, yes: bool, consent: Callable[[str], None]
) -> None:
    """Nothing is paid for without a cap on cost or a yes. `consent` raises to refuse."""
    total = plan.total()
    if plan.unpriced and budget.max_cost is not None:
        raise InputError(
            f"max_cost cannot be kept, since the price of {listing(plan.unpriced)} is unknown. Set "
            '"price" in its table (US dollars per 1,000 billing units; 0 if it is free), or for a '
            'language model "token_prices", or cap max_queries instead. Nothing was sent.'
        )
    if total.cost != 0 and budget.max_cost is None and not yes:
        amount = (
            "an unknown amount" if total.cost is None else f"up to ${max(total.cost, 0.01):,.2f}"
        )
        if total.cost is not None and total.spread:
            low = max(total.cost - total.spread, 0.01)
            amount = f"about ${low:,.2f} to ${max(total.cost, 0.01):,.2f}, with no cap"
        consent(f"This run sends up to {total.texts:,} texts and costs {amount}.")


def propose(prepared: Prepared, session: Session) -> list[Proposal]:
    """About the largest `sample`, the same for each dataset, whose plan fits the budget.

    There is also one without the expensive experiments.
    """
    data = prepared.data
    proposals = [_largest_sample(prepared, session)]
    cheap = [each for each in data.experiments if not each.expensive]
    if 0 < len(cheap) < len(data.experiments):
        data = replace(data, experiments=cheap)
        found = _largest_sample(replace(prepared, data=data), session)
        proposals.append(found and found._replace(experiments=[each.name for each in cheap]))
    return [proposal for proposal in proposals if proposal]


def _largest_sample(prepared: Prepared, session: Session) -> Proposal | None:
    data = prepared.data

    def trial(size: int) -> Proposal | None:
        corpora = {
            name: datasets.resample(corpus, size, data.seed)
            for name, corpus in data.corpora.items()
        }
        smaller = replace(prepared, data=replace(data, corpora=corpora))
        plan = make_plan(smaller, session, prepared.moderators)
        samples = {name: size for name, whole in data.corpora.items() if whole.rows.height > size}
        return Proposal(samples, None, plan.total()) if plan.fits else None

    low, high = _SMALLEST_SAMPLE, max(corpus.rows.height for corpus in data.corpora.values())
    if (best := trial(low)) is None:
        return None
    while high - low > max(1, 0.03 * low):
        size = max(low + 1, int(float(f"{(low * high) ** 0.5:.3g}")))
        if found := trial(size):
            low, best = size, found
        else:
            high = size
    return trial(high) or best  # with fewer experiments, the whole may fit


def _lines(scorer: Scorer, quoter: Quoter, data: AuditData) -> Iterator[Line]:
    for step, task in tasks(scorer.name, lambda dataset, step: (scorer, None), data):
        if step.sends_texts:
            task.scorer = dry_run = DryRun(scorer)
            quote, at_most = step.plan(task, dry_run).quote(quoter)
            yield Line(scorer.name, step.name, task.corpus.name, quote, at_most)


def _allocated_lines(
    scorer: Scorer, quoter: Quoter, data: AuditData, allocation: Allocation
) -> Iterator[Line]:
    """The rounds are played from the store. From the first that lacks answers, all is a ceiling."""
    allowances, dry_run = Allowances(allocation.record, data, data.steps), DryRun(scorer)
    own = [Task(data.corpora[dataset]) for dataset in data.assigned[scorer.name]]
    spending = allowances.spending(own, lambda dataset, step: dry_run)
    allowances.ask_in_rounds(spending)
    quote = sum(map(quoter.add, dry_run.calls), Quote())
    left = min(allowances.for_rounds - allowances.spent, sum(n for n, _ in spending.unasked()))
    if is_open := not allowances.complete and left >= 1:
        # At the dearest mix of datasets, since the answers decide on it.
        quotes = [
            allocation.prices[ROUNDS, dataset].of(left / load)
            for dataset, load in allocation.record.loads.items()
        ]
        quote += replace(max(quotes, key=lambda q: q.texts), cost=_dearest(quotes))
    if names := dict.fromkeys(name for task in own for name in task.samplers):
        yield Line(scorer.name, " and ".join(names), "", quote, is_open)
    for step in data.steps:
        for task in own:
            yield from _line_after_rounds(step, task, scorer, quoter, allowances, allocation)


def _line_after_rounds(
    step: Experiment,
    task: Task,
    scorer: Scorer,
    quoter: Quoter,
    allowances: Allowances,
    allocation: Allocation,
) -> Iterator[Line]:
    key = step.name, task.corpus.name
    task.scorer = dry_run = DryRun(scorer)
    task.allowance = None
    if not (step.sends_texts and step.applies_to(task)):
        return
    task.allowance = allowances.allowance(*key)
    if not allowances.complete:
        if task.allowance is not None:
            yield Line(scorer.name, *key, allocation.prices[key].of(task.allowance), True)
    elif not step.asks_in_rounds:
        yield Line(scorer.name, *key, *step.plan(task, dry_run).quote(quoter))
    elif isinstance(step, OwnTexts):
        step.run(task)  # for the steps that need its scores


def _dearest(quotes: list[Quote]) -> float | None:
    costs = [quote.cost for quote in quotes if quote.cost is not None]
    return max(costs) if len(costs) == len(quotes) else None
