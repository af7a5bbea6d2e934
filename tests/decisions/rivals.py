"""Simulated audits of moderators that answer the same texts, for the head to head."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

from modaudit import Results
from modaudit.decisions import compare_moderators
from modaudit.results.tables import LABEL_SAMPLES, METRICS
from tests.fakes import make_corpus, make_results

APART, CUT = 1.5, 0.9  # between the labels' means, and the threshold, in standard deviations


@dataclass(frozen=True)
class Design:
    clusters: int = 600
    size: int = 1  # a cluster's rows, on average. Each moderator errs on them together
    spread: float = 0.0  # of the log weights
    groups: int = 4
    verdicts: tuple[bool, ...] = (False, False)  # for each moderator: it gives no scores
    hateful: float = 0.5
    labels: int = 0  # if any: only so many, drawn within each decision of the first moderator

    def audit(self, rng, apart=None, cuts=None):
        """By default the moderators are equally good, and so is each for every group."""
        count = len(self.verdicts)
        sizes = 1 + rng.poisson(self.size - 1, self.clusters)
        cluster = np.repeat(np.arange(self.clusters), sizes)
        label = (rng.random(self.clusters) < self.hateful).astype(int)[cluster]
        rows = len(cluster)
        corpus = make_corpus(
            [f"text {row}" for row in range(rows)],
            label=label,
            cluster=cluster.astype(str),
            weight=rng.lognormal(0, self.spread, rows),
            groups=[
                [f"g{g}"] if self.groups else [] for g in rng.integers(self.groups or 1, size=rows)
            ],
        )
        common, scores = rng.normal(size=rows), {}
        for at, (gap, cut) in enumerate(
            zip(apart or [APART] * count, cuts or [CUT] * count, strict=True)
        ):
            own = 0.7 * rng.normal(size=self.clusters)[cluster] + 0.1 * rng.normal(size=rows)
            scores["abcde"[at]] = expit(gap * label + 0.5**0.5 * common + own - cut)
        verdicts_only = [name for name, only in zip(scores, self.verdicts, strict=True) if only]
        results = results_of(corpus, scores, verdicts_only)
        if self.labels:
            stratum = pl.Series(scores["a"] > 0.5).cast(pl.Int32)
            turn = pl.int_range(pl.len()).over("label_stratum")  # the rows are in random order
            items = results["items"].with_columns(label_stratum=stratum)
            results.tables["items"] = items.with_columns(pl.when(turn < self.labels).then("label"))
            sample = {"dataset": corpus.name, "strata": 2, "draws": 0}
            results.tables["label_samples"] = LABEL_SAMPLES.frame([sample])
            results.manifest.datasets[corpus.name].weighted = bool(self.spread)
        return results


def results_of(corpus, scores, verdicts_only=()):
    made = make_results(
        corpus, scores, settings={"findings": {"alpha": 0.05}}, metrics=METRICS.frame()
    )
    for record in made.manifest.moderators.values():
        record.datasets = [corpus.name]
    score = pl.when(~pl.col("moderator").is_in(list(verdicts_only))).then("score")
    return Results({**made.tables, "scores": made["scores"].with_columns(score)}, made.manifest)


def head_to_head(results):
    return compare_moderators(results, ())["head_to_head"]


def overall(table):
    return {row["metric"]: row for row in table.filter(slice_by="all").to_dicts()}


def called_different(design, audits, seed=0):
    rng = np.random.default_rng(seed)
    tables = (head_to_head(design.audit(rng)) for _ in range(audits))
    return np.mean([(table["p_adjusted"] <= 0.05).any() for table in tables])


def true_differences(apart, cuts, fpr=None):
    """The first moderator's figures less the second's; at `fpr`, or else the first's own."""
    apart, cuts = np.array(apart), np.array(cuts)
    matched = cuts[0] if fpr is None else -ndtri(fpr)
    figures = {
        "fpr": ndtr(-cuts),
        "fnr": ndtr(cuts - apart),
        "auc": ndtr(apart / 2**0.5),
        "balanced_accuracy": (ndtr(cuts) + ndtr(apart - cuts)) / 2,
        "fnr_at_equal_fpr": ndtr(matched - apart),
        "fpr_gap": np.zeros(2),
        "fnr_gap": np.zeros(2),
    }
    return {metric: first - second for metric, (first, second) in figures.items()}


def covered(design, rng, apart=(1.5, 1.9), cuts=(0.9, 1.4)):
    """For each overall figure of one audit, whether its interval holds the truth."""
    rows = overall(head_to_head(design.audit(rng, apart, cuts)))
    fpr = None if design.verdicts[0] else rows["fnr_at_equal_fpr"]["at_fpr"]
    return {
        metric: rows[metric]["low"] <= truth <= rows[metric]["high"]
        for metric, truth in true_differences(apart, cuts, fpr).items()
        if rows[metric]["low"] is not None
    }
