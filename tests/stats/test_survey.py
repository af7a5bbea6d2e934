"""Figures from a label sample, against textbook formulas and populations with a known truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, hypergeom

from modaudit.sampling.labels.draw import pivotal, top_up
from modaudit.stats.confusion import UNLABELLED
from modaudit.stats.survey.change import SampledChange
from modaudit.stats.survey.figures import FORMULAS, Decided, difference_p
from modaudit.stats.survey.sample import LabelSample


def stratified(truth, stratum, counts, random, weight=None, **options):
    label, chance = np.full(len(truth), UNLABELLED), np.zeros(len(truth))
    for code, count in enumerate(counts):
        rows = np.flatnonzero(stratum == code)
        drawn = random.choice(rows, count, replace=False)
        label[drawn], chance[rows] = truth[drawn], count / len(rows)
    weight = np.ones(len(truth)) if weight is None else weight
    return LabelSample(weight, label, chance, stratum, **options)


def decided(sample, flagged, rows=None):
    rows = np.arange(len(flagged)) if rows is None else np.flatnonzero(rows)
    return Decided(*sample.split(rows, flagged[rows].astype(int), 1), sample.complete)


def population(seed, size=20_000, hidden=0.0):
    """Three strata: low scores, middling ones, and the flagged."""
    random = np.random.default_rng(seed)
    stratum = random.choice(3, size, p=[0.85, 0.12, 0.03])
    truth = random.random(size) < np.array([hidden, 0.06, 0.55])[stratum]
    return truth, stratum, stratum == 2


@pytest.mark.parametrize("hits", [0, 1, 7, 50, 100])
def test_a_simple_random_sample_of_many_texts_gets_the_exact_interval(hits):
    label = np.full(500_000, UNLABELLED)
    label[:100] = np.arange(100) < hits
    zeros = np.zeros(len(label), dtype=int)
    sample = LabelSample(np.ones(len(label)), label, zeros + 100 / len(label), zeros)
    found = decided(sample, zeros == 1).figure("prevalence").interval()
    exact = binomtest(hits, 100).proportion_ci()
    assert np.ravel(found) == pytest.approx([hits / 100, exact.low, exact.high], abs=1e-3)


def test_strata_give_the_textbook_estimate_and_variance():
    truth, stratum, _ = population(0, hidden=0.02)
    sample = stratified(truth, stratum, [400, 200, 300], np.random.default_rng(1))
    total = variance = 0
    for code in range(3):
        labels, size = sample.label[(stratum == code) & sample.labelled], (stratum == code).sum()
        total += size * labels.mean()
        variance += size**2 * (1 - len(labels) / size) * labels.var(ddof=1) / len(labels)
    cells = sample.cells(np.arange(len(truth)), np.zeros(len(truth), dtype=int), 1)
    assert cells.hateful_at(cells.share.estimate) == pytest.approx(total)
    assert cells.share.variance * cells.unlabelled**2 == pytest.approx(variance)


def test_a_stratum_without_hate_could_still_hide_some():
    truth, stratum, flagged = population(0)
    sample = stratified(truth, stratum, [60, 120, 120], np.random.default_rng(1))
    size = (stratum == 0).sum()
    # So much hate would be missed by 60 labels one time in ten.
    plausible = np.argmax(hypergeom.pmf(0, size, np.arange(size), 60) < 0.1)
    missed = decided(sample, flagged).figure("hateful_passed").interval()
    assert missed.high > missed.estimate + plausible > missed.estimate + 500


@pytest.mark.parametrize("hidden", [0, 0.01, 0.03, 0.05])
@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_cover(hidden, weighted):
    truth, stratum, flagged = population(2, 6000, hidden)
    random = np.random.default_rng(3)
    weight = random.lognormal(0, 1, len(truth)) if weighted else np.ones(len(truth))
    census = LabelSample(weight, truth.astype(int), np.ones(len(truth)), stratum)
    names = ["precision", "tpr", "fpr", "prevalence", "f1"]
    true = np.array([decided(census, flagged).figure(name).estimate[0] for name in names])
    assert true[1] == pytest.approx(weight[truth & flagged].sum() / weight[truth].sum())
    covered = []
    for _ in range(150):
        found = decided(stratified(truth, stratum, [60, 60, 60], random, weight), flagged)
        _, low, high = np.array([found.figure(name).interval() for name in names])[..., 0].T
        covered.append((low <= true) & (true <= high))
    assert np.mean(covered, axis=0).min() >= 0.93


def test_texts_that_are_themselves_a_sample_cover_the_whole():
    truth, stratum, flagged = population(4, 200_000, 0.005)
    true = {"tpr": flagged[truth].mean(), "fpr": flagged[~truth].mean()}
    random, covered = np.random.default_rng(5), []
    for _ in range(150):
        rows = random.choice(len(truth), 1500, replace=False)
        counts = [200, 100, flagged[rows].sum()]  # all flagged ones, which settles nothing
        sample = stratified(truth[rows], stratum[rows], counts, random, complete=False)
        found = [decided(sample, flagged[rows]).figure(name).interval() for name in true]
        covered.append(
            [f.low[0] <= t <= f.high[0] for f, t in zip(found, true.values(), strict=True)]
        )
    assert np.mean(covered, axis=0).min() >= 0.93


@given(st.integers(0, 10_000), st.sampled_from([1e-6, 1.0, 1e9]), st.booleans())
def test_the_unit_of_the_weights_changes_no_share(seed, unit, complete):
    truth, stratum, flagged = population(seed, 800, 0.05)
    weight = np.random.default_rng(seed).lognormal(0, 2, len(truth))
    first, second = (
        decided(
            stratified(truth, stratum, [30, 9, 5], np.random.default_rng(0), w, complete=complete),
            flagged,
        )
        for w in (weight, weight * unit)
    )
    for name in (name for name in FORMULAS if not name.startswith(("hateful", "benign"))):
        estimate, low, high = found = first.figure(name).interval()
        np.testing.assert_allclose(found, second.figure(name).interval(), atol=1e-7)
        assert np.isnan(estimate) or 0 <= low <= estimate <= high <= 1 + 1e-12


def test_many_thresholds_at_once_equal_one_at_a_time():
    truth, stratum, _ = population(6, 3000, 0.02)
    random = np.random.default_rng(6)
    score, cuts = (stratum + random.random(len(truth))) / 3, np.array([0.1, 0.4, 0.7, 0.9])
    sample = stratified(truth, stratum, [80, 50, 40], random)
    swept = Decided(*sample.split(np.arange(len(truth)), np.searchsorted(cuts, score), len(cuts)))
    single = Decided.joined([decided(sample, score > cut) for cut in cuts])
    np.testing.assert_allclose(swept.figure("fnr").interval(), single.figure("fnr").interval())


def test_alike_slices_rarely_differ_and_unlike_ones_do():
    random, p = np.random.default_rng(7), []
    for seed in range(100):
        truth, stratum, flagged = population(seed, 4000, 0.01)
        half = random.random(len(truth)) < 0.5
        # With all flagged texts labelled, the draw itself leaves next to no doubt about the FPR.
        sample = stratified(truth, stratum, [300, 100, flagged.sum()], random)
        sizes = np.array([[(~truth & side).sum()] for side in (half, ~half)])
        for own in (flagged, flagged | (half & (stratum == 1))):
            rates = [decided(sample, own, side).figure("fpr") for side in (half, ~half)]
            p.append(difference_p(*rates, sizes)[0])
    alike, unlike = np.mean(np.reshape(p, (-1, 2)) < 0.05, axis=0)
    assert alike <= 0.05 and unlike >= 0.95


@pytest.mark.parametrize("metric", ["fpr", "fnr"])
def test_the_change_between_two_decisions_is_covered(metric):
    truth, stratum, before = population(8, 8000, 0.01)
    random = np.random.default_rng(8)
    after = before ^ (random.random(len(truth)) < np.array([0.002, 0.15, 0.3])[stratum])
    among = truth if metric == "fnr" else ~truth
    true = (after[among].mean() - before[among].mean()) * (-1 if metric == "fnr" else 1)
    rows, covered = np.arange(len(truth)), []
    for _ in range(100):
        sample = stratified(truth, stratum, [100, 100, 100], random)
        change = SampledChange.of(sample, rows, before, after, metric)
        covered.append(change.low() <= true <= change.high())
        assert (change.p < 0.05) == (change.low() > 0 or change.high() < 0)
    assert np.mean(covered) >= 0.93
    same = SampledChange.of(sample, rows, before, before, metric)
    assert (same.low(), same.high(), same.p) == (0, 0, 1)


def test_each_entry_is_drawn_with_its_chance_and_never_twice():
    random = np.random.default_rng(9)
    chances = top_up(random.lognormal(0, 1, 30), np.zeros(30), np.ones(30), 8).clip(max=0.999)
    chances *= 8 / chances.sum()
    draws = np.array([pivotal(chances, 8, random) for _ in range(4000)])
    assert (np.diff(draws) > 0).all()
    assert np.bincount(draws.ravel(), minlength=30) / 4000 == pytest.approx(chances, abs=0.03)
