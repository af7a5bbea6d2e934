"""Audits in time order, read one after another into series of figures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from modaudit.decisions.pairing import counterparts
from modaudit.decisions.rows import Row
from modaudit.decisions.watch.figures import figures_of
from modaudit.decisions.watch.names import common_name, successors
from modaudit.decisions.watch.step import Step, kinds
from modaudit.results import Manifest, Results


@dataclass
class Series:
    """Moderators and datasets go by one name each in `figures`, whatever each audit calls them."""

    manifests: dict[str, Manifest] = field(default_factory=dict)  # by audit
    figures: list[pl.DataFrame] = field(default_factory=list)  # with `fresh`, the part that is new
    steps: dict[int, Step] = field(default_factory=dict)  # by the position of their later audit
    names: list[dict[str, dict[str, str]]] = field(default_factory=list)  # column, own name: ours

    @classmethod
    def read(cls, audits: Iterable[tuple[str, Results]]) -> "Series":
        """Holds two audits at a time."""
        series, previous = cls(), None
        lines: dict[str, list[dict[int, str]]] = {"moderator": [], "dataset": []}
        kind_of: dict[str, str] = {}
        for position, (name, results) in enumerate(audits):
            figures = figures_of(results, name)
            fresh: dict[tuple[str, str], float] = {}
            if previous is not None:
                step = series.steps[position] = Step(previous, results, with_flips=False)
                fresh = {names: (1 - own.part) * own.unpaired for names, own in step.shared.items()}
            pairs = figures.select("moderator", "dataset").iter_rows()
            parts = pl.Series([fresh.get(pair, 1.0) for pair in pairs], dtype=pl.Float64)
            series.figures.append(figures.with_columns(fresh=parts))
            series.manifests[name], previous = results.manifest, results

            moderators, datasets = list(results.manifest.moderators), kinds(results)
            known = {column: _latest(own) for column, own in lines.items()}
            earlier = {
                "moderator": counterparts([*known["moderator"]], moderators),
                "dataset": successors({old: kind_of[old] for old in known["dataset"]}, datasets),
            }
            kind_of |= datasets
            for column, present in (("moderator", moderators), ("dataset", datasets)):
                for own in present:
                    if own in earlier[column]:
                        known[column][earlier[column][own]][position] = own
                    else:
                        lines[column].append({position: own})
        series._rename(lines)
        return series

    def paired_lines(self, position: int) -> Iterator[Row]:
        """The changes on the texts that an audit shares with the one before."""
        names = self.names[position]
        for (moderator, dataset), shared in self.steps[position].shared.items():
            ours = {
                "moderator": names["moderator"][moderator],
                "dataset": names["dataset"][dataset],
            }
            yield from (ours | line for line in shared.lines if shared.paired)

    def _rename(self, lines: dict[str, list[dict[int, str]]]) -> None:
        self.names = [{column: {} for column in lines} for _ in self.figures]
        for column, own in lines.items():
            taken: set[str] = set()
            for line in own:
                name = common_name([*line.values()])
                numbered = (name if n == 1 else f"{name} ({n})" for n in count(1))
                taken.add(free := next(each for each in numbered if each not in taken))
                for position, given in line.items():
                    self.names[position][column][given] = free
        self.figures = [
            figures.with_columns(pl.col(column).replace(new) for column, new in names.items())
            for figures, names in zip(self.figures, self.names, strict=True)
        ]


def _latest(lines: list[dict[int, str]]) -> dict[str, dict[int, str]]:
    """Each line by its latest name."""
    return {line[max(line)]: line for line in lines}
