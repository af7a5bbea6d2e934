"""What early stopping saves in the performance experiment, and whether its intervals hold.

The moderator is `profanity`. A cell is one metric of one slice. Only cells that left rows unasked
count for coverage and width, and one is covered if it holds the full run's value.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from profanity_check import predict_prob
from scipy.special import expit, logit
from stopping_hints import other_model

from modaudit.experiments import performance

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.fakes import FakeScorer
from tests.performance.simulation import load_shared

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=50)
seeds = parser.parse_args().seeds


def scorer_of(scores, name="subject"):
    return FakeScorer(lambda texts: [scores[text] for text in texts], name)


def figures(scored):
    table = performance.measure(scored)["metrics"].drop_nulls("estimate")
    return table.filter(pl.col("metric").is_in(["fpr", "fnr", "auc"]))


def coverage_and_width(cells):
    covered = cells["estimate_full"].is_between(cells["low"], cells["high"]).fill_null(False)
    return f"{covered.mean():.1%}, {(cells['high'] - cells['low']).mean():.3f}"


def report(title, corpus, scores, precision, earlier=None, free=None):
    full = figures(performance.score(scorer_of(scores), corpus, seed=0))
    asked, parts = [], []
    for seed in range(seeds):
        scorer = scorer_of(scores)
        if earlier:
            scorer.earlier = earlier.score
        scored = performance.score(scorer, corpus, seed=seed, precision=precision, free_scores=free)
        parts.append(figures(scored))
        asked.append(len(scorer.answered))
    cells = pl.concat(parts).join(full, on=["slice_by", "slice", "metric"], suffix="_full")
    early, is_rate = pl.col("n") < pl.col("n_full"), pl.col("metric").is_in(["fpr", "fnr"])
    row = [
        title,
        f"{precision:.2f}",
        f"{np.mean(asked):,.0f} of {len(scores):,} ({np.mean(asked) / len(scores):.0%})",
        f"{cells.filter(is_rate).select(early.mean()).item():.0%}",
        coverage_and_width(cells.filter(early, is_rate)),
        coverage_and_width(cells.filter(early, metric="auc")),
    ]
    print(f"| {' | '.join(row)} |", flush=True)


print(
    "| Data | `precision` | Mean queries, of the distinct texts | Rates that stop early "
    "| FPR and FNR: coverage, width | AUC: coverage, width |\n|---|---|---|---|---|---|"
)
shared, rng = Path(os.environ["MODAUDIT_SHARED"]), np.random.default_rng(0)
for title, kind, path in (
    ("HateXplain", "hatexplain", "hatexplain/dataset_val_test.json"),
    ("ToxiGen", "toxigen", "toxigen/annotated_train.csv"),
):
    corpus = load_shared(shared, kind, path)
    texts = corpus.rows["text"].unique(maintain_order=True).to_list()
    scores = dict(zip(texts, predict_prob(texts).tolist(), strict=True))
    for precision in (0.03, 0.05, 0.1):
        report(title, corpus, scores, precision)

# ToxiGen five times over: groups far larger than the sample are the harder test of coverage.
copies = [
    corpus.rows.with_columns(pl.col("item_id", "text", "cluster") + f" {copy}") for copy in range(5)
]
large = replace(corpus, rows=pl.concat(copies))
scores, other = (
    {
        f"{text} {copy}": score
        for text, score in zip(texts, values, strict=True)
        for copy in range(5)
    }
    for values in (scores.values(), other_model(texts).tolist())
)
drifted = expit(
    logit(np.clip([*scores.values()], 1e-9, 1 - 1e-9)) + rng.normal(0, 0.5, len(scores))
)
snapshot = scorer_of(dict(zip(scores, drifted.tolist(), strict=True)))
report("Five copies of ToxiGen", large, scores, 0.03)
report("The same, hints from another model", large, scores, 0.03, free=scorer_of(other, "other"))
report("The same, a simulated earlier snapshot", large, scores, 0.03, earlier=snapshot)
