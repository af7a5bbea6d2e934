"""The peers' side of `label_peers.py`. It runs in their environment, without modaudit."""

import random
import sys

import numpy as np
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate
from sklearn.cluster import KMeans
from ssepy import ModelPerformanceEvaluator

given = np.load(sys.argv[1])
truth, scores, count = given["truth"].astype(float), given["scores"], int(given["count"])
flagged, NOTHING = scores > 0.5, (np.nan,) * 3


def ppi(seed):
    """A random sample, with the power tuned. Recall is a ratio, for which it has no interval."""
    order = np.random.default_rng(seed).permutation(len(truth))

    def mean(among):
        known, rest = (part[among[part]] for part in (order[:count], order[count:]))
        if len(known) < 2:
            return NOTHING
        data = truth[known], scores[known], scores[rest]
        return np.ravel([ppi_mean_pointestimate(*data), *ppi_mean_ci(*data, alpha=0.05)])

    return [mean(flagged), NOTHING, mean(np.ones(len(truth), dtype=bool))]


def ssepy(strata, allocation, estimator):
    """It gives a mean and its variance. Precision is that of the hate among flags, rescaled."""
    np.random.seed(0)
    random.seed(0)
    evaluator = ModelPerformanceEvaluator(Yh=scores, budget=count)
    evaluator.stratify_data(KMeans(strata, random_state=0, n_init="auto"), X=scores)
    evaluator.allocate_budget(allocation)

    def mean(values, rows, how, scale=1.0):
        found = evaluator.compute_estimate(values[rows], estimator=how)
        estimate, variance = (np.ravel(part)[0] for part in found)
        return (estimate + np.array([0, -1.96, 1.96]) * variance**0.5) / scale

    for _ in range(given["seeds"]):
        rows = evaluator.sample(sampling_method="ssrs")
        precision = mean(truth * flagged, rows, "ht", flagged.mean())
        yield [precision, NOTHING, mean(truth, rows, estimator)]


found = {"ppi-python": np.array([ppi(seed) for seed in range(given["seeds"])], dtype=float)}
for settings in [
    (5, "proportional", "ht"),
    (5, "neyman", "ht"),
    (10, "neyman", "ht"),
    (10, "neyman", "df"),
]:
    found["ssepy {} strata, {}, {}".format(*settings)] = np.array(list(ssepy(*settings)))
np.savez(sys.argv[2], **found)
