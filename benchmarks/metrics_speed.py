"""Every metric with its interval, against Fairlearn's MetricFrame with 1,000 resamples."""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
from scipy.special import expit
from sklearn import metrics

from modaudit.datasets.corpus import Corpus
from modaudit.experiments import findings, performance

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.performance.simulation import scored

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--resamples", type=int, default=20, help="timed, then scaled up to 1,000")
resamples = parser.parse_args().resamples


def simulate(count, groups):
    rng = np.random.default_rng(0)
    label, group = rng.integers(2, size=count), rng.integers(groups, size=count)
    rows = pl.DataFrame(
        {
            "text": "",
            "label": label.astype(np.int8),
            "groups": pl.Series([[f"group {index}"] for index in range(groups)])[group],
            "variation": pl.Series([None] * count, dtype=pl.String),
            "language": "en",
            "cluster": pl.int_range(count, eager=True).cast(pl.String),
            "weight": 1.0,
        }
    )
    return scored(Corpus(name="data", rows=rows), expit(2 * label - 1 + rng.normal(size=count)))


def seconds(work):
    """Processor time over all threads, which other load on the machine disturbs least."""
    start = time.process_time()
    work()
    return time.process_time() - start


def ours(audit):
    findings.collect(performance.measure(audit)["comparisons"], findings.FindingsSettings())


def fairlearn(rows, **bootstrap):
    of_flags = {
        "accuracy": metrics.accuracy_score,
        "precision": metrics.precision_score,
        "tpr": metrics.recall_score,
        "fpr": false_positive_rate,
        "fnr": false_negative_rate,
        "f1": metrics.f1_score,
        "f1_weighted": partial(metrics.f1_score, average="weighted"),
    }
    functions = {
        name: lambda label, score, metric=metric: metric(label, (score > 0.5).astype(int))
        for name, metric in of_flags.items()
    }
    MetricFrame(
        metrics=functions | {"auc": metrics.roc_auc_score},
        y_true=rows["label"].to_numpy(),
        y_pred=rows["score"].to_numpy(),
        sensitive_features=rows["groups"].list.first().to_list(),
        **bootstrap,
    )


audit = simulate(50_000, 8)
own = np.median([seconds(partial(ours, audit)) for _ in range(5)])
once = seconds(partial(fairlearn, audit.rows))
bootstrap = {"n_boot": resamples, "ci_quantiles": [0.025, 0.975], "random_state": 0}
each = (seconds(partial(fairlearn, audit.rows, **bootstrap)) - once) / resamples
speedup = (once + 1000 * each) / own
print(f"50,000 rows, 8 groups: modaudit {own:.3f} s; Fairlearn {each:.2f} s a resample")
print(f"{speedup:,.0f} times as fast, extrapolated from {resamples} resamples to 1,000")
for groups in (8, 300):
    print(
        f"1,000,000 rows, {groups} groups: {seconds(partial(ours, simulate(10**6, groups))):.1f} s"
    )
