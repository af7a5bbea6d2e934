"""The order of a run: prepare, plan, get consent, ask, save."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from modaudit import coding, workers
from modaudit.audit.execution import execute
from modaudit.audit.file import Audit
from modaudit.audit.inputs import Prepared, prepare
from modaudit.audit.planning import Plan, clear_spending, make_plan
from modaudit.audit.public.publication import for_publication
from modaudit.audit.saving import (
    check_folder,
    check_labels,
    holds_public_results,
    save,
)
from modaudit.datasets.download import Progress as DownloadProgress
from modaudit.moderators.base import Queried
from modaudit.report.lookup import stop_warnings
from modaudit.results import Results
from modaudit.scoring import Progress, Session
from modaudit.scoring.scorers import is_paid


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path | None = None
    offline: bool = False
    snapshot: str | None = None
    yes: bool = False
    public: bool = False
    codings: Path | None = None
    labels: Path | None = None
    cluster: str | None = None


@dataclass(frozen=True, kw_only=True)
class Listener:
    """How a run talks to its user."""

    consent: Callable[[str], None]  # gets a sentence on the cost; raises to refuse
    warn: Callable[[str], None] = warnings.warn
    prepared: Callable[[Prepared], None] | None = None
    planned: Callable[[Prepared, Plan, Session], None] | None = None
    downloading: DownloadProgress | None = None
    scoring: Callable[[Progress], None] | None = None


@workers.sharing()
def run_with(audit: Audit, options: Options, listener: Listener) -> Results:
    check_labels(options.out, options.labels, public=options.public)
    if options.out:
        check_folder(options.out, public=options.public, codings=options.codings)
        if not options.public and holds_public_results(options.out):
            listener.warn(
                f"{options.out} held public results. This run has no --public, so it writes texts "
                "there: do not publish the folder afterwards."
            )
    codings = options.codings or options.out
    prepared = prepare(
        audit,
        offline=options.offline,
        cluster=options.cluster,
        progress=listener.downloading,
        coded=coding.coded_errors(codings),
    )
    if listener.prepared:
        listener.prepared(prepared)
    with Session(
        audit.store,
        snapshot=options.snapshot,
        offline=options.offline,
        budget=audit.budget,
        cluster=options.cluster,
        progress=listener.scoring,
    ) as session:
        if not options.offline:
            _clear_to_send(prepared, session, options, listener)
        results = execute(prepared, session, options.labels or options.out)
    if options.public:  # public results leave the reason out
        for sentence in stop_warnings(results):
            listener.warn(sentence)
    if codings:
        for sentence in coding.notices(results, codings):
            listener.warn(sentence)
    if options.out:
        return save(
            results,
            options.out,
            public=options.public,
            codings=options.codings,
            offline=options.offline,
        )
    return for_publication(results) if options.public else results


def _clear_to_send(
    prepared: Prepared, session: Session, options: Options, listener: Listener
) -> None:
    budget = prepared.audit.budget
    # Planning takes time, and a free local moderator's plan matters only to a cap on queries.
    counted = [
        name
        for name, moderator in prepared.moderators.items()
        if (isinstance(moderator, Queried) and is_paid(moderator)) or budget.max_queries is not None
    ]
    plan = make_plan(prepared, session, counted)
    if listener.planned and plan.total().texts:
        listener.planned(prepared, plan, session)
    clear_spending(plan, budget, yes=options.yes, consent=listener.consent)
    session.share_budget({name: plan.total(name) for name in counted})
