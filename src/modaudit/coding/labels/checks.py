"""Signs that a sheet is another rater's, or that its labelled rows were picked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from modaudit.coding.labels.protocol import Labelling
from modaudit.coding.labels.reading import BLANK
from modaudit.coding.labels.store import Kind, Label, Text
from modaudit.errors import InputError, listing

_CLEAR_SHARE = 0.8  # of a sheet's texts outside the overlap, to name its rater
_SCATTERED = 3  # stretches of rows with no label
_FEW_LABELS = 5  # so few leave no room for that many stretches
_MANY_GAPS, _MANY_SHARE, _VERY_MANY_GAPS = 5, 0.1, 20
_LONG_RUN = 10  # labels of one kind


def check_owner(labelling: Labelling, path: Path, rater: str, texts: Sequence[Text]) -> None:
    """A text that the rater has worked on stays theirs under a new split."""
    owners = labelling.owners()
    single = [text for text in texts if text in owners]
    others = Counter(
        next(iter(text.labels), owners[text])
        for text in single
        if owners[text] != rater and rater not in text.entries["label"]
    )
    if not others:
        return
    likely, count = others.most_common(1)[0]
    hint = f' If the sheet is {likely}\'s, import it with --rater "{likely}".'
    raise InputError(
        f"The work is split, and {others.total():,} of the texts labelled in {path} belong to "
        f"{listing(others)}, not to {listing([rater])}."
        f"{hint * (count >= _CLEAR_SHARE * len(single))} If {rater} did label them, as in a sheet "
        "from before the split, add --force. Nothing was imported."
    )


@dataclass(frozen=True)
class Gaps:
    """The rows with no label between the first and the last that have one."""

    rows: int
    stretches: int
    labels: Counter[Label]

    @classmethod
    def of(cls, cells: Sequence[Label | None]) -> "Gaps":
        filled = [at for at, cell in enumerate(cells) if cell]
        inner = cells[filled[0] : filled[-1]] if filled else []
        stretches = sum(cell is None for cell, _ in groupby(inner))
        return cls(inner.count(None), stretches, Counter(filter(None, cells)))

    @property
    def picked(self) -> Label | None:
        """The label, if the rows that deserve it seem to be the only ones marked."""
        marked, sure = self.labels.total(), [label for label in self.labels if label != "unsure"]
        is_sparse = self.rows > marked
        is_scattered = self.stretches >= _SCATTERED or (is_sparse and marked <= _FEW_LABELS)
        is_one_kind = len(sure) == 1 and (is_sparse or "unsure" not in self.labels)
        return sure[0] if is_scattered and is_one_kind else None

    @property
    def are_many(self) -> bool:
        is_large = self.rows >= _MANY_SHARE * (self.rows + self.labels.total())
        return self.stretches >= (_MANY_GAPS if is_large else _VERY_MANY_GAPS)


def review_gaps(
    labelling: Labelling,
    path: Path,
    kind: Kind,
    rater: str,
    rows: Mapping[Text, Mapping[str, Any]],
    *,
    is_explained: bool,
) -> tuple[int, Label | None]:
    """Refuse a sheet with one kind of row marked. Returns the grounds for a warning.

    These are the count of skipped rows, if large, and a label that seems picked in a sheet that
    was sorted or lost its blank rows. A row whose label is stored already is no gap.
    """
    new = {text: row["label"] for text, row in rows.items() if not text.entry(kind, rater).label}
    if not any(new.values()):
        return 0, None
    cells = {text: row for text, row in rows.items() if row["label"] or text in new}
    if not is_explained:
        _refuse_picked(
            path, Gaps.of([r["label"] for r in cells.values() if r["label"] or r[BLANK]])
        )
    if (gaps := Gaps.of([row["label"] for row in cells.values()])).are_many:
        return gaps.rows, None
    if kind != "label" or len(gaps.labels.keys() - {"unsure"}) > 1:
        return 0, None
    drawn = Gaps.of([new.get(text) for text in labelling.to_do(rater)])
    return 0, drawn.picked if drawn.are_many and drawn.labels.total() >= _LONG_RUN else None


def _refuse_picked(path: Path, gaps: Gaps) -> None:
    if label := gaps.picked:
        other = "benign" if label == "hateful" else "hateful"
        raise InputError(
            f"{path} has {gaps.labels[label]:,} rows marked {label}, none marked {other}, and "
            f"{gaps.rows:,} blank rows scattered between them. If only the {label} ones were "
            f"marked, the figures would say that all texts are {label}. If a blank means {other}, "
            f"delete any rows that nobody read and add --blank {other}. If the blank rows were "
            "skipped, add --blank skip. Nothing was imported."
        )
