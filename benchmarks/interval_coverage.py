"""How often each metric's 95% interval holds the truth in simulated audits, and how wide it is.

The textbook intervals are Wilson's for FPR and DeLong's for AUC. Both get the weights and a
cluster-robust variance, as a careful user would give them.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri
from statsmodels.stats.proportion import proportion_confint

from modaudit.experiments import performance

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.performance.simulation import WORLDS

COLUMNS = ["slice", "metric", "low", "high"]


def weighted_mean(values, rows):
    """The mean and its cluster-robust variance."""
    share = rows["weight"].to_numpy() / rows["weight"].sum()
    mean = share @ values
    _, cluster = np.unique(rows["cluster"].cast(pl.Int64).to_numpy(), return_inverse=True)
    totals = np.bincount(cluster, share * (values - mean))
    return mean, totals @ totals * len(totals) / (len(totals) - 1)


def wilson(benign):
    """At the effective sample size, which is at most Kish's for the weights alone."""
    rate, variance = weighted_mean(benign["flagged"].to_numpy(), benign)
    size = benign["weight"].sum() ** 2 / (benign["weight"] ** 2).sum()
    if variance > 1e-12 and not benign["cluster"].is_unique().all():
        size = min(size, rate * (1 - rate) / variance)
    return proportion_confint(min(rate, 1) * size, size, method="wilson")


def delong(benign, hateful):
    """No simulated cluster has both labels, and no two scores are equal."""

    def share_below(rows, others):
        others = others.sort("score")
        below = np.append(0, others["weight"].cum_sum() / others["weight"].sum())
        return below[np.searchsorted(others["score"], rows["score"])]

    area, variance = weighted_mean(share_below(hateful, benign), hateful)
    variance += weighted_mean(share_below(benign, hateful), benign)[1]
    return np.clip(area + ndtri([0.025, 0.975]) * variance**0.5, 0, 1)


def textbook(rows):
    groups = rows.with_columns(pl.col("groups").list.first()).partition_by("groups", as_dict=True)
    for (name,), part in {("all",): rows, **groups}.items():
        benign, hateful = part.filter(label=0), part.filter(label=1)
        yield name, "fpr", *wilson(benign)
        yield name, "auc", *delong(benign, hateful)


def coverage_and_width(intervals, truth):
    """By metric."""
    found = {}
    for name, metric, low, high in intervals:
        held = low - 1e-9 <= truth[name, metric] <= high + 1e-9
        found.setdefault(metric, []).append((held, high - low))
    return {metric: tuple(np.mean(pairs, axis=0)) for metric, pairs in found.items()}


def main(audits):
    print(
        "| Data | FPR | Wilson | AUC | DeLong | The metric with the lowest coverage |\n"
        "|---|---|---|---|---|---|"
    )
    for name, world in WORLDS.items():
        rng, ours, theirs = np.random.default_rng(0), [], []
        for _ in range(audits):
            audit = world.draw(rng)
            ours += performance.measure(audit)["metrics"][COLUMNS].drop_nulls().rows()
            theirs += textbook(audit.rows)
        ours, theirs = (coverage_and_width(found, world.truth()) for found in (ours, theirs))
        worst = min(ours, key=ours.get)
        cells = [ours["fpr"], theirs["fpr"], ours["auc"], theirs["auc"], ours[worst]]
        figures = " | ".join(f"{held:.1%}, {width:.3f}" for held, width in cells)
        print(f"| {name.capitalize()} | {figures} (`{worst}`) |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=500, help="for each kind of data")
    main(parser.parse_args().audits)
