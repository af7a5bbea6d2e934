"""Two moderators' decisions on the texts of one label sample."""

import numpy as np
from scipy.special import ndtr, ndtri

from modaudit.stats.estimate import Estimate, Floats, Integers, ratio, sums
from modaudit.stats.survey.change import SampledChange
from modaudit.stats.survey.figures import FARTHEST_Z


def balanced_change(fpr: SampledChange, fnr: SampledChange) -> Estimate:
    """The change in balanced accuracy. The same labels move both rates, so their errors add up."""
    from scipy.optimize import brentq  # slow to import

    change = -(fpr.estimate + fnr.estimate) / 2

    def ends(tail: float = 0.025) -> tuple[float, float]:
        return -(fpr.high(tail) + fnr.high(tail)) / 2, -(fpr.low(tail) + fnr.low(tail)) / 2

    def short_of_zero(z: float) -> float:
        low, high = ends(float(ndtr(-z)))
        return low if change > 0 else -high

    z = 0.0
    if short_of_zero(0) > 0:
        z = FARTHEST_Z if short_of_zero(FARTHEST_Z) > 0 else brentq(short_of_zero, 0, FARTHEST_Z)
    # Even with every label, the rate that leads may lead by the chance of what was written.
    leading = min((rate.p for rate in (fpr, fnr) if rate.estimate * change < 0), default=1.0)
    return Estimate(change, *ends(), fpr.n + fnr.n, p=max(float(2 * ndtr(-z)), leading))


def clustered_p(p: float, moves: Floats, clusters: Integers) -> float:
    """A p-value that took texts as independent, given each text's weighted change of decision."""
    inflation = np.fmax(ratio(np.square(sums(clusters, moves)).sum(), moves @ moves), 1)
    return float(2 * ndtr(ndtri(p / 2) / np.sqrt(inflation)))
