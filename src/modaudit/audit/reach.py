"""What precision an allocated budget buys, and what budget a precision needs. Sends nothing."""

from typing import NamedTuple

import numpy as np

from modaudit.audit.inputs import Prepared
from modaudit.experiments.allowances import Allowances
from modaudit.experiments.base import Task
from modaudit.experiments.own_texts import OwnTexts
from modaudit.experiments.planning import DryRun
from modaudit.sampling.rounds.spending import EVEN_SHARE, Spending
from modaudit.scoring import Session
from modaudit.stats import exact_interval

_PRECISIONS = (0.1, 0.05, 0.03)


class Reach(NamedTuple):
    """A margin is the largest of any group's error rate, were that one half.

    It leaves out the groups that are asked about in full, and is None if all are.
    """

    least: float | None  # the margin from the part of the budget that is always spent evenly
    even: float | None  # the margin if all of it is
    budgets: dict[float, float]  # by precision, as a multiple of the present one


def reach(prepared: Prepared, session: Session, name: str) -> Reach:
    data, record = prepared.data, prepared.allocations[name].record
    dry_run = DryRun(session.scorer(prepared.moderators[name]))
    allowances = Allowances(record, data, data.steps)

    def unspent(most: float | None = None) -> tuple[Spending, list[Task]]:
        own = [Task(data.corpora[dataset]) for dataset in data.assigned[name]]
        return allowances.spending(own, lambda dataset, step: dry_run, most), own

    (spending, own), margins = unspent(), []
    for share in (EVEN_SHARE, 1):
        spending.evenly(share * allowances.for_rounds)
        margins.append(_margin(own))
    (spending, _), budgets = unspent(np.inf), {}
    for precision in sorted({*_PRECISIONS, data.precision or _PRECISIONS[0]}, reverse=True):
        spending.until(precision)
        budgets[precision] = allowances.whole_for(spending.spent) / record.texts
    return Reach(margins[0], margins[1], budgets)


def _margin(tasks: list[Task]) -> float | None:
    sizes: list[float] = []
    for sampler in filter(None, (task.samplers.get(OwnTexts.name) for task in tasks)):
        now = sampler.cells.forecast()
        sizes += now.size[(sampler.evenness > 0) & ~now.is_whole[:, 0], 0].tolist()
    return float(exact_interval(0.5, max(min(sizes), 1e-6)).high - 0.5) if sizes else None
