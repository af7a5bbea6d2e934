"""Strata cut after the draw, by decision and score. They make the scores a control variate."""

import numpy as np

from modaudit.sampling.labels.traffic import Traffic
from modaudit.stats.estimate import Flags, Floats, Integers, sums

_LABELS_A_STRATUM = 20
_FEWEST_LABELS = 5
_MOST_BANDS = 50  # of the scores, within one combination of decisions


def post_strata(traffic: Traffic, given: Integers, chance: Floats, labelled: Flags) -> Integers:
    """Codes from 0, within the `given` strata. No label's value has a say in them."""
    random = labelled & (chance < 1)  # the others stand for themselves alone
    score = traffic.normal_scores.sum(axis=1)
    found, count = np.zeros(traffic.size, dtype=np.int64), 0
    for outer in _parts(given):
        for rows in _parts(_pooled(traffic.pattern[outer], random[outer]), outer):
            bands = min(int(random[rows].sum()) // _LABELS_A_STRATUM, _MOST_BANDS)
            band = _bands(score[rows], chance[rows] * (chance[rows] < 1), bands)
            found[rows] = count + _pooled(band, random[rows])
            count += max(bands, 1)
    return found


def _parts(code: Integers, rows: Integers | None = None) -> list[Integers]:
    order = np.argsort(code, kind="stable")
    return np.split(
        order if rows is None else rows[order], np.flatnonzero(np.diff(code[order])) + 1
    )


def _bands(score: Floats, chance: Floats, count: int) -> Integers:
    """Each expects as many labels. Equal scores stay together."""
    if count < 2:
        return np.zeros(len(score), dtype=np.int64)
    order = np.argsort(score)
    expected = np.cumsum(chance[order])
    # Rounded, so that equal chances give the same cuts in any order.
    cuts = np.searchsorted((expected / expected[-1]).round(9), np.arange(1, count) / count)
    return np.searchsorted(score[order[cuts]], score)


def _pooled(code: Integers, labelled: Flags) -> Integers:
    """Codes with too few labels become one, and join the smallest other if that is not enough."""
    labels = sums(code, labelled.astype(float))
    few = labels < _FEWEST_LABELS
    target = np.argmax(few)
    if labels[few].sum() < _FEWEST_LABELS and not few.all():
        target = np.argmin(np.where(few, np.inf, labels))
    return np.where(few[code], target, code)
