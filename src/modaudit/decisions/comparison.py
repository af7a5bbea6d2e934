"""What changed between two audits: text by text where they share texts, and as wholes where not."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from modaudit.decisions.assessment.measuring import Measured
from modaudit.decisions.assessment.published import measure_apart
from modaudit.decisions.assessment.verdicts import assess
from modaudit.decisions.changes import corrected
from modaudit.decisions.flip_noise import in_words
from modaudit.decisions.pairing import Audited
from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.watch.context import SAME_TEXTS, explanation, needs_cause, remarks, volume
from modaudit.decisions.watch.figures import FOREMOST, figures_of
from modaudit.decisions.watch.step import Step
from modaudit.decisions.watch.unpaired import WOBBLE, unpaired_changes
from modaudit.errors import InputError, listing
from modaudit.results import Results
from modaudit.results.tables import (
    ASSESSMENT,
    CHANGE_NOTES,
    CHANGES,
    DIFFERENCES,
    EQUATING,
    FLIP_NOISE,
    FLIP_SPOTS,
)
from modaudit.stats.multiplicity import with_half_for

_FOR_NOISE = 1 / 3  # the weight of the tests against noise, beside all others together


def compare(before: Results, after: Results, *, wobble: float = WOBBLE) -> dict[str, pl.DataFrame]:
    """The tables of `modaudit compare` for two audits."""
    step = Step(before, after)
    for noun, paired in (("moderators", step.moderators), ("datasets", step.datasets)):
        if not paired:
            old, new = (listing(getattr(side.manifest, noun)) for side in (before, after))
            raise InputError(
                f"The audits have no {noun} in common: {old} against {new}. They are paired by "
                "name, so name them alike in both audit files and run those again."
            )
    figures = None
    if not step.shared or any(shared.unpaired for shared in step.shared.values()):
        figures = figures_of(before, "The earlier folder"), figures_of(after, "The later folder")
    lines: list[Row] = []
    notes: list[Row] = []
    noise: list[Row] = []
    assessed: list[Row] = []
    for moderator in step.moderators:
        rates, flips = _paired(step, moderator)
        lines += rates
        noise += flips
        if figures:
            unpaired, said = _unpaired(step, moderator, *figures, wobble)
            lines += unpaired
            notes += said
        own = [line for line in lines if line["moderator"] == moderator]
        measured = _measured(step, moderator, before, after, own)
        assessed += [row | {"moderator": moderator} for row in assess(measured, own)]
    if not any(line["n"] for line in lines):
        raise InputError(
            "No moderator has answers on a dataset in both audits, so there is nothing to compare. "
            "Name the moderators and datasets alike in both audit files, and run those again."
        )
    footings = [
        {"moderator": moderator, "dataset": dataset} | each.footing.row()
        for (moderator, dataset), each in step.measured.items()
        if each.footing
    ]
    return {
        "assessment": ASSESSMENT.frame(assessed),
        "equating": EQUATING.frame(footings),
        "changes": CHANGES.frame(lines),
        "change_notes": CHANGE_NOTES.frame(notes),
        "flips": pl.concat(step.flips, how="diagonal"),
        "flip_slices": pl.concat(step.flip_slices),
        "flip_spots": FLIP_SPOTS.frame(_spots(step, lines, noise)),
        "flip_noise": FLIP_NOISE.frame(noise),
        "differences": DIFFERENCES.frame(each._asdict() for each in step.differences),
    }


def _measured(
    step: Step, moderator: str, before: Results, after: Results, lines: list[Row]
) -> dict[str, Measured]:
    """By dataset: on the shared texts, or failing that from each audit's own tables."""
    found = {}
    for dataset, was in step.datasets.items():
        if (moderator, dataset) in step.measured:
            found[dataset] = step.measured[moderator, dataset]
        elif own := [line for line in lines if line["dataset"] == dataset]:
            found[dataset] = measure_apart(
                Audited(before, step.moderators[moderator], was),
                Audited(after, moderator, dataset),
                own,
                same_texts=dataset in step.evidence[moderator].same_files,
            )
    return found


