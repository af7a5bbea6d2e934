"""Progress on the terminal: bars where there is a screen, a line now and then in a log."""

import time
from contextlib import AbstractContextManager
from threading import Lock

from rich.progress import BarColumn, Progress, TaskID, TextColumn

from modaudit import scoring
from modaudit.cli.terminal import console, duration, money, plain, say

_SECONDS_BETWEEN_LINES = 15.0


class Display(AbstractContextManager["Display"]):
    """One bar for each download or moderator. It starts when there is something to show."""

    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=18),
            TextColumn("{task.fields[figures]}", markup=False),
            console=console(stderr=True),
            transient=True,
        )
        self._tasks: dict[str, TaskID] = {}
        self._next_lines: dict[str, float] = {}
        self._lock = Lock()

    def __exit__(self, *raised: object) -> None:
        self.clear()

    def clear(self) -> None:
        """Take the bars off the screen, as before a question."""
        if self._bars.live.is_started:
            self._bars.stop()
        while self._tasks:
            self._bars.remove_task(self._tasks.popitem()[1])

    def downloading(self, label: str, done: int, total: int | None) -> None:
        size = f"{done / 1e6:,.1f}" + (f" of {total / 1e6:,.1f}" if total else "")
        self._show(label, f"Downloading {label}", done, total or 0, f"{size} MB")

    def working(self, label: str, step: str) -> None:
        """For work whose length is not known."""
        self._show(label, label, 0, 0, step, waiting=True)

    def scoring(self, step: scoring.Progress) -> None:
        figures = [f"{step.done:,} of {step.total:,}"]
        if step.rate:
            figures.append(f"{step.rate:,.{0 if step.rate >= 10 else 1}f}/s")
        if step.cost != 0:
            figures.append(f"spent {money(step.cost)}")
        if step.seconds_left:
            figures.append(f"{duration(step.seconds_left)} left")
        if step.note:
            figures.append(step.note)
        label = f"{step.moderator}, {step.purpose}"
        if step.warning:
            screen = self._bars.console  # which keeps the line above the bars
            screen.print(plain(step.warning, "yellow"), soft_wrap=not screen.is_terminal)
        waiting = step.note is not None
        self._show(step.moderator, label, step.done, step.total, ", ".join(figures), waiting)

    def _show(
        self, key: str, label: str, done: int, total: int, figures: str, waiting: bool = False
    ) -> None:
        label, figures = plain(label).plain, plain(figures).plain
        with self._lock:
            if self._bars.console.is_terminal:
                self._bars.start()
                if key not in self._tasks:
                    self._tasks[key] = self._bars.add_task(label, figures=figures)
                self._bars.update(
                    self._tasks[key],
                    description=label,
                    completed=done,
                    total=total or None,
                    figures=figures,
                )
            elif (done or waiting) and time.monotonic() >= self._next_lines.get(label, 0):
                self._next_lines[label] = time.monotonic() + _SECONDS_BETWEEN_LINES
                say(f"{label}: {figures}", stderr=True)
