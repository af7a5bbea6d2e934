"""One moderator's part of an allocated budget, among the steps of its audit."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from modaudit.experiments.base import Experiment, Setup, Task
from modaudit.results.manifest import AllocationRecord
from modaudit.sampling.rounds.cells import RowSample
from modaudit.sampling.rounds.spending import Sampler, Spending
from modaudit.scoring.answers import Answers, Scorer
from modaudit.scoring.view import ScorerView
from modaudit.stats.estimate import Floats
from modaudit.status import Status

ROUNDS_SHARE = 0.7  # beside the `budget_share` of the other steps
_SETTING_UP = 0.1  # of the rounds' allowance, at most, goes to what a sampler asks beforehand
_NEARLY_ALL = 0.8


class Allowances:
    """The steps that ask in rounds come first, together. The others divide what is left."""

    def __init__(self, record: AllocationRecord, setup: Setup, steps: Sequence[Experiment]) -> None:
        self._record, self._setup, self._steps = record, setup, steps
        self._keys = sorted((step, name) for step, own in record.needs.items() for name in own)
        needs = [record.needs[step][dataset] for step, dataset in self._keys]
        self._loads = np.array([need.load for need in needs])
        self._needs = self._loads * [need.texts for need in needs]
        self._shares = np.array([need.share for need in needs])
        divided = _divide(
            record.texts, np.append(self._needs, np.inf), np.append(self._shares, ROUNDS_SHARE)
        )
        self.for_rounds = float(divided[-1])
        self.spent = 0.0  # in the rounds
        self.complete = True  # no round lacks an answer
        self._answered = 0.0

    def spending(
        self,
        tasks: Sequence[Task],
        scorer: Callable[[str, Experiment], Scorer],
        most: float | None = None,
    ) -> Spending:
        """Gives each task its `samplers`."""
        samplers: list[Sampler] = []
        loads, self.spent = [], 0.0
        for task in tasks:
            load = self._record.loads[task.corpus.name]
            sample = RowSample(task.corpus.rows, self._setup.seed)
            task.allowance = int(_SETTING_UP * self.for_rounds / len(tasks) / load)
            for step in self._steps:
                if not step.asks_in_rounds:
                    continue
                task.scorer = counted = _Counted(scorer(task.corpus.name, step))
                if step.applies_to(task) and (sampler := step.sampler(task, sample)):
                    task.samplers[step.name] = sampler
                    samplers.append(sampler)
                    loads.append(load)
                    self.spent += load * counted.asked
        return Spending(samplers, loads, (most or self.for_rounds) - self.spent)

    def ask_in_rounds(self, spending: Spending) -> None:
        alpha = self._setup.settings["findings"].alpha
        self.complete = spending.in_rounds(alpha, self._setup.precision)
        self._answered += self.spent + spending.answered
        self.spent += spending.spent

    def whole_for(self, rounds: float) -> float:
        """The moderator's part that would give so much to the rounds."""
        rounds += self.spent
        return float(rounds + np.minimum(self._needs, rounds * self._shares / ROUNDS_SHARE).sum())

    def allowance(self, step: str, dataset: str) -> int | None:
        """None for a step that could ask nothing anyway."""
        if (step, dataset) not in self._keys:
            return None
        at = self._keys.index((step, dataset))
        return int(self._granted()[at] / self._loads[at] + 1e-6)

    def grant(self, step: Experiment, task: Task) -> None:
        task.allowance = self.allowance(step.name, task.corpus.name)
        if task.allowance is not None:
            load = self._record.needs[step.name][task.corpus.name].load
            task.scorer = _Counted(task.scorer, lambda texts: self._add(load * texts))

    @property
    def nearly_done(self) -> bool:
        """Whether so little is lacking that a cap, reached through retries, may end the audit."""
        rounds = self.spent if self.complete else self.for_rounds
        return bool(self._answered >= _NEARLY_ALL * (rounds + self._granted().sum()))

    def _add(self, answered: float) -> None:
        self._answered += answered

    def _granted(self) -> Floats:
        left = self._record.texts - (self.spent if self.complete else self.for_rounds)
        return _divide(left, self._needs, self._shares)


class _Counted(ScorerView):
    def __init__(self, inner: Scorer, tell: Callable[[int], None] | None = None) -> None:
        super().__init__(inner)
        self.asked, self._tell = 0, tell

    def score(self, items: pl.DataFrame, purpose: str) -> Answers:
        answers = super().score(items, purpose)
        self.asked += items.height
        if self._tell:
            self._tell(int((answers.outcomes["status"] != Status.NOT_ASKED).sum()))
        return answers


def _divide(whole: float, needs: Floats, shares: Floats) -> Floats:
    """By shares, with what one does not need going to the others."""
    given, left = np.zeros(len(needs)), shares.sum()
    for at in np.argsort(needs / np.maximum(shares, 1e-9), kind="stable"):
        given[at] = min(needs[at], whole * shares[at] / max(left, 1e-9))
        whole, left = max(whole - given[at], 0), left - shares[at]
    return given