def _spots(step: Step, lines: list[Row], noise: list[Row]) -> Iterator[Row]:
    """Noise gathers in some texts too, so a moderator that varies must also have changed."""
    varying = {(line["moderator"], line["dataset"]) for line in noise}
    changed = {
        (line["moderator"], line["dataset"]) for line in [*lines, *noise] if _beyond_chance(line)
    }
    for (moderator, dataset), spots in step.spots.items():
        if (moderator, dataset) not in varying - changed:
            yield from ({"moderator": moderator, "dataset": dataset} | spot for spot in spots)


def _paired(step: Step, moderator: str) -> tuple[list[Row], list[Row]]:
    """The moderator's rows of `changes` and of `flip_noise`, which share one correction."""
    own = {d: each for (name, d), each in step.shared.items() if name == moderator and each.paired}
    lines = [
        {"moderator": moderator, "dataset": dataset, "paired": True} | line
        for dataset, shared in own.items()
        for line in shared.lines
    ]
    noise = [shared.noise for shared in own.values() if shared.noise]
    # The few second answers would show nothing on an even share of the error rate.
    weights = [1.0] * len(lines) + [max(len(lines) * _FOR_NOISE / len(noise), 1) for _ in noise]
    judged = list(corrected([*lines, *noise], weights))
    return (
        [line | {"notable": _beyond_chance(line)} for line in judged[: len(lines)]],
        [in_words(line) for line in judged[len(lines) :]],
    )


def _unpaired(
    step: Step, moderator: str, before: pl.DataFrame, after: pl.DataFrame, wobble: float
) -> tuple[list[Row], list[Row]]:
    """The moderator's rows of `changes` and of `change_notes`."""
    lines: list[Row] = []
    notes: list[Row] = []
    sides = {}
    for dataset, was in step.datasets.items():
        old = before.filter(moderator=step.moderators[moderator], dataset=was)
        new = after.filter(moderator=moderator, dataset=dataset)
        if not (old.height and new.height and (shared := step.of(moderator, dataset)).unpaired):
            continue
        sides[dataset], names = (old, new), {"moderator": moderator, "dataset": dataset}
        lines += [names | line for line in unpaired_changes(old, new, shared, wobble)]
        said = [*remarks(None, old, "the earlier audit"), *remarks(old, new, "the later audit")]
        notes += [names | {"kind": "data", "sentence": sentence} for sentence in said]
        notes += [
            names | {"kind": "warning", "sentence": s} for s in volume(old, new, "the later audit")
        ]
        if dataset in step.evidence[moderator].same_files:
            notes.append(names | {"kind": "same_texts", "sentence": SAME_TEXTS})
    lines = list(corrected(lines, _weights(lines)))
    for line in lines:
        line |= {"paired": False, "notable": line.pop("large") and _beyond_chance(line)}
        if line["notable"]:
            line["note"] = explanation(line, *sides[line["dataset"]])
    moves = [line for line in lines if line["notable"] and needs_cause(line)]
    if lines and (cause := step.evidence[moderator].cause(moves)):
        notes.insert(0, {"moderator": moderator, "kind": "cause", "sentence": cause})
    return [{key: value for key, value in line.items() if key != "reach"} for line in lines], notes


def _weights(lines: list[Row]) -> np.ndarray:
    tested = np.array([line["p"] is not None for line in lines], dtype=np.float64)
    foremost = [line["slice_by"] == ALL and line["metric"] in FOREMOST for line in lines]
    return with_half_for(np.array(foremost, dtype=bool), tested).clip(min=1)


def _beyond_chance(line: Row) -> bool:
    return line["p_adjusted"] is not None and line["p_adjusted"] < 0.05
