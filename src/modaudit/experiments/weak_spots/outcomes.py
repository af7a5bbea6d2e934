"""What is searched for in a dataset: each moderator's two errors, or their disagreements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from modaudit.results.tables import DISAGREEMENT
from modaudit.sampling.labels.design import LabelDesign
from modaudit.sampling.spots.finding import outsized
from modaudit.stats.confusion import BENIGN, HATEFUL, UNLABELLED
from modaudit.stats.estimate import Flags, Floats, Integers
from modaudit.status import MISSING

_MOST_FOR_ALL_PAIRS = 3  # of more moderators, each is set against the first


@dataclass(frozen=True)
class Outcome:
    """The arrays have an entry a text. The weight is 0 where a text does not count."""

    moderator: str
    error: str
    other: str | None
    hit: Flags
    weight: Floats
    unanswered: Flags
    missing: int  # in the whole dataset
    left_out: int = 0
    outsized: int = 0

    def within(self, rows: Integers, factor: Floats) -> "Outcome":
        """On some of the texts, each of which stands for `factor` of them."""
        weight = self.weight[rows] * factor
        left_out = np.count_nonzero(self.weight) - np.count_nonzero(weight)
        hit, unanswered = self.hit[rows], self.unanswered[rows]
        return replace(self, hit=hit, weight=weight, unanswered=unanswered, left_out=int(left_out))

    def without_outsized(self, size: Floats, cluster: Integers) -> "Outcome":
        rows = outsized(self.hit, size * (self.weight > 0), cluster)
        return replace(self, weight=self.weight * ~rows, outsized=int(rows.sum()))


def errors(scores: dict[str, pl.DataFrame]) -> Iterator[Outcome]:
    for name, own in scores.items():
        label = own["label"].fill_null(UNLABELLED).to_numpy()
        yield from _both(name, own, label, _weight(own))


def sampled_errors(design: LabelDesign) -> Iterator[Outcome]:
    weight = np.zeros(design.traffic.size)
    weight[design.sample.labelled] = design.sample.expansion
    for name, own in design.traffic.scores.items():
        yield from _both(name, own, design.label, weight * design.answered(name).rows)


def disagreements(scores: dict[str, pl.DataFrame]) -> Iterator[Outcome]:
    names = list(scores)
    pairs = [*combinations(names, 2)]
    for pair in pairs if len(names) <= _MOST_FOR_ALL_PAIRS else pairs[: len(names) - 1]:
        weights = np.array([_weight(scores[name]) for name in pair])
        # Moderators are asked in one order, so the largest weight is that of the shortest sample.
        weight = weights.max(axis=0) * weights.all(axis=0)
        missing = _is_missing(scores[pair[0]]) | _is_missing(scores[pair[1]])
        for one, other in (pair, pair[::-1]):
            hit = _flagged(scores[one]) & ~_flagged(scores[other])
            yield Outcome(one, DISAGREEMENT, other, hit, weight, missing, int(missing.sum()))


def _both(name: str, scores: pl.DataFrame, label: Integers, weight: Floats) -> Iterator[Outcome]:
    flagged, missing = _flagged(scores), _is_missing(scores)
    for error, truth, hit in (("fp", BENIGN, flagged), ("fn", HATEFUL, ~flagged)):
        among = label == truth
        unanswered = missing & among
        yield Outcome(name, error, None, hit, weight * among, unanswered, int(unanswered.sum()))


def _flagged(scores: pl.DataFrame) -> Flags:
    return scores["flagged"].fill_null(False).to_numpy()


def _is_missing(scores: pl.DataFrame) -> Flags:
    return scores["status"].is_in([status.value for status in MISSING]).to_numpy()


def _weight(scores: pl.DataFrame) -> Floats:
    counted = scores["flagged"].is_not_null() & scores["evaluated"]
    return np.where(counted.to_numpy(), scores["weight"].to_numpy(), 0)
