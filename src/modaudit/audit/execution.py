"""Running an audit: services side by side, local moderators in the calling thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TypeVar

from modaudit.audit.answer_log import LoggedAnswers, SharedScorer
from modaudit.audit.inputs import Prepared
from modaudit.audit.label_tables import label_evidence
from modaudit.audit.reasons import stated_reasons
from modaudit.audit.record import manifest_of
from modaudit.audit.steps import Outcome, audit_moderator
from modaudit.audit.tables import assemble
from modaudit.coding.labels import labels_to_show
from modaudit.moderators import transparency
from modaudit.moderators.services.base import Service
from modaudit.results import Results, answer_log
from modaudit.results.tables import TRANSPARENCY
from modaudit.scoring import BudgetSettings, Session, SessionScorer
from modaudit.scoring.job import INTERRUPTED

T = TypeVar("T")


def execute(prepared: Prepared, session: Session, labels: Path | None = None) -> Results:
    """`labels` is a results folder, whose label sample the figures use if it has one."""
    audit, data = prepared.audit, prepared.data
    kinds = {name: given.kind for name, given in audit.moderators.items()}
    compared = transparency.compare(kinds, audit.transparency)  # a wrong file costs no query
    steps = data.steps  # made once, before the threads share them

    shared = {name: SharedScorer(session.scorer(m)) for name, m in prepared.moderators.items()}
    hinter = audit.hints_from or ""
    sources = {
        name: LoggedAnswers(own, shared.get(hinter), data.assigned.get(hinter, []))
        for name, own in shared.items()
    }
    parts = {name: allocation.record for name, allocation in prepared.allocations.items()}
    work = {
        name: partial(audit_moderator, name, source.scorers, data, parts.get(name))
        for name, source in sources.items()
    }
    services = [name for name, m in prepared.moderators.items() if isinstance(m, Service)]
    # Offline nobody waits for a reply, and one at a time takes less memory.
    outcomes = _run_all(work, [] if session.offline else services, session)

    for name in parts:
        _end_at_the_cap(
            session.scorer(prepared.moderators[name]), outcomes[name], session, audit.budget
        )

    def finish() -> Results:
        manifest = manifest_of(prepared, session, outcomes)
        items = {name: corpus.rows for name, corpus in data.corpora.items()}
        scores = [part for each in outcomes.values() for part in each.tables.get("scores", ())]
        evidence = label_evidence(items, scores, labels_to_show(labels) if labels else None)
        tables = assemble(data, outcomes.values(), manifest, evidence)
        tables["transparency"] = TRANSPARENCY.frame(compared)
        tables |= stated_reasons(prepared, session, tables)
        manifest.tables = sorted(tables)
        evidence |= {answer_log(name): source.log() for name, source in sources.items()}
        for step in steps:
            evidence |= step.evidence()
        return Results(tables, manifest, evidence)

    return _through_one_interrupt(finish, session)


def _end_at_the_cap(
    scorer: SessionScorer, outcome: Outcome, session: Session, budget: BudgetSettings
) -> None:
    """Running again could buy nothing more, so an allocated audit that lacks little is done."""
    is_spent = scorer.is_over_budget or (session.offline and session.is_spent())
    if scorer.stopped and is_spent and outcome.nearly_done and not session.stopped:
        scorer.stopped = None
        outcome.notes.append(
            f'"{scorer.name}" reached the budget a little early, since retries or earlier runs '
            "took more than the reserve. The last texts were not asked about, and count as "
            f"missing. To ask about just those, {budget.more_room}."
        )


def _run_all(
    work: Mapping[str, Callable[[], Outcome]], threaded: list[str], session: Session
) -> dict[str, Outcome]:
    def or_stop_all(name: str) -> Outcome:
        try:
            return work[name]()
        except Exception:
            session.stop(f'The audit of "{name}" failed.')  # so that the others spend no more
            raise

    def wait_for_threads() -> None:
        while wait(futures.values(), timeout=0.2).not_done:  # Windows cannot interrupt a bare wait
            pass

    with ThreadPoolExecutor(max(1, len(threaded))) as pool:
        futures = {name: pool.submit(or_stop_all, name) for name in threaded}
        done = {
            name: _through_one_interrupt(partial(or_stop_all, name), session)
            for name in work
            if name not in futures
        }
        _through_one_interrupt(wait_for_threads, session)
    return {name: done[name] if name in done else futures[name].result() for name in work}


def _through_one_interrupt(work: Callable[[], T], session: Session) -> T:
    """After Ctrl-C nothing more is sent, and the work is done again from the answers at hand."""
    try:
        return work()
    except KeyboardInterrupt:
        if session.stopped == INTERRUPTED:
            raise
        session.stop(INTERRUPTED)
        return work()
