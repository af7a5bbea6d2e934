"""Running an audit from a command: the plan, the question, progress and the summary."""

from pathlib import Path
from typing import Any

import polars as pl
import typer

from modaudit.audit import Audit
from modaudit.audit.inputs import Prepared
from modaudit.audit.planning import Plan
from modaudit.audit.runner import Listener, Options, run_with
from modaudit.cli.label_view import rate, show_samples
from modaudit.cli.options import ExitStatus
from modaudit.cli.plan_view import show_dataset_notes, show_plan
from modaudit.cli.progress import Display
from modaudit.cli.summary_view import show_patterns, show_ranking, show_summary
from modaudit.cli.terminal import money, say, show_table, warn
from modaudit.errors import InputError, StoppedError
from modaudit.report.lookup import WARNINGS, caveats, filled, metric_lines, parts, stop_warnings
from modaudit.report.page import REPORT_FILE
from modaudit.results import Results
from modaudit.scoring import Session
from modaudit.scoring.job import INTERRUPTED

_MOST_CAVEATS = 6


def run_audit(audit: Audit, out: Path | None = None, **options: Any) -> Results:
    """`options` are those of `Options`."""
    said: list[str] = []
    shown = False
    with Display() as display:

        def planned(prepared: Prepared, plan: Plan, session: Session) -> None:
            nonlocal shown
            display.clear()
            show_plan(prepared, plan, session)
            show_dataset_notes(prepared.data.corpora)
            shown = True
            said.extend(prepared.notes)
            for note in said:
                warn(note)

        listener = Listener(
            consent=ask_consent,
            warn=warn,
            planned=planned,
            downloading=display.downloading,
            scoring=display.scoring,
        )
        try:
            results = run_with(audit, Options(out=out, **options), listener)
        except KeyboardInterrupt:
            raise StoppedError(INTERRUPTED) from None
    if not shown:
        show_dataset_notes(results.manifest.datasets)
    for note in results.manifest.notes:
        if note not in said:
            warn(note)
    return results


def ask_consent(cost: str) -> None:
    try:
        agreed = typer.confirm(f"{cost} Go on?")
    except (typer.Abort, OSError):
        raise InputError(
            "Nothing was sent. To skip this question, pass --yes or set max_cost in [budget]."
        ) from None
    if not agreed:
        raise StoppedError("Nothing was sent.")


def summarize(results: Results, out: Path) -> None:
    """Print the main results, and exit with the status for a partial run if it is one."""
    show_summary(results)
    _show_overall(results)
    show_ranking(results)
    show_samples(results)
    for sentence in caveats(results, *WARNINGS):
        say(sentence, "bold yellow")
    show_patterns(results)
    for name in results.manifest.moderators if "findings" in results.tables else ():
        _show_silence(results, name)
    if unlabelled := _unlabelled(results):
        say(f"Labels on a few hundred texts would give the error rates in {unlabelled[0]}:")
        if not results["answers"].filter(dataset=unlabelled[0])["not_needed"].min():
            say(f"  modaudit label draw {out} --n 300")
        else:
            say("  A draw needs answers on all texts: use `sample`, not `precision` or `allocate`.")
    say()
    for name, moderator in results.manifest.moderators.items():
        if moderator.scores_new_texts:
            say(f'"{name}": {moderator.queries_sent:,} texts sent. Cost: {money(moderator.cost)}.')
    say(f"Report: {out / REPORT_FILE}", "bold")
    if results.manifest.partial:
        for sentence in stop_warnings(results):
            warn(sentence)
        raise typer.Exit(ExitStatus.STOPPED)


def _unlabelled(results: Results) -> list[str]:
    if (
        results.manifest.public
        or (rows := filled(results, "metrics", slice_by="all", metric="prevalence")) is None
    ):
        return []
    return rows.filter(pl.col("n") + pl.col("missing") == 0)["dataset"].to_list()


def _show_silence(results: Results, name: str) -> None:
    """What a lack of findings does not show."""
    for sentence in caveats(results, "budget", moderator=name):
        say(f'"{name}": {sentence}')
    sentences = caveats(results, "untested", "not_ruled_out", moderator=name)
    if filled(results, "comparisons", moderator=name) is None:
        say(f'"{name}": nothing could be tested, so nothing is known about its fairness.', "yellow")
    elif filled(results, "findings", moderator=name) is None:
        say(f'"{name}": no finding, which is no proof of fairness.')
    elif sentences := caveats(results, "untested", moderator=name):
        say(f'Not tested for "{name}":')
    for sentence in sentences[:_MOST_CAVEATS]:
        say(f"  {sentence}")
    if rest := sentences[_MOST_CAVEATS:]:
        say(f"  The report has {len(rest):,} more.")


def _show_overall(results: Results) -> None:
    if (overall := filled(results, "metrics", slice_by="all")) is None:
        return
    if (shared := filled(results, "shared_metrics")) is not None:
        for sentence in caveats(results, "different_texts"):
            say(sentence, "yellow")
        if (shared := shared.filter(pl.col("n").max().over("dataset") > 0)).height:
            _show_rates(shared, "Left out")
        say("Each moderator on its own texts:")
    _show_rates(overall, "Missing")


def _show_rates(overall: pl.DataFrame, missing: str) -> None:
    rows = [
        [
            line["moderator"],
            dataset,
            *(rate(line["cells"].get(metric)) for metric in ("flag_rate", "fpr", "fnr")),
            f"{line['missing']:,}",
        ]
        for dataset, part in parts(overall, "dataset")
        for line in metric_lines(part)
    ]
    show_table(
        ["Moderator", "Dataset", "Flagged", "Wrongly removed", "Hate missed", missing],
        rows,
        numbers_from=2,
    )
