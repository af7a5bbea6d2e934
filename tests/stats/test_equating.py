import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import ttest_rel

from modaudit.stats.bounds import Interval
from modaudit.stats.equating import cut_for, equate
from modaudit.stats.paired_means import Mean, SizeChange

SCORES = np.random.default_rng(0).beta(1, 2, 500)


@pytest.mark.parametrize(
    ("method", "rescale"),
    [
        ("none", lambda scores: scores),
        ("linear", lambda scores: scores / 2 + 0.1),
        ("logit", lambda scores: expit(logit(scores) / 3 - 1)),
        ("log", np.sqrt),
        ("ranks", lambda scores: np.interp(scores, [0, 0.2, 0.6, 1], [0, 0.5, 0.55, 1])),
    ],
)
def test_a_rescaling_is_undone(method, rescale):
    found = equate(SCORES, rescale(SCORES))
    assert found.method == method
    assert found.apply(rescale(SCORES)) == pytest.approx(SCORES)


def test_a_change_to_a_few_texts_is_no_rescaling():
    assert equate(SCORES, np.where(SCORES > 0.6, 0.5 + SCORES / 6, SCORES)).method == "none"


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_is_the_nearest_of_all(seed):
    rng = np.random.default_rng(seed)
    scores, weights, share = rng.random(40).round(1), rng.random(40), rng.random()
    cut, reached = cut_for(scores, weights, share)
    assert reached == pytest.approx(np.average(scores > cut, weights=weights))
    every = [np.average(scores > each, weights=weights) for each in (-1, *scores)]
    assert abs(reached - share) == pytest.approx(min(abs(each - share) for each in every))


def test_a_change_in_means_is_scipys_paired_test_but_for_two_imagined_rows():
    before, after = np.random.default_rng(0).random((2, 2000)) < [[0.3], [0.33]]
    old, new = (Mean.of(side, np.ones(2000), np.arange(2000)) for side in (before, after))
    interval, p = new.plus(old, -1).tested(2000)
    expected = ttest_rel(after * 1.0, before * 1.0)
    assert (interval.lower, interval.upper) == pytest.approx(
        expected.confidence_interval(), abs=1e-4
    )
    assert p == pytest.approx(expected.pvalue, rel=0.02)


@pytest.mark.parametrize(
    ("before", "after"), [(0, 0), (-0.2, 0), (0.01, 0.1), (-0.1, 0.1), (0.2, 0.3)]
)
def test_the_change_in_size_is_covered_near_zero_too(before, after):
    covered, margin = 0, 1.96 * 0.02 * 2**0.5
    for old, new in np.random.default_rng(0).normal([before, after], 0.02, (1000, 2)):
        parts = (Interval(v, v - margin, v + margin, 10_000) for v in (new - old, new + old))
        change = SizeChange(*parts)
        assert change.estimate == pytest.approx(abs(new) - abs(old))
        assert change.high() - change.low() <= 2 * margin + 1e-9
        covered += change.low() <= abs(after) - abs(before) <= change.high()
    assert covered >= 935
