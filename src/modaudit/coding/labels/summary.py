"""The labels as tables, and the raters' agreement."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from modaudit.coding.labels.protocol import Labelling, open_labelling
from modaudit.coding.labels.store import Draw, Text, open_store
from modaudit.results.tables import LABEL_AGREEMENT, RATINGS
from modaudit.stats.agreement import cohen_kappa, krippendorff_alpha

_TEXTS = pl.Schema(
    {
        "draw": pl.Int64,
        "dataset": pl.String,
        "item_id": pl.String,
        "text": pl.String,
        "label": pl.Int8,
    }
)


@dataclass(frozen=True)
class Labels:
    draws: list[Draw]
    texts: pl.DataFrame  # every drawn text, with its final label
    ratings: pl.DataFrame  # a row with a blank label holds a note alone
    shown_ratings: pl.DataFrame  # without the texts that another rater has still to label


def read_labels(folder: Path) -> Labels | None:
    """None before the first draw."""
    with open_store(folder) as store:
        return None if store is None else _labels(Labelling(folder, store))


def labels_to_show(folder: Path) -> Labels | None:
    """For the tables and the report. Labels that count towards agreement are locked first."""
    with open_store(folder) as store:
        if store is None:
            return None
        if not (labelling := Labelling(folder, store)).has_new_pairs():
            return _labels(labelling)
    with open_labelling(folder, write=True) as labelling:
        labelling.store.put_setting("shown", str(labelling.store.last_entry()))
        return _labels(labelling)


def _labels(labelling: Labelling) -> Labels:
    store, awaited = labelling.store, labelling.awaited()
    texts = store.texts.values()
    rows = [(t.draw, t.dataset, t.item_id, store.wording(t), t.final) for t in texts]
    given = [(row, text not in awaited) for text in texts for row in _ratings(text)]
    ratings = RATINGS.frame(row for row, _ in given)
    shown = ratings.filter(pl.Series([is_shown for _, is_shown in given], dtype=pl.Boolean))
    return Labels(store.draws(), pl.DataFrame(rows, _TEXTS, orient="row"), ratings, shown)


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
    """
    datasets = votes.drop_nulls("label").sort("dataset", "item", "rater")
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
    reason = "every text has the same label, so chance alone would agree"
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
        "note": kappa.reason and (reason if twice else "no text has sure labels from two raters"),
    }
