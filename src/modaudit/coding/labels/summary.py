"""The labels as tables, and the raters' agreement."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.coding.labels.protocol import Labelling, open_labelling
from modaudit.coding.labels.store import Draw, Text, open_store
from modaudit.results.tables import ALL_ALIKE, HIDDEN_LABELS, LABEL_AGREEMENT, RATINGS
from modaudit.stats.agreement import cohen_kappa, krippendorff_alpha

MARKS = ("hidden", "revised")

_TEXTS = pl.Schema(
    {
        "draw": pl.Int64,
        "dataset": pl.String,
        "item_id": pl.String,
        "text": pl.String,
        "label": pl.Int8,
        "hidden": pl.Boolean,  # its round is unfinished
        "revised": pl.Boolean,  # its labels changed after that round was shown
    }
)


@dataclass(frozen=True)
class Labels:
    draws: list[Draw]
    texts: pl.DataFrame  # every drawn text, with its final label
    ratings: pl.DataFrame  # a row with a blank label holds a note alone
    shown_ratings: pl.DataFrame  # without those of the hidden rounds


def read_labels(folder: Path) -> Labels | None:
    """None before the first draw."""
    with open_store(folder) as store:
        return None if store is None else _labels(Labelling(folder, store))


def labels_to_show(folder: Path) -> Labels | None:
    """For the tables and the report. A finished round is locked before it is in them."""
    with open_store(folder) as store:
        if store is None:
            return None
        labelling = Labelling(folder, store)
        if not any(round_.is_ready for round_ in labelling.rounds().values()):
            return _labels(labelling)
    with open_labelling(folder, write=True) as labelling:
        labelling.reveal()
        return _labels(labelling)


def waiting_notices(folder: Path) -> list[str]:
    """Who is still labelling."""
    with open_store(folder) as store:
        return [] if store is None else Labelling(folder, store).waiting_notices()


def _labels(labelling: Labelling) -> Labels:
    store, hidden = labelling.store, labelling.hidden()
    rows, given = [], []
    for text in store.texts.values():
        seen = text.known if text in hidden else store.raters
        where = text.draw, text.dataset, text.item_id
        marks = text in hidden, _is_revised(text, seen)
        rows.append((*where, store.wording(text), text.final, *marks))
        given += [(row, row["rater"] in seen) for row in _ratings(text)]
    ratings = RATINGS.frame(row for row, _ in given)
    shown = ratings.filter(pl.Series([is_shown for _, is_shown in given], dtype=pl.Boolean))
    return Labels(store.draws(), pl.DataFrame(rows, _TEXTS, orient="row"), ratings, shown)


def _is_revised(text: Text, seen: Container[str]) -> bool:
    """The same labels under another name, as after an import under the wrong one, are no change."""
    if not text.first_shown:
        return False
    first = Counter(text.first_shown.values())
    today = Counter(label for rater, label in text.labels.items() if rater in seen)
    return first != today and max(first.total(), today.total()) > 1


def _ratings(text: Text) -> Iterator[dict[str, Any]]:
    where = {"dataset": text.dataset, "item_id": text.item_id, "draw": text.draw}
    for kind, entries in text.entries.items():
        for rater, entry in entries.items():
            if kind == "consensus" and entry.label != text.settled:
                entry = replace(entry, label=None)  # someone changed it since
            if entry.label or entry.note:
                given = asdict(entry) | {"note": entry.note or None}
                yield {**where, "rater": rater, "kind": kind, **given}


def agreement(votes: pl.DataFrame) -> pl.DataFrame:
    """One row a dataset, from the columns `dataset`, `item`, `rater`, `kind` and `label`.

    `n` counts the texts with two or more sure labels. Of the texts that nobody settled,
    `disputed` counts those whose sure labels differ, and `unsure` those with no sure label.
    A row of the kind `hidden` or `revised` has no label, and marks its text as that.
    """
    counted = pl.col("label").is_not_null() | pl.col("kind").is_in(MARKS)
    datasets = votes.filter(counted).sort("dataset", "item", "rater")
    return LABEL_AGREEMENT.frame(map(_agreement, datasets.partition_by("dataset")))


def _agreement(votes: pl.DataFrame) -> dict[str, Any]:
    own = votes.filter(kind="label")
    sure: dict[int, dict[int, str]] = defaultdict(dict)
    for item, rater, label in own.select("item", "rater", "label").rows():
        if label != "unsure":
            sure[item][rater] = label
    twice = [labels for labels in sure.values() if len(labels) > 1]
    is_one_pair = len({rater for labels in twice for rater in labels}) <= 2
    measure = cohen_kappa if is_one_pair else krippendorff_alpha
    observed, kappa = measure([list(labels.values()) for labels in twice])
    unsettled = set(own["item"]) - set(votes.filter(kind="consensus")["item"])
    hidden, revised = (votes.filter(kind=mark).height for mark in MARKS)
    notes = {
        ALL_ALIKE: twice and kappa.reason,
        "no text has sure labels from two raters": not twice and not hidden,
        HIDDEN_LABELS: hidden,
        f"for {revised:,} text{'s' * (revised > 1)}, labels were given, changed or taken back "
        "after the raters' labels had been compared and shown, so this figure is not blind": (
            twice and revised
        ),
    }
    return {
        "dataset": votes["dataset"][0],
        "statistic": measure.__name__,
        "kappa": kappa.estimate,
        "low": kappa.low,
        "high": kappa.high,
        "observed": observed.estimate,
        "n": len(twice),
        "raters": own["rater"].n_unique(),
        "disputed": sum(len(set(sure.get(item, {}).values())) > 1 for item in unsettled),
        "unsure": len(unsettled - sure.keys()),
        "note": "; ".join(note for note, holds in notes.items() if holds) or None,
    }
