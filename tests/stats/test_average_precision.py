import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from modaudit.stats.average_precision import average_precisions


def figure(hateful, score, weight=None, cluster=None, **options):
    rows = np.arange(len(score))
    weight = np.ones(len(rows)) if weight is None else weight
    cluster = rows if cluster is None else cluster
    return np.ravel(average_precisions(hateful, score, weight, cluster, [rows], **options))


@pytest.mark.parametrize("seed", range(20))
def test_it_equals_scikit_learns_with_ties_and_weights_in_any_unit(seed):
    random = np.random.default_rng(seed)
    hateful = np.append([True, False], random.random(60) < 0.3)
    score, weight = (hateful + random.normal(size=62)).round(seed % 3), random.lognormal(size=62)
    found = figure(hateful, score, weight)
    assert found[0] == pytest.approx(average_precision_score(hateful, score, sample_weight=weight))
    assert 0 <= found[1] < found[0] < found[2] <= 1
    assert figure(hateful, score, weight * 1e9) == pytest.approx(found)
    even = weight / np.where(hateful, weight[hateful].sum(), weight[~hateful].sum())
    assert figure(hateful, score, weight, balance=True)[0] == pytest.approx(
        average_precision_score(hateful, score, sample_weight=even)
    )


def test_its_width_is_that_of_a_bootstrap_and_repeats_add_nothing():
    random = np.random.default_rng(0)
    hateful = random.random(3000) < 0.3
    score = 1.5 * hateful + random.normal(size=3000)
    draws = random.integers(3000, size=(300, 3000))
    spread = np.std([average_precision_score(hateful[at], score[at]) for at in draws])
    found = figure(hateful, score)
    assert found[2] - found[1] == pytest.approx(2 * 1.96 * spread, rel=0.15)
    thrice = np.tile(np.arange(3000), 3)
    assert figure(hateful[thrice], score[thrice], cluster=thrice) == pytest.approx(found)


def test_a_perfect_ranking_of_few_rows_is_not_certain_and_one_class_has_none():
    score = np.arange(10.0)
    assert figure(score > 4, score) == pytest.approx([1, 0.025 ** (1 / 5), 1])
    assert np.isnan(figure(score > 10, score)).all()
