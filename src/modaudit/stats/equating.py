"""Putting one moderator's scores, or its threshold, on the footing of another's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from modaudit.stats.estimate import Floats

Mapping = Callable[[Floats], Floats]

_EDGE = 1e-9  # keeps a score of 0 or 1 finite under a link
_SAME = 1e-6
_LEVELS_FOR_RANKS = 20
_LINKS: dict[str, tuple[Mapping, Mapping]] = {
    "linear": (np.asarray, np.asarray),
    "logit": (lambda scores: logit(scores.clip(_EDGE, 1 - _EDGE)), expit),
    "log": (lambda scores: np.log(scores.clip(_EDGE)), lambda logs: np.exp(logs.clip(max=0))),
}


class Equating(NamedTuple):
    method: str  # "none", a link, or "ranks"
    apply: Mapping  # from the later scale to the earlier
    correlation: float  # of the earlier scores with the equated ones


def equate(before: Floats, after: Floats) -> Equating:
    """From two scores for each of some texts.

    The later scores get the earlier ones' mean and spread, under the link that brings them closest.
    Equating by rank could undo a real repair, by lifting whichever texts now lead to the scores
    of those that led before. So it is used only where it fits far better, as after a calibration.
    """
    distinct = np.unique(before + 1j * after)
    distinct = distinct[(distinct != 0) & (distinct != 1 + 1j)]  # most rescalings keep these
    kept = np.count_nonzero(np.abs(distinct.real - distinct.imag) <= _SAME)
    if 2 * kept >= len(distinct) or min(np.ptp(before), np.ptp(after)) <= _SAME:
        return Equating("none", np.asarray, 1.0)

    def error(mapping: Mapping) -> float:
        return float(np.linalg.norm(mapping(after) - before))

    fits = {name: _by_moments(before, after, *link) for name, link in _LINKS.items()}
    method = min(fits, key=lambda name: round(error(fits[name]), 9))
    levels, level = np.unique(after, return_inverse=True)
    if len(levels) >= _LEVELS_FOR_RANKS:
        matches = np.bincount(np.sort(level), np.sort(before)) / np.bincount(level)
        fits["ranks"] = lambda scores: np.interp(scores, levels, matches)
        if 4 * error(fits["ranks"]) + _EDGE < error(fits[method]):
            method = "ranks"
    equated = fits[method](after)
    correlation = np.corrcoef(before, equated)[0, 1] if np.ptp(equated) else 0.0
    return Equating(method, fits[method], float(correlation))


def _by_moments(before: Floats, after: Floats, link: Mapping, inverse: Mapping) -> Mapping:
    old, new = link(before), link(after)
    slope = old.std() / (new.std() or 1.0)
    shift = old.mean() - slope * new.mean()
    return lambda scores: inverse(shift + slope * link(scores))


def cut_for(scores: Floats, weights: Floats, share: float) -> tuple[float, float]:
    """The threshold that comes nearest to flagging this share, and the share above it."""
    levels, level = np.unique(scores, return_inverse=True)
    above = 1 - np.append(0, np.cumsum(np.bincount(level, weights))) / weights.sum()
    nearest = int(np.argmin(np.abs(above - share)))
    return float(np.append(-1, levels)[nearest]), float(above[nearest].clip(0, 1))
