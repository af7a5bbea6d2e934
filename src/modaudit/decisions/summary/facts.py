"""What the public tables say about one dataset."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from modaudit.decisions.chance import Overall
from modaudit.decisions.rows import Row, moderators_of
from modaudit.results import DatasetRecord, Results
from modaudit.results.schema import REGISTRY

_FEWEST_TO_NAME = 20  # independent texts, for a group without a finding


@dataclass(frozen=True)
class Facts:
    results: Results
    dataset: str

    def table(self, name: str, **equal: object) -> pl.DataFrame:
        """The dataset's rows; none if the table is absent."""
        found = self.results[name] if name in self.results.tables else REGISTRY[name].frame()
        return found.filter(dataset=self.dataset, **equal)

    @property
    def record(self) -> DatasetRecord:
        return self.results.manifest.datasets[self.dataset]

    @cached_property
    def moderators(self) -> list[str]:
        return moderators_of(self.results, self.dataset)

    @cached_property
    def overall(self) -> dict[str, Overall]:
        return {name: Overall.of(self.results, name, self.dataset) for name in self.moderators}

    def figures(self, metric: str) -> list[Row]:
        """The moderators' overall rows that have a value, the highest first."""
        rows = [own.rows[metric] for own in self.overall.values() if own[metric].low is not None]
        return sorted(rows, key=lambda row: -round(row["estimate"], 9))

    @cached_property
    def near_chance(self) -> list[str]:
        return [name for name, own in self.overall.items() if own.near_chance]

    def has_caveat(self, kind: str) -> bool:
        return not self.table("caveats", kind=kind).is_empty()

    def groups(self, moderator: str, metric: str) -> list[Row]:
        """Rows of `metrics` by falling rate, with `is_finding`. None leads just by being small."""
        where = {"moderator": moderator, "slice_by": "group", "metric": metric}
        found = self.table("findings", **where)["slice"].implode()
        groups = self.table("metrics", **where).drop_nulls("low")
        groups = groups.with_columns(is_finding=pl.col("slice").is_in(found))
        is_large = pl.col("clusters") >= _FEWEST_TO_NAME
        order = -pl.col("estimate").round(9), ~pl.col("is_finding"), "slice"
        return groups.filter(pl.col("is_finding") | is_large).sort(order).to_dicts()


def is_wide(figure: Row, width: float = 0.2) -> bool:
    """Whether the figure would mislead without its interval."""
    return bool(figure["high"] - figure["low"] > width)
