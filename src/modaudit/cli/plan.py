from modaudit.cli.options import AuditFile, Snapshot
from modaudit.cli.terminal import warn


def plan(file: AuditFile, snapshot: Snapshot = None) -> None:
    """Show the queries, cost and time still needed. Sends nothing."""
    from modaudit.audit import Audit
    from modaudit.audit.inputs import prepare
    from modaudit.audit.planning import make_plan
    from modaudit.cli.plan_view import show_dataset_notes, show_plan, show_reach, show_widths
    from modaudit.cli.progress import Display
    from modaudit.scoring import Session

    audit = Audit.read(file)
    with Display() as display:
        prepared = prepare(audit, progress=display.downloading)
    with Session(audit.store, snapshot=snapshot, budget=audit.budget) as session:
        show_plan(prepared, make_plan(prepared, session, prepared.moderators), session)
        show_reach(prepared, session)
    show_dataset_notes(prepared.data.corpora)
    for note in prepared.notes:
        warn(note)
    show_widths(prepared)
