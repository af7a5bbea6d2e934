"""When a series of shares changed, with false alarms held down however long it grows.

At each time, the times since a possible start are tested against those before it. Nothing later
is looked at, so an alarm never moves or vanishes when the series gains a time. The chance of a
false alarm is shared out in advance over times, series and starts (Bonferroni's inequality).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtrc, ndtri

from modaudit.stats.estimate import Floats, Integers, ratio, sums
from modaudit.stats.unpaired import Shares, bisect, evidence, two_sided

FALSE_ALARMS = 0.05
POWER = 0.8

_HALF_SPENT = 12  # the comparisons that together get half of all false alarms
_PLAUSIBLE = 6.0  # how far a start's squared z-score may fall short of the best one's
_WOBBLES = np.geomspace(0.01, 2, 64)
_CAP = 6.25  # on a step's squared z-score, so that one real change does not pass for wobble
_CAPPED_MEAN = chdtr(3, _CAP) + _CAP * chdtrc(1, _CAP)
_ENOUGH = 10  # hits, and others, for a step to say anything of the wobble
_DOUBT = 1.3  # an estimate of the wobble is often too low


class Onset(NamedTuple):
    series: int
    since: int  # the first time of the level that was left
    began: int
    earliest: int  # of the plausible starts
    latest: int
    noticed: int
    p_adjusted: float


class Watched(NamedTuple):
    onsets: list[Onset]
    wobble: Floats  # allowed for at the last time, by series
    level: Floats  # before the last time, since the last onset
    detectable: Floats  # what it had to rise to at the last time, to be noticed with `POWER`


def spent(time: int) -> float:
    """The part of all false alarms that a time from 1 gets. The parts add up to 1."""
    return _HALF_SPENT / ((time + _HALF_SPENT - 1) * (time + _HALF_SPENT))


def watch(
    figures: Shares, priority: Floats, family: Integers, least_wobble: float, least_change: Floats
) -> Watched:
    """`figures` and `priority` are by series, then time; NaN marks a gap.

    A series gets its `priority`'s part of a time's false alarms, so those add up to 1 at most.
    Wobble is the standard deviation of the true log odds from one time to the next. Where the
    earlier steps of a series or its `family` show more than `least_wobble`, that much is allowed.
    """
    share, down, up = np.nan_to_num(np.where(np.isnan(sum(figures)), np.nan, figures))
    count, times = share.shape
    rows, since, onsets = np.arange(count), np.zeros(count, dtype=np.int64), []
    excess = np.zeros((len(_WOBBLES), count))
    wobble, level, detectable = np.full((3, count), np.nan)
    for now in range(1, times):
        wobble = np.maximum(_learnt(excess, family), least_wobble)
        seen = np.s_[:, : now + 1]
        kept = np.arange(now + 1) >= since[:, None]
        before_up, after_up, before_down, after_down = (
            side
            for size in (up, down)
            for side in _split(
                share[seen], _widened(size[seen], share[seen], wobble[:, None]) * kept
            )
        )
        z = np.fmax(evidence(*before_up, *after_down), evidence(*after_up, *before_down))
        usable = (before_up[1] > 0) & (up[:, 1 : now + 1] > 0) & (up[:, [now]] > 0)
        z = np.where(usable & (abs(after_up[0] - before_up[0]) >= least_change[:, None]), z, 0)

        # Recent starts get the most, since an older one has more times to show itself in.
        length = np.arange(now, 0, -1)
        parts = usable / (length * (length + 1))
        parts = ratio(parts, parts.sum(axis=1, keepdims=True)) * priority[:, [now]] * spent(now)
        p = np.nan_to_num(ratio(two_sided(z), parts), nan=1).min(axis=1)
        if now == times - 1:
            level = before_up[0][:, -1]
            needed = ndtri(POWER) - ndtri(FALSE_ALARMS * parts[:, -1] / 2)
            found = _detectable(level, before_up[1][:, -1], down[:, now], wobble, needed)
            detectable = np.where(parts[:, -1] > 0, np.maximum(found, level + least_change), np.nan)

        alarmed = p < FALSE_ALARMS
        for row in rows[alarmed].tolist():
            squares = z[row] ** 2
            starts = (1 + np.flatnonzero(squares > max(squares.max() - _PLAUSIBLE, 0))).tolist()
            began = 1 + int(squares.argmax())
            onsets.append(Onset(row, int(since[row]), began, starts[0], starts[-1], now, p[row]))
            since[row] = began
        step = np.s_[:, now - 1 : now + 1]
        excess += ~alarmed * _excess(share[step], np.minimum(down[step], up[step]))
    return Watched(onsets, wobble, level, detectable.clip(max=1))


def _widened(size: Floats, share: Floats, wobble: Floats) -> Floats:
    return size / (1 + size * wobble**2 * share * (1 - share))


def _split(share: Floats, size: Floats) -> list[tuple[Floats, Floats]]:
    """The pooled share and size before each start, and from it on."""
    both = np.array([share * size, size])
    before, after = both.cumsum(axis=2)[..., :-1], both[..., ::-1].cumsum(axis=2)[..., -2::-1]
    return [(ratio(hits, total), total) for hits, total in (before, after)]


def _excess(share: Floats, size: Floats) -> Floats:
    """How much larger a step is than chance and each of `_WOBBLES` would make it on average."""
    hits, others = share * size + 0.5, (1 - share) * size + 0.5
    step, chance = np.diff(np.log(hits / others))[:, 0], (1 / hits + 1 / others).sum(axis=1)
    squares = np.minimum(step**2 / (chance + 2 * _WOBBLES[:, None] ** 2), _CAP)
    excess: Floats = (squares - _CAPPED_MEAN) * (np.minimum(hits, others).min(axis=1) > _ENOUGH)
    return excess


def _learnt(excess: Floats, family: Integers) -> Floats:
    """The wobble that explains the steps so far, but for one in a family or two in a series."""
    pooled = np.array([sums(family, row)[family] for row in excess])
    outlier = _CAP - _CAPPED_MEAN + 1e-9
    too_little = (pooled > outlier) | (excess > 2 * outlier)
    wobble: Floats = _DOUBT * np.append(0, _WOBBLES)[too_little.sum(axis=0)]
    return wobble


def _detectable(level: Floats, behind: Floats, size: Floats, wobble: Floats, z: Floats) -> Floats:
    def unseen(risen: Floats) -> np.ndarray:
        return evidence(level, behind, risen, _widened(size, risen, wobble)) < z

    return bisect(unseen, level, np.ones_like(level))
