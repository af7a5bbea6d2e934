"""Average precision: the area under the precision-recall curve, in steps as in scikit-learn."""

from collections.abc import Sequence

import numpy as np

from modaudit.stats.estimate import (
    LEVEL,
    Estimates,
    Flags,
    Floats,
    Integers,
    kish,
    ratio,
    sums,
    t_quantile,
)
from modaudit.stats.rates import exact_interval

_MOST_WORTH = 3  # of a hateful cluster, in rows of a plain share. Few rows can show no spread


def average_precisions(
    hateful: Flags,
    score: Floats,
    weight: Floats,
    cluster: Integers,
    slices: Sequence[Integers],
    *,
    balance: bool = False,
    by_score: bool = False,
) -> Estimates:
    """For each slice, given as row positions. `balance` gives both classes the same weight.

    `by_score`: the rows were drawn by their scores, so no heavy one can hide among the highest.
    """
    used = (rows[weight[rows] > 0] for rows in slices)
    figures = [_slice(hateful[at], score[at], weight[at], cluster[at], balance) for at in used]
    area, variance, support, fewest, unseen = np.array(figures).reshape(-1, 5).T
    inflation = (t_quantile(support, LEVEL) / t_quantile(np.inf, LEVEL)) ** 2
    size = np.fmin(ratio(area * (1 - area), variance * inflation), _MOST_WORTH * fewest)
    _, low, high = exact_interval(area, size)
    # Rows that rank badly can be too rare to have been drawn: hateful ones, or heavy benign ones.
    low = np.minimum(low, exact_interval(1, fewest).low)
    return Estimates(area, low if by_score else np.minimum(low, area - unseen), high)


def _slice(
    hateful: Flags, score: Floats, weight: Floats, cluster: Integers, balance: bool
) -> tuple[float, ...]:
    """The figure, its variance by cluster, how many clusters that rests on, the hateful clusters,
    and the fall if one more of the heaviest benign clusters had the highest score.
    """
    if hateful.all() or not hateful.any():
        return (np.nan,) * 5
    hate = weight * hateful / weight[hateful].sum()
    benign = weight * ~hateful / weight[~hateful if balance else hateful].sum()
    level = np.unique(-score, return_inverse=True)[1]
    step = sums(level, hate)
    caught, wrong = np.cumsum(step), np.cumsum(sums(level, benign))
    flagged = caught + wrong
    area = min(float(step @ (caught / flagged)), 1.0)

    # A row changes the precision at its own score and at every lower one.
    gain, loss = (np.cumsum((step * part / flagged**2)[::-1])[::-1] for part in (wrong, caught))
    of_hate, of_benign = (caught / flagged + gain)[level] - area, -loss[level]
    if balance:
        of_hate, of_benign = of_hate - hate @ of_hate, of_benign - benign @ of_benign
    cluster = np.unique(cluster, return_inverse=True)[1]
    squares = sums(cluster, hate * of_hate + benign * of_benign) ** 2
    unseen = area - step @ (caught / (flagged + sums(cluster, benign).max()))
    return area, float(squares.sum()), kish(squares), kish(sums(cluster, hate)), float(unseen)
