import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import truncnorm

from modaudit.experiments.explain.kernel import Subsets, prior
from modaudit.experiments.explain.levels import LevelProcess, steps_of, truncated_moments
from modaudit.experiments.explain.shapley import inner_subsets
from modaudit.experiments.explain.tokens import TokenizedText
from tests.explain.games import SENTENCE, toy_score


def process_of(masks, steps):
    smooth = np.array([toy_score(t) for t in TokenizedText.of(SENTENCE).masked(masks, "[MASK]")])
    scores = np.floor(smooth * (steps + 1)) / steps
    return LevelProcess(prior(SENTENCE.split()), masks, scores, steps)


@pytest.mark.parametrize(
    ("scores", "steps"),
    [
        ([0, 1, 1], 1),
        ([0, 2 / 7, 6 / 7], 7),
        (np.float32([1 / 3, 2 / 3]), 3),
        ([0.2, 0.6], 5),
        ([0.01, 0.5], None),
        ([0.0001, 0.0002, 0.9999], None),
        ([0, 1, 2], None),
        ([-1, 0], None),
    ],
)
def test_which_scores_count_as_steps(scores, steps):
    assert steps_of(np.array(scores, float)) == steps


def test_truncated_moments_equal_scipy_s_far_into_both_tails():
    rng = np.random.default_rng(0)
    low = rng.uniform(-15, 15, 200)
    high = low + rng.choice([0.1, 1, 1000], 200)
    for bounds in (low, high), (-high, -low):
        expected = truncnorm.stats(*bounds)
        assert np.array(truncated_moments(*bounds)) == pytest.approx(np.array(expected), abs=1e-6)


def test_the_prediction_equals_that_of_prior_draws_with_the_same_levels():
    rng = np.random.default_rng(0)
    masks = rng.permutation(inner_subsets(10))[:12]
    process = process_of(masks[:4], steps=2)
    covariance, _ = process._kernel(process.prior_mode).with_gradient(Subsets.of(masks))
    draws = rng.multivariate_normal(np.zeros(12), covariance, 1_000_000)
    alike = ((draws[:, :4] > process._low) & (draws[:, :4] < process._high)).all(axis=1)
    expected = (draws[alike, 4:, None] > process._cuts).mean(axis=(0, 2))

    assert alike.sum() > 500
    found = process.posterior(process.prior_mode).predict(masks[4:]).score
    assert found == pytest.approx(expected, abs=0.03)


def test_the_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    process = process_of(rng.permutation(inner_subsets(10))[:30], steps=7)
    point = rng.normal(0, 0.5, len(process.prior_mode))
    observed = process.observations(point)
    numeric = approx_fprime(point, lambda at: process.loss(*observed, at)[0], 1e-6)
    assert process.loss(*observed, point)[1] == pytest.approx(numeric, abs=1e-3)
