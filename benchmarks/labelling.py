"""Shared by the benchmarks of label samples: made-up traffic, and one audit of it in memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

import modaudit
from modaudit.sampling.labels.design import LabelDesign
from modaudit.sampling.labels.draw import NextDraw
from modaudit.sampling.labels.drawn import Drawn
from modaudit.sampling.labels.traffic import Traffic
from modaudit.stats import exact_interval
from modaudit.stats.confusion import UNLABELLED

FIGURES = ("precision", "tpr", "prevalence")


def made_up(size, *, hate=0.02, auc=0.95, flagged=0.02, hidden=0.0, seed=12):
    """Binormal scores, with 0.5 at the threshold. `hidden` of the hate scores like benign text."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(size) < hate * size)
    shifted = truth & (random.random(size) >= hidden)
    normal = random.normal(size=size) + 2**0.5 * ndtri(auc) * shifted
    return truth, expit(1.5 * (normal - np.quantile(normal, 1 - flagged)))


def scored(texts, scores, **columns):
    """The traffic as a draw sees it, from a real run."""
    frame = pl.DataFrame({"id": np.arange(len(texts)), "text": texts, **columns})
    frame = frame.with_columns(score=scores)
    verdicts = scores.dtype == bool
    with TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder, "traffic.parquet"))
        source = {"path": path, "id": "id"}
        answer = {"verdict": "score"} if verdicts else {"scores": ["score"]}
        audit = {
            "experiments": ["performance"],
            "store": None,
            "moderators": {"m": {"kind": "recorded", **source, **answer}},
            "datasets": {"d": {"kind": "table", **source, **{name: name for name in columns}}},
        }
        return Traffic.of(modaudit.run(audit), "d")


class Auditor:
    """What `label draw` and `label import` compute, without the folder."""

    def __init__(self, traffic, truth, draws):
        self.traffic, self.truth, self.draws = traffic, truth, draws
        nothing = Drawn.nothing(traffic.size)
        self.first = NextDraw(traffic, nothing.label, nothing.chance, nothing.draw > 0)
        self.first_chances = self.first.chances(draws[0])

    def design(self, seed):
        random, drawn = np.random.default_rng(seed), Drawn.nothing(self.traffic.size)
        for number, count in enumerate(self.draws, 1):
            draw, chances = self.first, self.first_chances
            if number > 1:
                taken = drawn.label != UNLABELLED
                draw = NextDraw(self.traffic, drawn.label.copy(), drawn.chance.copy(), taken)
                chances = draw.chances(count)
            rows = draw.select(chances, count, random)
            drawn.draw[rows], drawn.label[rows] = number, self.truth[rows]
            drawn.chance[:] += (1 - drawn.chance) * chances
        return LabelDesign(self.traffic, drawn, stratified=False)

    def figures(self, seed):
        """Estimate, low and high of each of `FIGURES`."""
        decided = self.design(seed).answered("m").decided(self.traffic.decisions["m"].flagged)
        return np.array([np.ravel(decided.figure(name).interval()) for name in FIGURES])


def true_figures(truth, flagged, weight=None):
    weight = np.ones(len(truth)) if weight is None else weight
    hate, both = weight @ truth, weight @ (truth & flagged)
    return np.array([both / (weight @ flagged), both / hate, hate / weight.sum()])


def random_sample(truth, flagged, count, repeats=20_000):
    """Simple random samples with exact intervals; NaN where one has nothing to divide by."""
    cells = np.bincount(2 * truth + flagged, minlength=4)
    _, fp, fn, tp = np.random.default_rng(0).multivariate_hypergeometric(cells, count, repeats).T
    found = []
    for hits, among in ((tp, tp + fp), (tp, tp + fn), (tp + fn, np.full(repeats, count))):
        size = np.where(among > 0, among, np.nan)
        found.append(np.transpose(exact_interval(hits / size, size)))
    return np.stack(found, axis=1)


def summary(found, true):
    """Mean squared error, coverage and mean width. A sample without a figure counts in none."""
    estimate, low, high = np.moveaxis(found, -1, 0)
    covered = np.where(np.isnan(low), np.nan, (low <= true + 1e-12) & (true - 1e-12 <= high))
    parts = (estimate - true) ** 2, covered, high - low
    return [np.ma.masked_invalid(part).mean(axis=0).filled(np.nan) for part in parts]
