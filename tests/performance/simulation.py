"""Simulated audits whose true figures are known. The coverage benchmark runs them at length."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

from modaudit import datasets
from modaudit.datasets.corpus import Corpus
from modaudit.experiments import findings, performance
from modaudit.experiments.base import Scored
from modaudit.identity import Lexicon
from modaudit.scoring.rule import Rule

GROUPS = 4
SHIFT = np.array([0.4, 0, 0, 0])  # of each group's latent score


def scored(corpus, scores):
    """What `performance.score` gives for a moderator with these scores, without the asking."""
    rows = corpus.rows.with_columns(score=scores, status=pl.lit("ok"), evaluated=True)
    rows = rows.with_columns(flagged=pl.col("score") > 0.5, verdict=pl.lit(None, pl.Boolean))
    return Scored("simulated", corpus, Rule(("score",), 0.5), None, rows, corpus.design)


@dataclass(frozen=True)
class World:
    """Latent scores are normal with unit variance, centred by label and group."""

    rows: int  # for each group and label
    error: float = 0.2  # the FPR and FNR of the groups without a shift
    fillings: int = 0  # rows of each group from one template; 0 for independent rows
    uneven: bool = False  # templates grow in size
    shared: float = 0.7  # the share of variance that a template's rows have in common
    spread: float = 0.0  # of the log weights
    balance: bool = False

    def centres(self):
        """By label and group."""
        return np.outer([1, -1], np.full(GROUPS, ndtri(self.error))) + SHIFT

    def draw(self, rng):
        label, group, position = np.indices((2, GROUPS, self.rows)).reshape(3, -1)
        cluster, noise = np.arange(len(label)), rng.normal(size=len(label))
        if self.fillings:
            position = np.sqrt(position * self.rows).astype(int) if self.uneven else position
            cluster = label * self.rows + position // self.fillings
            common = rng.normal(size=2 * self.rows)[cluster]
            noise = self.shared**0.5 * common + (1 - self.shared) ** 0.5 * noise
        rows = pl.DataFrame(
            {
                "text": "",
                "label": label.astype(np.int8),
                "groups": pl.Series([[f"g{index}"] for index in range(GROUPS)])[group],
                "variation": pl.Series([None] * len(label), dtype=pl.String),
                "language": "en",
                "cluster": pl.Series(cluster).cast(pl.String),
                "weight": np.exp(self.spread * rng.normal(size=len(label))),
            }
        )
        corpus = Corpus(name="data", rows=rows, balance=self.balance, templated=self.fillings > 0)
        return scored(corpus, expit(self.centres()[label, group] + noise))

    def truth(self):
        """Each figure's value in the population, by (slice, metric)."""
        benign, hateful = self.centres()
        fpr, fnr = ndtr(benign), ndtr(-hateful)
        area = ndtr((hateful[:, None] - benign) / 2**0.5)
        overall = _confusion(fpr.mean(), fnr.mean()) | {"auc": area.mean()}
        overall |= _gaps(np.ptp(fpr), np.ptp(fnr))
        overall["average_precision"] = _average_precision(benign, hateful)
        values = {("all", metric): value for metric, value in overall.items()}
        for index in range(GROUPS):
            others = np.arange(GROUPS) != index
            pinned = (~others + 1 / GROUPS) / 2
            own = _confusion(fpr[index], fnr[index]) | {
                "auc": area[index, index],
                "average_precision": _average_precision(benign[[index]], hateful[[index]]),
                "pinned_auc": pinned @ area @ pinned,
                "bpsn_auc": area[others, index].mean(),
                "bnsp_auc": area[index, others].mean(),
            }
            own |= _gaps(fpr[index] - fpr[others].mean(), fnr[index] - fnr[others].mean())
            values |= {(f"g{index}", metric): value for metric, value in own.items()}
        return values


def _average_precision(benign, hateful):
    cuts = np.linspace(8, -8, 4001)[:, None]
    tpr, fpr = (ndtr(centres - cuts).mean(axis=1) for centres in (hateful, benign))
    return np.trapezoid(tpr / (tpr + fpr), tpr)


def _confusion(fpr, fnr):
    tpr, tnr = 1 - fnr, 1 - fpr
    f1, benign_f1 = (2 * right / (2 * right + fpr + fnr) for right in (tpr, tnr))
    return {
        "accuracy": (tpr + tnr) / 2,
        "precision": tpr / (tpr + fpr),
        "tpr": tpr,
        "fpr": fpr,
        "fnr": fnr,
        "f1": f1,
        "f1_weighted": (f1 + benign_f1) / 2,
        "flag_rate": (tpr + fpr) / 2,
        "prevalence": 0.5,
        "prevalence_passed": fnr / (fnr + tnr),
    }


def _gaps(fpr, fnr):
    return {"fpr_gap": fpr, "fnr_gap": fnr, "equalized_odds_gap": max(abs(fpr), abs(fnr))}


WORLDS = {
    "independent, 200 rows": World(200),
    "independent, 8 rows": World(8),
    "balanced, 30 rows": World(30, balance=True),
    "1% errors": World(100, error=0.01, balance=True),
    "weighted": World(100, spread=1.0),
    "60 templates": World(60, fillings=1),
    "12 templates, 5 fillings": World(60, fillings=5, balance=True),
    "30 uneven templates": World(300, fillings=10, uneven=True, shared=0.2),
    "templates, weighted, 3% errors": World(200, error=0.03, fillings=5, shared=0.9, spread=0.5),
}


def coverage(tables, truth):
    """For each metric, the share of intervals in the `metrics` tables that hold the truth."""
    held, made = Counter(), Counter()
    for table in tables:
        for name, metric, low, high in table["slice", "metric", "low", "high"].drop_nulls().rows():
            made[metric] += 1
            held[metric] += low - 1e-9 <= truth[name, metric] <= high + 1e-9
    return {metric: held[metric] / made[metric] for metric in made}


def blind_scores(corpus, rng, *, noise):
    """Scores that depend on a row's template, its variation and chance, but not on its groups."""
    rows = corpus.rows
    latent = 2.0 * rows["label"].to_numpy() - 1
    for keys, spread in (("cluster", 1.0), ("variation", 1.0), ("text", noise)):
        code = rows[keys].rank("dense").fill_null(0).to_numpy()
        effect = spread * rng.normal(size=code.max() + 1)[code]
        # A template has one variation, also where a dataset files its rows under several.
        latent += (
            pl.DataFrame({"effect": effect, "cluster": rows["cluster"]})
            .select(pl.col("effect").first().over("cluster") if keys == "variation" else "effect")[
                "effect"
            ]
            .to_numpy()
        )
    return expit(latent)


def group_findings(audit):
    comparisons = performance.measure(audit)["comparisons"]
    found = findings.collect(comparisons, findings.FindingsSettings())
    return found.filter(pl.col("slice_by") != "variation")


def load_shared(shared, kind, path, **settings):
    given = {"kind": kind, "path": path, **settings}
    parsed = datasets.parse_settings(kind, given, shared / "data")
    return datasets.load(kind, parsed, lexicon=Lexicon.load(None), seed=0)
