"""Drawing texts to label, with chances that make all figures tight at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from modaudit.sampling.labels.risk import risk
from modaudit.sampling.labels.traffic import Traffic
from modaudit.stats.estimate import Flags, Floats, Integers, ratio

# How much each figure's variance counts, once it is divided by the least that it could be.
# Recall and prevalence count 1. Precision concerns few texts, so less serves it well: about a
# fifth to a third of the labels go to flagged texts, and more of them the more are flagged.
_PRECISION_RANGE, _PRECISION_PER_FLAG_RATE = (0.27, 0.6), 18.0
_BY_TEXTS = 0.5  # the same figures without the user's weights, for the counts of texts
_FOR_SLICES = 0.4  # labels that all slices of one kind would get, for one that the whole gets
_SLICE_POWER = 0.25  # of a slice's size, in sharing those out (Bankier's power allocation)
_ENOUGH_HATE = 30  # hateful texts. No sample gives a tight recall for a slice with fewer
_LEAST_CHANCE = 0.02  # of a simple random sample's


@dataclass(frozen=True)
class NextDraw:
    """A draw that tops up the earlier ones. Arrays have an entry a text."""

    traffic: Traffic
    label: Integers  # from random samples only
    earlier: Floats  # the chance of having been taken before
    taken: Flags  # drawn before, or labelled in the dataset itself

    @cached_property
    def available(self) -> Flags:
        return self.traffic.has_text & ~self.taken

    @cached_property
    def risk(self) -> Floats:
        return risk(self.traffic, self.label)

    @cached_property
    def size(self) -> Floats:
        """What each text's chance should be in proportion to (Neyman's rule, for many figures)."""
        traffic = self.traffic
        need = self._need(np.arange(traffic.size))
        hate = np.array([self.risk[part.rows].sum() for part in traffic.slices])
        power = np.array([len(part.rows) ** _SLICE_POWER for part in traffic.slices])
        kinds = np.array([part.by for part in traffic.slices])
        for part, own, expected in zip(traffic.slices, power, hate, strict=True):
            share = _FOR_SLICES * own / power[kinds == part.by].sum() / len(set(kinds)) ** 0.5
            share *= min(expected / _ENOUGH_HATE, 1)
            need[part.rows] += share**2 * self._need(part.rows)
        return np.sqrt(need)

    def chances(self, count: int) -> Floats:
        """Each text's chance in a draw of `count`; for one that is taken, the chance it would have.

        Rounded as they are stored, so that the stored chances are the true ones.
        """
        found = top_up(self.size, self.earlier, self.available.astype(float), count)
        return (found * self.traffic.has_text).astype(np.float32).astype(np.float64)

    def select(self, chances: Floats, count: int, random: np.random.Generator) -> Integers:
        """Rows in a random order. The draw is spread evenly over the decisions and the risk."""
        rows = random.permutation(np.flatnonzero(self.available))
        certain, rest = rows[chances[rows] >= 1], rows[chances[rows] < 1]
        rest = rest[np.argsort(self.traffic.pattern[rest] + self.risk[rest], kind="stable")]
        drawn = rest[pivotal(chances[rest], count - len(certain), random)]
        return random.permutation(np.concatenate([certain, drawn]))

    def _need(self, rows: Integers) -> Floats:
        """The squares of the shares of the labels that these rows should get, for them alone."""
        traffic = self.traffic
        chance, need = self.risk[rows], np.zeros(len(rows))
        spread = np.sqrt(chance * (1 - chance)) * traffic.has_text[rows]
        units = [(traffic.weight[rows], 1.0)]
        units += [(np.ones(len(rows)), _BY_TEXTS)] if traffic.weighted else []
        for weight, importance in units:
            deviation, hate = weight * spread, weight * chance
            need += importance * _shares(deviation) ** 2
            for each in traffic.decisions.values():
                flagged, answered = each.flagged[rows], each.answered[rows]
                recall = np.nan_to_num(ratio(hate @ flagged, hate @ answered))
                flag_rate = flagged.sum() / max(answered.sum(), 1)
                precision = np.clip(_PRECISION_PER_FLAG_RATE * flag_rate, *_PRECISION_RANGE)
                own = (precision * _shares(deviation * flagged)) ** 2
                own += _shares(deviation * answered * abs(flagged - recall)) ** 2
                need += importance * own / len(traffic.decisions)
        return _shares(np.sqrt(need)) ** 2


def top_up(size: Floats, earlier: Floats, available: Floats, count: float) -> Floats:
    """Chances that bring the total ones as near as can be to a multiple of `size`.

    `available` says how many texts that can still be drawn each entry stands for.
    """
    if count >= available.sum():
        return np.ones(len(size))
    floor, room = _LEAST_CHANCE * count / available.sum(), np.maximum(1 - earlier, 1e-12)
    start, slope = earlier / room, size / room

    def at(multiple: float) -> Floats:
        return (multiple * slope - start).clip(floor, 1)

    low, high = 0.0, count / float(size @ available)
    while at(high) @ available < count:
        low, high = high, 2 * high
    return at(brentq(lambda multiple: at(multiple) @ available - count, low, high, rtol=1e-10))


def pivotal(chances: Floats, count: int, random: np.random.Generator) -> Integers:
    """Positions of `count` entries, each with its chance (Deville's ordered pivotal method).

    One falls in each unit of the summed chances. An entry that straddles two is never taken twice.
    """
    if count <= 0 or not len(chances):
        return np.zeros(0, dtype=np.int64)
    ends = np.cumsum(chances)
    ends *= count / ends[-1]
    drawn: list[int] = []
    for unit, point in enumerate(random.random(count)):
        first = int(np.searchsorted(ends, unit, side="right"))
        before, after = unit - (ends[first - 1] if first else 0), min(ends[first] - unit, 1)
        own = 0.0 if drawn[-1:] == [first] else after / (1 - before)
        if point < own:
            drawn.append(first)
        else:
            at = unit + after + (1 - after) * (point - own) / (1 - own)
            drawn.append(min(int(np.searchsorted(ends, at, side="right")), len(ends) - 1))
    return np.array(drawn)


def _shares(values: Floats) -> Floats:
    return values / (values.sum() or 1)
