"""Testing sets of rows on clusters that had no part in choosing them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from modaudit.stats.estimate import Estimate, Estimates, Flags, Floats, Integers, kish, ratio, sums
from modaudit.stats.gaps import fisher
from modaudit.stats.rates import Outcomes, Rates, Tally, rate
from modaudit.stats.spots.sample import Sample

_GAIN_TO_BE_FOUND = 13.0  # in each half; a spot with this much is found nine times in ten
_LEAST_KNOWN_ROWS = 20
_EXPLAINED = 2 / 3
_FEWEST_CLUSTERS = 5
ALIKE = 0.6
_NESTED = 0.9  # of a set's rows
_CHANCE = 0.05


class Test(NamedTuple):
    rate: Estimate
    rest: Estimate
    share_of_hits: Estimate
    share_of_rows: float
    p: float  # two-sided, as for findings; NaN for a set too small to test
    is_far_above: bool


def confirm(sets: Sequence[Flags], sample: Sample, least_gap: float) -> list[Test]:
    """Each set against the other rows. It must also stand out beyond the sets before it."""
    data = Outcomes(sample.hit.astype(np.int64), 2, sample.weight, sample.cluster)
    weight = sample.weight * np.where(sample.hit, sample.odds_factor, 1)
    hits = sample[sample.hit]
    tests, left = [], np.ones(len(sample.hit), dtype=bool)
    for rows in sets:
        own, rest = _rates(data, rows), _rates(data, ~rows)
        p = _p(own, rest)
        if not left.all():
            p = max(p, _p(_rates(data, rows & left), _rates(data, ~rows & left)))
        if len(np.unique(sample.cluster[rows])) < _FEWEST_CLUSTERS:
            p = np.nan
        left &= ~rows
        tests.append(
            Test(
                _estimate(sample, own),
                _estimate(sample, rest),
                rate(rows[sample.hit], weights=hits.weight, clusters=hits.cluster),
                float(np.average(rows, weights=weight)),
                p,
                bool(sample.is_far_above(own.share, rest.share, least_gap)[0]),
            )
        )
    return tests


def is_mere_part(rows: Flags, larger: Flags, sample: Sample, held: Flags) -> bool:
    """Whether `rows` lie in a larger set, and do not stand out from it in the `held` rows."""
    size = np.count_nonzero(rows)
    if size >= np.count_nonzero(larger) or np.count_nonzero(rows & larger) < _NESTED * size:
        return False
    data = Outcomes(sample.hit.astype(np.int64), 2, sample.weight, sample.cluster)
    return _p(_rates(data, rows & held), _rates(data, larger & ~rows & held)) > _CHANCE


def overlap(shared: ArrayLike, one: ArrayLike, other: int, total: int) -> Floats:
    """From counts: the rows in both sets, of those in either; or, if less, so for those outside.

    Any two sets that hold most of the rows share most of them, which makes them no more alike.
    """
    both = np.asarray(shared, dtype=np.float64)
    either = np.add(one, other) - both
    return np.nan_to_num(np.minimum(ratio(both, either), ratio(total - either, total - both)))


def _rates(data: Outcomes, rows: Flags) -> Rates:
    return Tally.of(data, [np.flatnonzero(rows)]).rate([1], [0])


def _p(own: Rates, rest: Rates) -> float:
    return float(fisher(own, rest)[0]) if own.share[0] > rest.share[0] else 1.0


def _estimate(sample: Sample, rates: Rates) -> Estimate:
    return Estimates(*map(sample.rate, rates.interval())).single(int(rates.rows[0]))


def unseen_rate(sample: Sample, part: float, least_gap: float) -> float:
    """The rate up to which a spot with this part of the rows may well be missed; 1 for any."""
    size = kish(sums(sample.cluster, sample.weight)) * part / 2
    usual = float(np.average(sample.hit, weights=sample.weight))
    shares = np.linspace(usual, 1, 500)
    pooled = part * shares + (1 - part) * usual
    gain = sum(
        count * (rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled))
        for share, count in ((shares, size), (usual, size * (1 - part) / part))
    )
    # A rate just at the least gap is measured below it half of the time.
    cautious = (shares - 1.3 * np.sqrt(shares * (1 - shares) / size)).clip(0, 1)
    found = shares[(gain >= _GAIN_TO_BE_FOUND) & sample.is_far_above(cautious, usual, least_gap)]
    return float(sample.rate(found[0])) if len(found) else 1.0


def explaining(rows: Flags, known: Sequence[Integers], sample: Sample) -> list[int]:
    """Which of the `known` sets account for the high rate of `rows`, if they do; the most first.

    They do if one is nearly the same set, or if two thirds of the excess would stay with each
    row at the rate of its worst set.
    """
    hit, weight = sample.hit, sample.weight
    usual, size = np.average(hit, weights=weight), np.count_nonzero(rows)
    excess, worst = np.zeros(len(hit)), np.full(len(hit), len(known))
    for at, members in enumerate(known):
        shared = np.count_nonzero(rows[members])
        if overlap(shared, len(members), int(size), len(rows)) >= ALIKE:
            return [at]
        if len(members) >= _LEAST_KNOWN_ROWS:
            own = np.average(hit[members], weights=weight[members]) - usual
            worse = members[(worst[members] == len(known)) | (excess[members] < own)]
            excess[worse], worst[worse] = own, at
    parts = sums(worst[rows], (weight * excess)[rows], len(known) + 1)
    needed = _EXPLAINED * (weight[rows] @ (hit[rows] - usual))
    if not 0 < needed <= parts.sum():
        return []
    order = np.argsort(-parts.round(9), kind="stable")
    return [int(at) for at in order[: np.searchsorted(parts[order].clip(0).cumsum(), needed) + 1]]
