"""What an audit still has to ask, found by rehearsing it against the store. Sends nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from modaudit import coding, datasets
from modaudit.audit.evidence import ScorerView
from modaudit.audit.file import Experiment
from modaudit.audit.inputs import Prepared, Study
from modaudit.audit.steps import coding_sample, score_dataset, swap_terms
from modaudit.experiments import explain, performance
from modaudit.experiments.scored import Scored
from modaudit.scoring import Quote, Quoter, Remaining, Session
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.store.index import DigestIndex
from modaudit.status import Status

_SMALLEST_SAMPLE = 20


class Line(NamedTuple):
    moderator: str
    experiment: Experiment
    dataset: str
    quote: Quote
    at_most: bool  # the true count depends on answers still to come


class Proposal(NamedTuple):
    samples: dict[str, int]  # by dataset, for those that must shrink
    without_explain: bool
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
            lines += _lines(scorer, scorer.quoter(planned), prepared.study)
    return Plan(lines, session.remaining())


def propose(prepared: Prepared, session: Session) -> list[Proposal]:
    """About the largest `sample`, the same for each dataset, whose plan fits the budget.

    One error's explanation costs as much as dozens of rows, so there is also one without them.
    """
    study, proposals = prepared.study, []
    others = [name for name in study.analysis.experiments if name != "explain"]
    if found := _largest_sample(prepared, session):
        proposals.append(found)
    if others and others != study.analysis.experiments:
        study = replace(study, analysis=study.analysis.model_copy(update={"experiments": others}))
        if found := _largest_sample(replace(prepared, study=study), session):
            proposals.append(found._replace(without_explain=True))
    return proposals


def _largest_sample(prepared: Prepared, session: Session) -> Proposal | None:
    study = prepared.study

    def trial(size: int) -> Proposal | None:
        corpora = {
            name: datasets.resample(corpus, size, study.analysis.seed)
            for name, corpus in study.corpora.items()
        }
        smaller = replace(prepared, study=study.with_corpora(corpora))
        plan = make_plan(smaller, session, prepared.moderators)
        samples = {name: size for name, whole in study.corpora.items() if whole.rows.height > size}
        return Proposal(samples, False, plan.total()) if plan.fits else None

    low, high = _SMALLEST_SAMPLE, max(corpus.rows.height for corpus in study.corpora.values())
    if (best := trial(low)) is None:
        return None
    while high - low > max(1, 0.03 * low):
        size = max(low + 1, int(float(f"{(low * high) ** 0.5:.3g}")))
        if found := trial(size):
            low, best = size, found
        else:
            high = size
    return trial(high) or best  # without "explain", the whole may fit


class _Rehearsal(ScorerView):
    """Answers from the store, and notes what it was asked. Serves as its own `Route`."""

    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner)
        self.calls: list[pl.DataFrame] = []
        self.complete = True

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        self.calls.append(items)
        answers = self.stored(items)
        self.complete &= not (answers.outcomes["status"] == Status.NOT_ASKED).any()
        return answers

    def scorer(self, dataset: str, experiment: Experiment) -> Scorer:
        return self

    def hints(self, dataset: str, experiment: Experiment) -> None:
        return None


def _lines(scorer: Scorer, quoter: Quoter, study: Study) -> Iterator[Line]:
    analysis, assigned = study.analysis, study.assigned[scorer.name]

    def line(experiment: Experiment, dataset: str, asked: _Rehearsal, every: pl.DataFrame) -> Line:
        # Where early stopping will end is not known ahead, so the whole dataset is quoted.
        open_ended = analysis.precision is not None and (
            not asked.complete or bool(analysis.hints_from)
        )
        quote = sum(map(quoter.add, [every] if open_ended else asked.calls), Quote())
        return Line(scorer.name, experiment, dataset, quote, open_ended and quote.texts > 0)

    all_scored: dict[str, Scored] = {}
    complete = set()
    for dataset in assigned:
        rehearsal = _Rehearsal(scorer)
        if scored := score_dataset(rehearsal, study, dataset):
            all_scored[dataset] = scored
            if rehearsal.complete:
                complete.add(dataset)
            every = performance.asking_order(scored.corpus, seed=analysis.seed)
            yield line("performance", dataset, rehearsal, every)

    for dataset in assigned if study.pairs else ():
        rehearsal = _Rehearsal(scorer)
        swap_terms(rehearsal, study, dataset, all_scored[dataset].rule if all_scored else None)
        yield line("counterfactual", dataset, rehearsal, study.pairs[dataset].items)

    for dataset, scored in all_scored.items():
        if not analysis.explains(dataset):
            continue
        if dataset in complete:
            required = coding_sample(scored, study)["item_id"].to_list()
            known, unseen = explain.plan(
                scorer, scored, analysis.explain, seed=analysis.seed, required=required
            )
        else:
            most = coding.sample_size(scored.rows["label"].count(), analysis.coding)
            known, unseen = explain.plan_ahead(scored.corpus.rows, analysis.explain, required=most)
        quote = quoter.add(known) + quoter.add_unseen(unseen)
        yield Line(scorer.name, "explain", dataset, quote, unseen.height > 0)
