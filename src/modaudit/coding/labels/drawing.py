"""Adding a draw to a results folder's label sample."""

from pathlib import Path

import numpy as np
import polars as pl

from modaudit.coding.labels.audited import drawn_in, scored_results
from modaudit.coding.labels.store import add_draw
from modaudit.coding.labels.summary import read_labels
from modaudit.errors import InputError, listing, suggest
from modaudit.results import Results
from modaudit.results.label_samples import with_label_strata
from modaudit.sampling.labels.design import LabelDesign
from modaudit.sampling.labels.draw import NextDraw
from modaudit.sampling.labels.drawn import to_store, with_decisions
from modaudit.sampling.labels.traffic import Traffic

_MOST_A_DRAW = 100_000


class Drawing:
    """The next draw from one dataset of a folder."""

    def __init__(self, folder: Path, dataset: str | None) -> None:
        self.folder = folder
        self.results = results = scored_results(folder)
        self.dataset = _chosen(results, dataset)
        labels = read_labels(folder)
        self._draws = len(labels.draws) if labels else 0
        own = (results[name].filter(dataset=self.dataset) for name in ("items", "scores"))
        self._items = with_decisions(*own)
        drawn, taken = drawn_in(self._items, labels, self.dataset)
        traffic = Traffic.of(results, self.dataset, drawn.empty)
        stratified = self.dataset in with_label_strata(results)
        self.design = design = LabelDesign(traffic, drawn, stratified)
        _check_answers(design.auxiliary, self.dataset)
        self.next = NextDraw(
            design.auxiliary,
            design.label if stratified else drawn.label,
            design.given_chance + (1 - design.given_chance) * taken,
            design.given | (drawn.draw > 0),
        )
        if not self.next.available.any():
            raise InputError(f'Every text of "{self.dataset}" has a label or is drawn already.')

    def add(self, count: int, seed: int | None) -> None:
        """Takes all that are left, if those are fewer."""
        if count > _MOST_A_DRAW:
            raise InputError(f"One draw takes at most {_MOST_A_DRAW:,} texts. Lower --n.")
        seed = self.results.manifest.seed if seed is None else seed
        # Its place among the dataset's draws counts too, so that one seed serves all of them.
        random = np.random.default_rng([seed, int(np.count_nonzero(self.design.drawn.draw))])
        chances, items = self.next.chances(count), self._items
        add_draw(
            self.folder,
            self.dataset,
            seed=seed,
            chances=to_store(items, chances),
            texts=items["item_id", "text"][self.next.select(chances, count, random)],
            after=self._draws,
        )


def _chosen(results: Results, dataset: str | None) -> str:
    names = results["scores"]["dataset"].unique(maintain_order=True).to_list()
    if dataset is None:
        lacking = results["items"].filter(pl.col("label").is_null())["dataset"].unique()
        names = [name for name in names if name in lacking] or names[:1]
        if len(names) > 1:
            raise InputError(f"Name the dataset to draw from with --dataset: {listing(names)}.")
        return str(names[0])
    if dataset not in names:
        raise InputError(
            f'No moderator has scored a dataset "{dataset}". {suggest(dataset, names)}'
        )
    return dataset


def _check_answers(traffic: Traffic, dataset: str) -> None:
    if not any(each.answered.any() for each in traffic.decisions.values()):
        raise InputError(
            f'A draw needs a moderator that was asked about all texts of "{dataset}". Finish the '
            "run, without `precision` or `allocate`. To pay for fewer texts, use `sample` instead."
        )
