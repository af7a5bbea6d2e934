"""What an audit still has to ask, found by running it against the store. Sends nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from modaudit import datasets
from modaudit.audit.inputs import Prepared
from modaudit.audit.steps import AuditData, tasks
from modaudit.experiments import registry
from modaudit.experiments.base import Experiment
from modaudit.experiments.planning import DryRun
from modaudit.scoring import Quote, Quoter, Remaining, Session
from modaudit.scoring.answers import Scorer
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

    def total(self, moderator: str | None = None) -> Quote:
        wanted = (line for line in self.lines if moderator in (None, line.moderator))
        return sum((line.quote for line in wanted), Quote())

    @property
    def unpriced(self) -> list[str]:
        return list(dict.fromkeys(line.moderator for line in self.lines if line.quote.cost is None))

    @property
    def fits(self) -> bool:
        (most_cost, most_texts), total = self.remaining, self.total()
        within_cost = most_cost is None or (
            total.cost is not None and total.cost <= most_cost + 1e-9
        )
        return within_cost and (most_texts is None or total.texts <= most_texts)


def make_plan(prepared: Prepared, session: Session, moderators: Iterable[str]) -> Plan:
    planned: dict[str, DigestIndex] = {}
    lines: list[Line] = []
    for name in moderators:
        scorer = session.scorer(prepared.moderators[name])
        if scorer.scores_new_texts:
            lines += _lines(scorer, scorer.quoter(planned), prepared.data)
    return Plan(lines, session.remaining())


def propose(prepared: Prepared, session: Session) -> list[Proposal]:
    """About the largest `sample`, the same for each dataset, whose plan fits the budget.

    There is also one without the expensive experiments.
    """
    data = prepared.data
    proposals = [_largest_sample(prepared, session)]
    cheap = [each.name for each in registry.chosen(data.analysis.experiments) if not each.expensive]
    if cheap and set(cheap) != set(data.analysis.experiments):
        data = replace(data, analysis=data.analysis.model_copy(update={"experiments": cheap}))
        found = _largest_sample(replace(prepared, data=data), session)
        proposals.append(found and found._replace(experiments=cheap))
    return [proposal for proposal in proposals if proposal]


def _largest_sample(prepared: Prepared, session: Session) -> Proposal | None:
    data = prepared.data

    def trial(size: int) -> Proposal | None:
        corpora = {
            name: datasets.resample(corpus, size, data.analysis.seed)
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


@dataclass
class _FromStore:
    scorer: Scorer
    latest: DryRun = field(init=False)

    def scorers(self, dataset: str, step: Experiment) -> tuple[Scorer, None]:
        self.latest = DryRun(self.scorer)
        return self.latest, None


def _lines(scorer: Scorer, quoter: Quoter, data: AuditData) -> Iterator[Line]:
    source = _FromStore(scorer)
    for step, task in tasks(scorer.name, source, data):
        if step.sends_texts:
            planned = step.plan(task, source.latest)
            yield Line(scorer.name, step.name, task.corpus.name, *planned.quote(quoter))
