"""Taking back the latest import."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from modaudit.coding.labels.protocol import open_labelling
from modaudit.coding.labels.store import Import, Kind, Step, Text
from modaudit.errors import InputError


@dataclass(frozen=True)
class Undone:
    taken: Import
    raters: list[str]
    entries: Counter[str]  # by outcome: removed, restored, note, edited or locked
    were_compared: bool  # some of the labels that were taken back
    earlier: Import | None  # what a further undo would take back


def undo_import(folder: Path) -> Undone:
    """What was saved since stays, and so does a label in a dispute that was opened."""
    with open_labelling(folder, write=True) as labelling:
        if not (imports := labelling.store.imports()):
            raise InputError(f"{folder} has no import to take back.")
        taken = imports.pop()
        # Each rater has a label of their own, but all share the settled one.
        histories: dict[tuple[Text, Kind, str], list[Step]] = defaultdict(list)
        for step in labelling.store.history():
            histories[step.text, step.kind, step.rater * (step.kind == "label")].append(step)
        outcomes = {
            step: _outcome(steps, at, labelling.has_seen_others(step.text, step.rater))
            for steps in histories.values()
            for at, step in enumerate(steps)
            if step.source == taken.number
        }
        steps = [step for step in outcomes if outcomes[step] != "locked"]
        labelling.store.undo(taken.number, steps)
    compared = any(step.number in step.text.shown and step.text.compared for step in steps)
    raters = sorted({step.rater for step in outcomes})
    return Undone(
        taken, raters, Counter(outcomes.values()), compared, imports[-1] if imports else None
    )


def _outcome(steps: list[Step], at: int, is_locked: bool) -> str:
    step, before = steps[at], steps[at - 1].entry.label if at else None
    if step.entry.label != before and step.kind == "label" and is_locked:
        return "locked"
    if steps[-1].source != step.source:
        return "edited"
    return "note" if step.entry.label == before else "restored" if before else "removed"
