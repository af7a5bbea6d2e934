"""What the terminal says of a label sample."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from modaudit.cli.terminal import say, show_table
from modaudit.wording import percent

if TYPE_CHECKING:
    from modaudit.results import Results


def show_estimates(results: "Results", folder: Path) -> None:
    from modaudit.cli.summary_view import show_patterns, show_summary
    from modaudit.report.lookup import WARNINGS, caveats
    from modaudit.results.layout import REPORT_FILE

    show_summary(results)
    show_samples(results)
    for sentence in caveats(results, *WARNINGS):
        say(sentence, "yellow")
    show_patterns(results)
    say(f"Report: {folder / REPORT_FILE}", "bold")


def show_samples(results: "Results") -> None:
    from modaudit.report.sections.traffic import SHARES, samples

    for view in samples(results):
        say(f"\n{view['prevalence']}", "bold")
        for line in view["lines"]:
            for sentence in line["counts"]:
                say(f"  {line['moderator']}: {sentence}")
        rows = [
            [line["moderator"], *(rate(line["cells"][metric]) for metric in SHARES)]
            for line in view["lines"]
        ]
        first = "Moderator, by weight" if view["weighted"] else "Moderator"
        show_table([first, "Precision", "Recall", "Hateful among passed"], rows, numbers_from=1)
        say(f"{view['basis']} {view['agreement'] or ''}".strip())


def rate(row: dict[str, Any] | None) -> str:
    if row is None or row["estimate"] is None:
        return "-"
    if row["low"] is None:
        return percent(row["estimate"])
    low, high = (percent(row[end]).removesuffix("%") for end in ("low", "high"))
    return f"{percent(row['estimate'])} ({low}-{high})"
