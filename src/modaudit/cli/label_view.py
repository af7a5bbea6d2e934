"""What the terminal says of a label sample."""

from pathlib import Path
from typing import TYPE_CHECKING

from modaudit.cli.terminal import say

if TYPE_CHECKING:
    from modaudit.results import Results


def show_estimates(results: "Results", folder: Path) -> None:
    say(f"Report: {folder / 'report.html'}", "bold")
