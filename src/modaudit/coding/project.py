"""A results folder's sample of errors, and the way to its codings."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl

from modaudit.coding import rounds
from modaudit.coding.codebook import Codebook, copy_built_in
from modaudit.coding.protocol import Codings, SampledItem
from modaudit.coding.store import open_store
from modaudit.errors import InputError
from modaudit.results import Results
from modaudit.sampling.errors import CodingSettings


class CodingProject:
    """The coding of one results folder."""

    def __init__(self, folder: Path, results: Results) -> None:
        self.folder = folder
        self.results = results
        self.settings = CodingSettings.parse(
            results.manifest.settings.get("coding") or {}, where=f"{folder}: coding"
        )
        self.sample: dict[str, SampledItem] = {}
        if "coding_sample" in results.tables:
            for row in results["coding_sample"].iter_rows(named=True):
                key = row["moderator"], row["dataset"], row["text_hash"], row["error"]
                item = rounds.new_item(*key)
                kept = bool(row.get("kept"))
                self.sample[item.id] = SampledItem(
                    item, row["item_id"], row["population"], kept, row.get("weight") or 1.0
                )

    @classmethod
    def open(cls, folder: Path) -> Self:
        """For people who are about to code."""
        project = cls(folder, Results.read(folder))
        if project.results.manifest.public:
            raise InputError(
                f"{folder} was written with --public and holds no texts to code. Run the audit "
                "again without --public; stored answers cost nothing."
            )
        if not project.sample:
            raise InputError(
                f"{folder} has no errors to code. They are drawn when an audit runs the experiment "
                '"explain" on labelled texts, with a [coding] share above 0, and finds errors.'
            )
        copy_built_in(folder)
        return project

    def rows(
        self, name: str, sample: Mapping[str, SampledItem] | None = None
    ) -> list[dict[str, Any]]:
        """The rows of a result table that are about the sample, with the key `item` added."""
        sample = sample or self.sample
        if not sample or name not in self.results.tables:
            return []
        table = self.results[name]
        keys = pl.DataFrame(
            [(key, d.item.moderator, d.item.dataset, d.item_id) for key, d in sample.items()],
            ["item", "moderator", "dataset", "item_id"],
            orient="row",
        )
        shared = [column for column in keys.columns[1:] if column in table.columns]
        near = table.filter(pl.col("item_id").is_in(keys["item_id"].implode()))
        return near.cast(dict.fromkeys(shared, pl.String)).join(keys, on=shared).to_dicts()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Codings]:
        codebook = Codebook.read(self.folder)
        with open_store(self.folder, write=write) as store:
            yield Codings(store, codebook, self.sample, self.settings, self.results.manifest.seed)

    def reveal(self, *, is_new_sample: bool = False) -> None:
        """Lock the finished rounds before they are shown. With none, nothing is written."""
        with self.transaction() as codings:
            finished = codings.finished_rounds()
        if finished:
            with self.transaction(write=True) as codings:
                if is_new_sample:
                    codings.hold_last_items()
                codings.reveal()
