"""`modaudit check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from modaudit.cli.options import ExitStatus
from modaudit.cli.terminal import say, show_table, warn

_ENDINGS = {
    "pass": (ExitStatus.DONE, "green"),
    "fail": (ExitStatus.CHECK_FAILED, "red"),
    "inconclusive": (ExitStatus.INCONCLUSIVE, "yellow"),
}
_MOST_ROWS = 15


def check(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results folder.")],
    baseline: Annotated[
        Path | None, Option(metavar="DIR", help="Results that these may not be worse than.")
    ] = None,
    rules: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take [check] from this file. Default: as the audit ran."),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Default: DIR/check.xml.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Default: DIR/check.md.")] = None,
) -> None:
    """Give a verdict for CI: exit status 0 pass, 1 fail, 4 inconclusive."""
    import polars as pl

    from modaudit import decisions
    from modaudit.decisions.gate.verdict import summary
    from modaudit.decisions.gate.wording import HEADINGS, cells
    from modaudit.errors import InputError
    from modaudit.results import Results, replacing, unchanging, updating
    from modaudit.results.layout import JUNIT_FILE, MARKDOWN_FILE
    from modaudit.settings import read_toml

    settings = prevalence = None
    if rules is not None:
        file = read_toml(rules)
        if (given := file.get("check")) is None:
            raise InputError(f"{rules} has no [check] table. Put the rules under that heading.")
        settings = decisions.CheckSettings.parse(given, where=f"{rules} [check]")
        goals, where = file.get("thresholds", {}), f"{rules} [thresholds]"
        prevalence = decisions.ThresholdSettings.parse(goals, where=where).prevalence
    files = {JUNIT_FILE: junit, MARKDOWN_FILE: markdown}
    inside = [name for name, path in files.items() if path is None]
    # No run may replace the results between the verdict and its files.
    with unchanging(folder, baseline or folder, writing=folder if inside else None):
        results = Results.read(folder)
        if prevalence:
            results.manifest.settings["thresholds"] = {"prevalence": prevalence}
        verdict = decisions.check(results, baseline, rules=settings)
        contents = {JUNIT_FILE: verdict.junit(), MARKDOWN_FILE: verdict.markdown()}
        if inside:
            with updating(folder, "check", public=True) as draft:
                for name in inside:
                    (draft / name).write_text(contents[name], encoding="utf-8")
        for name, path in files.items():
            if path is not None:
                with replacing(path) as scratch:
                    scratch.write_text(contents[name], encoding="utf-8")

    for note in verdict.notes:
        warn(note)
    for outcome in ("fail", "inconclusive"):
        if (rows := verdict.table.filter(outcome=outcome)).height:
            shown = f" ({_MOST_ROWS} of {rows.height})" if rows.height > _MOST_ROWS else ""
            say(f"{outcome.capitalize()}{shown}:", _ENDINGS[outcome][1])
            # Rules take turns, so that one rule's groups do not hide the other rules.
            turn = pl.int_range(pl.len()).over("rule", "metric")
            rows = rows.filter(turn.rank("ordinal") <= _MOST_ROWS)
            lines = [HEADINGS, *map(cells, rows.iter_rows(named=True))]
            used = [column for column in zip(*lines, strict=True) if any(column[1:])]
            headings, *body = zip(*used, strict=True)
            show_table(headings, body)
    status, colour = _ENDINGS[verdict.outcome]
    say(f"Details: {', '.join(str(path or folder / name) for name, path in files.items())}")
    say(summary(verdict), f"bold {colour}")
    raise Exit(status)
