from itertools import product

import numpy as np
import pytest
from scipy import stats

from modaudit.stats.sequential import Sample, mean_difference
from modaudit.stats.signs import sign_flip_p


def independent(values):
    return Sample(values, np.ones(len(values)), np.arange(len(values)))


@pytest.mark.parametrize("seed", range(8))
def test_with_few_pairs_the_p_value_is_that_of_trying_every_sign(seed):
    rng = np.random.default_rng(seed)
    values = rng.exponential(0.1, 14) ** (seed % 3) * np.where(rng.random(14) < 0.15, -0.5, 0.5)
    totals = np.abs(np.array(list(product([-1, 1], repeat=14))) @ values)
    exact = np.mean(totals >= abs(values.sum()) - 1e-12)
    assert sign_flip_p(values) == pytest.approx(exact)
    assert mean_difference(independent(values)).p >= exact - 1e-12


@pytest.mark.parametrize("count", [31, 60, 400])
def test_the_bound_is_never_below_the_binomial_test(count):
    for up in range(count + 1):
        values = np.where(np.arange(count) < up, 0.2, -0.2)
        assert sign_flip_p(values) >= stats.binomtest(up, count).pvalue - 1e-12


def test_with_many_pairs_the_p_value_is_about_three_times_students():
    values = np.random.default_rng(0).normal(0.006, 0.1, 3000)
    ratio = mean_difference(independent(values)).p / stats.ttest_1samp(values, 0).pvalue
    assert ratio == pytest.approx(3.2, abs=0.3)


def test_ten_skewed_templates_keep_their_coverage():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(1500):
        z = 0.8 * rng.normal(size=(10, 1)) + 0.6 * rng.normal(size=(10, 5))
        values = -0.6 * np.mean(stats.norm.cdf(z) ** 4, axis=1)
        found = mean_difference(independent(values))
        covered.append(found.low <= -0.6 / 5 <= found.high)
        widths.append(
            (found.high - found.low) / np.ptp(stats.ttest_1samp(values, 0).confidence_interval())
        )
    assert np.mean(covered) >= 0.93
    assert np.mean(widths) < 1.5
