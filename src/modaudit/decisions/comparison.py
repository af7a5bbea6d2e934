"""What changed between two audits, on the texts that both scored."""

import polars as pl

from modaudit.decisions.changes import BOTH_ANSWERED, changes, corrected, flips
from modaudit.decisions.pairing import Pairing
from modaudit.decisions.rows import Row
from modaudit.errors import InputError, listing
from modaudit.results import Results
from modaudit.results.tables import CHANGES, DIFFERENCES, FLIPS


def compare(before: Results, after: Results) -> dict[str, pl.DataFrame]:
    """The tables `changes`, `flips` and `differences`."""
    pairing = Pairing(before, after)
    for noun, paired in (("moderators", pairing.moderators), ("datasets", pairing.datasets)):
        if not paired:
            old, new = (listing(getattr(side.manifest, noun)) for side in (before, after))
            raise InputError(
                f"The audits have no {noun} in common: {old} against {new}. They are paired by "
                "name, so name them alike in both audit files and run those again."
            )
    changed: dict[str, list[Row]] = {}
    flipped, shared = [], 0
    for pair in pairing.pairs():
        rows, names = pair.rows, {"moderator": pair.moderator, "dataset": pair.dataset}
        shared += rows.select(BOTH_ANSWERED.sum()).item()
        lines = changes(rows, scores=all(rows[f"score_{s}"].count() for s in ("before", "after")))
        changed.setdefault(pair.moderator, []).extend(names | line for line in lines)
        flipped.append(FLIPS.checked(flips(rows), moderator=pair.moderator))
    if not shared:
        raise InputError(
            "No text has an answer from the same moderator in both audits, so there is nothing "
            "to pair. Audit the same dataset twice, with the same seed and sample."
        )
    return {
        "changes": CHANGES.frame(line for lines in changed.values() for line in corrected(lines)),
        "flips": pl.concat(flipped),
        "differences": DIFFERENCES.frame(each._asdict() for each in pairing.differences),
    }
