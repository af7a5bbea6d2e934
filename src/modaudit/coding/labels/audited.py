"""The results that a label sample belongs to, and its draws matched with their texts."""

from pathlib import Path

import polars as pl

from modaudit.coding.labels.summary import Labels
from modaudit.errors import InputError
from modaudit.results import Results
from modaudit.sampling.labels.drawn import Drawn, match
from modaudit.stats.estimate import Floats


def drawn_in(items: pl.DataFrame, labels: Labels | None, dataset: str) -> tuple[Drawn, Floats]:
    if labels is None:
        return match(items, [], pl.DataFrame(schema={"item_id": pl.String, "text": pl.String}))
    draws = [(each.number, each.chances) for each in labels.draws if each.dataset == dataset]
    return match(items, draws, labels.texts.filter(dataset=dataset))


def scored_results(folder: Path) -> Results:
    results = Results.read(folder)
    if results.manifest.public:
        raise InputError(
            f"{folder} was written with --public and holds no texts to label. Run the audit again "
            "without --public; stored answers cost nothing."
        )
    if "metrics" not in results.tables:
        raise InputError(
            f'{folder} has no scores. Run the audit with the experiment "performance".'
        )
    return results
