"""Figures of the confusion matrix, from a tally of outcomes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from modaudit.stats.estimate import Estimates, Flags, Floats, Integers, ratio
from modaudit.stats.rates import Rates, Tally

BENIGN, HATEFUL, UNLABELLED = LABELS = range(3)
TN, FP, FN, TP, UNLABELLED_PASSED, UNLABELLED_FLAGGED = OUTCOMES = range(6)


def outcomes(label: Integers, flagged: Flags) -> Integers:
    return 2 * label + flagged


def flag_rate(tally: Tally, labels: Sequence[int] = LABELS) -> Rates:
    return tally.rate([2 * label + 1 for label in labels], [2 * label for label in labels])


def error_rate(tally: Tally, label: int) -> Rates:
    return tally.rate([FN], [TP]) if label == HATEFUL else tally.rate([FP], [TN])


def figures(tally: Tally, *, balance: bool, by_label: bool = False) -> dict[str, Estimates]:
    """With `balance`, each slice's two classes weigh the same.

    `by_label` says that the rows were sampled within each label, at rates of their own.
    """
    tpr, fpr = flag_rate(tally, [HATEFUL]), flag_rate(tally, [BENIGN])
    found = {"tpr": tpr.interval(), "fpr": fpr.interval()}
    found["fnr"] = found["tpr"].complement()
    found["flag_rate"] = flag_rate(tally).interval()
    if balance:
        return found | {
            "accuracy": _propagate(lambda t, f: (t + 1 - f) / 2, [tpr, fpr], tally),
            "precision": _propagate(lambda t, f: ratio(t, t + f), [tpr, fpr], tally),
            "f1": _propagate(f1, [tpr, fpr], tally),
            "f1_weighted": _propagate(f1_weighted, [tpr, fpr], tally),
        }
    # With one class, the labels would fix precision whatever the moderator did.
    both = (tpr.rows > 0) & (fpr.rows > 0)
    jaccard = tally.rate([TP], [FP, FN]).interval()
    prevalence = tally.rate([TP, FN], [TN, FP])
    precision = tally.rate([TP], [FP]).interval()
    harmonic = Estimates(*(2 * share / (1 + share) for share in jaccard))
    if by_label:
        # The flagged rows alone do not show the heavy benign ones that might have been among them.
        hateful = prevalence.share
        precision = _either(precision, _propagate(partial(_precision, hateful), [tpr, fpr], tally))
        harmonic = _either(harmonic, _propagate(partial(f1, hateful=hateful), [tpr, fpr], tally))
    return found | {
        "accuracy": tally.rate([TP, TN], [FP, FN]).interval(),
        "precision": precision.only(both),
        "f1": harmonic.only(both),
        "f1_weighted": _propagate(f1_weighted, [tpr, fpr, prevalence], tally),
    }


def _precision(hateful: Floats, tpr: Floats, fpr: Floats) -> Floats:
    return ratio(hateful * tpr, hateful * tpr + (1 - hateful) * fpr)


def _either(first: Estimates, second: Estimates) -> Estimates:
    """The first estimate, with an interval that holds both."""
    low, high = np.fmin(first.low, second.low), np.fmax(first.high, second.high)
    return Estimates(first.estimate, low, high).only(~np.isnan(first.estimate))


def f1(tpr: Floats, fpr: Floats, hateful: Floats | float = 0.5) -> Floats:
    return ratio(2 * hateful * tpr, hateful * (1 + tpr) + (1 - hateful) * fpr)


def f1_weighted(tpr: Floats, fpr: Floats, hateful: Floats | float = 0.5) -> Floats:
    return hateful * f1(tpr, fpr, hateful) + (1 - hateful) * f1(1 - fpr, 1 - tpr, 1 - hateful)


def _propagate(figure: Callable[..., Floats], rates: Sequence[Rates], tally: Tally) -> Estimates:
    """An interval for a function of rates, from each rate's own interval (Zou's MOVER).

    Unlike the delta method, it keeps the doubt about a rate that was observed as 0 or 1.
    """
    shares = [rate.share for rate in rates]
    value = figure(*shares)
    arms, directions = [], []
    for index, rate in enumerate(rates):
        _, *bounds = rate.interval()
        low, high = (figure(*shares[:index], at, *shares[index + 1 :]) - value for at in bounds)
        arms.append(np.array([np.fmin(low, high).clip(max=0), np.fmax(low, high).clip(min=0)]))
        directions.append(np.sign(high - low)[:, None] * rate.gradient)
    squares = sum(arm**2 for arm in arms)
    for (arm, one), (other_arm, other) in combinations(zip(arms, directions, strict=True), 2):
        spread = np.sqrt(np.abs(tally.covariance(one, one) * tally.covariance(other, other)))
        correlation = np.nan_to_num(ratio(tally.covariance(one, other), spread))
        # A negative estimate is not trusted to narrow the interval.
        squares = squares + 2 * correlation.clip(0, 1) * arm * other_arm
    down, up = np.sqrt(squares)
    return Estimates(value, (value - down).clip(min=0), (value + up).clip(max=1))
