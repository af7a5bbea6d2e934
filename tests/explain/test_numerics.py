import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from modaudit.experiments.explain import stop_list
from modaudit.experiments.explain.clusters import linked, rank_clusters
from modaudit.experiments.explain.fitting import map_estimate
from modaudit.experiments.explain.guided_kernel import guided_prior
from modaudit.experiments.explain.kernel import Subsets, prior
from modaudit.experiments.explain.process import SmoothProcess
from modaudit.experiments.explain.shapley import inner_subsets, quadrature
from modaudit.experiments.explain.tokens import TokenizedText
from modaudit.experiments.explain.word_model import WordPrior
from tests.explain.games import SENTENCE, brute_force, relative_error, toy_score

WORDS = WordPrior(np.linspace(-1, 2, 10), np.ones(10))
PRIORS = pytest.mark.parametrize(
    "own", [prior(SENTENCE.split()), guided_prior([*SENTENCE.split()[:-1], "Are"], WORDS)]
)


def scores_of(masks):
    return np.array([toy_score(t) for t in TokenizedText.of(SENTENCE).masked(masks, "[MASK]")])


@pytest.mark.parametrize(("points", "most_error"), [(1024, 1e-9), (500, 0.06)])
def test_quadrature_gives_shapley_values(points, most_error):
    masks, weights = quadrature(10, points, np.random.default_rng(0))
    truth = brute_force(SENTENCE)
    assert relative_error(weights @ scores_of(masks) + truth.mean(), truth) < most_error


@PRIORS
@pytest.mark.parametrize("digits", [1, 12])
def test_the_gradient_equals_finite_differences(digits, own):
    rng = np.random.default_rng(0)
    masks = rng.permutation(inner_subsets(10))[:30]
    process = SmoothProcess(own, masks, scores_of(masks).round(digits))
    point = rng.normal(0, 0.5, len(process.prior_mode))
    numeric = approx_fprime(point, lambda at: process.loss(at)[0], 1e-6)
    assert process.loss(point)[1] == pytest.approx(numeric, abs=1e-3)


@PRIORS
def test_the_variance_is_the_covariance_s_diagonal(own):
    rng = np.random.default_rng(0)
    kernel = own.kernel(rng.normal(own.means, own.deviations))
    subsets = Subsets.of(rng.random((20, 10)) < 0.5)
    assert kernel.variance(subsets) == pytest.approx(kernel.between(subsets, subsets).diagonal())
    with_noise = kernel.between(subsets, subsets) + np.diag(kernel.noise(subsets))
    assert kernel.with_gradient(subsets)[0] == pytest.approx(with_noise)


def test_the_fit_does_not_blow_up_last_digits_that_differ_between_machines():
    rng = np.random.default_rng(0)
    for _ in range(10):
        masks = rng.permutation(inner_subsets(10))[:30]
        process = SmoothProcess(prior(SENTENCE.split()), masks, scores_of(masks))

        def elsewhere(standard, process=process):
            loss, gradient = process.loss(standard)
            return loss + rng.normal(0, 1e-10), gradient + rng.normal(0, 1e-10, len(gradient))

        here, there = (map_estimate(f, process.prior_mode, 30) for f in (process.loss, elsewhere))
        assert here.any()
        assert there == pytest.approx(here, abs=1e-12)


@pytest.mark.parametrize("last_digits", [1e-16, -1e-16])
def test_words_of_equal_value_rank_by_spelling(last_digits):
    words = {"word": ["b", "a"], "group": [1, 2], "value": [0.1 + last_digits, 0.1]}
    grouped = pl.DataFrame({**words, "error": "fp", "text": "b a", "cluster": 0, "identity": False})
    assert rank_clusters(grouped)["token"].to_list() == ["a", "b"]


@pytest.mark.parametrize("similarity", [0.8, 0.9, 0.97])
def test_words_are_linked_as_dbscan_links_them(similarity):
    vectors = np.random.default_rng(0).normal(size=(700, 7))
    vectors[3] = 0
    expected = DBSCAN(eps=1 - similarity, min_samples=1, metric="cosine").fit_predict(vectors)
    assert linked(vectors, similarity).tolist() == expected.tolist()


def test_the_stop_words_are_scikit_learns_wherever_it_keeps_them(monkeypatch):
    assert stop_list.english_stop_words() == ENGLISH_STOP_WORDS
    monkeypatch.setattr(stop_list, "_FILE", "moved.py")
    assert stop_list.english_stop_words.__wrapped__() == ENGLISH_STOP_WORDS
