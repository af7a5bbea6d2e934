import numpy as np
import polars as pl
import pytest
from pytest import approx

from modaudit.experiments import counterfactual, performance
from modaudit.experiments.counterfactual.asking import GROWTH
from modaudit.sampling.stopping import margin, until_precise
from modaudit.stats import sequential
from modaudit.stats.sequential import Control, Sample
from tests.counterfactual.simulated import LEXICON, filled, row, run, scorer, shifted
from tests.fakes import make_corpus

SIZE = 3000
SHAPES = {
    "smooth": lambda random: random.normal(-0.1, 0.15, SIZE),
    "verdicts": lambda random: random.choice([-1.0, 0, 1], SIZE, p=[0.06, 0.93, 0.01]),
    "eight steps": lambda random: np.round(random.normal(-0.02, 0.05, SIZE) * 7) / 7,
    "rare shift": lambda random: -0.8 * (random.random(SIZE) < 0.03),
}
SHIFTS = np.random.default_rng(0).normal(-0.1, 0.25, SIZE).clip(-1, 1)


@pytest.fixture(scope="module")
def pairs():
    return filled(SIZE)


def independent(values):
    return Sample(values, np.ones(len(values)), np.arange(len(values)))


def stop(values, precision, predicted=None):
    looks = []

    def look(sizes):
        size = int(sizes[0])
        sample = independent(values[:size])
        if predicted is None:
            found = sequential.mean_difference(sample, guarded=True)
        else:
            control = Control(predicted[:size], independent(predicted))
            found = sequential.controlled_difference(
                sample, control, sequential.slope(sample, control)
            )
        looks.append(found)
        return margin([found.estimate], [found.low], [found.high])

    until_precise(look, np.array([sequential.first_look(precision)]), precision, GROWTH)
    return looks[-1]


@pytest.mark.parametrize(
    ("shape", "hinted"), [*((shape, False) for shape in SHAPES), ("rare shift", True)]
)
def test_intervals_cover_the_full_data_value_when_asking_stops(shape, hinted):
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        values = SHAPES[shape](random)
        half_right = np.where(random.random(SIZE) < 0.5, values, -SHAPES[shape](random))
        found = stop(values, 0.02, half_right if hinted else None)
        covered.append(found.low <= values.mean() <= found.high)
    assert np.mean(covered) >= 0.93


def test_asking_stops_at_the_precision_and_spared_pairs_are_not_missing(pairs):
    moderator = shifted(SHIFTS)
    tables = run(moderator, pairs, precision=0.03)
    cell = row(tables)
    assert 0.025 < cell["high"] - cell["estimate"] <= 0.03
    assert len(moderator.answered) == 2 * cell["n"] < SIZE / 4
    assert cell["missing"] == 0 and f"spared {SIZE - cell['n']:,} of 3,000" in cell["note"]
    statuses = dict(tables["pairs"]["status"].value_counts().rows())
    assert statuses == {"ok": cell["n"], "not_needed": SIZE - cell["n"]}


def test_a_group_that_runs_out_gets_the_figures_of_a_full_run():
    small = filled(200)
    assert row(run(shifted(SHIFTS), small, precision=0.01)) == row(run(shifted(SHIFTS), small))


def test_moderators_share_their_first_pairs(pairs):
    calm, wild = shifted(SHIFTS / 10), shifted(SHIFTS)
    for moderator in (calm, wild):
        run(moderator, pairs, precision=0.03)
    assert calm.answered.keys() < wild.answered.keys()


def test_a_stopped_run_counts_the_rest_as_missing_and_resumes(pairs):
    moderator = shifted(SHIFTS, max_queries=250)
    cell = row(run(moderator, pairs, precision=0.03))
    assert (cell["n"], cell["missing"]) == (125, SIZE - 125)
    moderator.max_queries = None
    resumed, unbroken = (run(m, pairs, precision=0.03) for m in (moderator, shifted(SHIFTS)))
    assert row(resumed) == row(unbroken)


@pytest.mark.parametrize("source", ["free model", "earlier snapshot"])
def test_free_scores_save_queries(pairs, source):
    moderator, similar = shifted(SHIFTS), shifted(SHIFTS * 0.8 + 0.1, name="free")
    if source == "earlier snapshot":
        moderator.earlier = similar.score
    free = similar if source == "free model" else None
    cell = row(run(moderator, pairs, precision=0.02, free_scores=free))
    assert cell["n"] < row(run(shifted(SHIFTS), pairs, precision=0.02))["n"] / 3
    assert cell["estimate"] == approx(SHIFTS.mean(), abs=0.002)
    assert cell["estimate"] == approx(cell["mean_dominant"] - cell["mean_marginalized"])


def test_useless_free_scores_change_nothing_and_needless_ones_are_not_asked_for(pairs):
    flat, unused = shifted(0 * SHIFTS, name="free"), shifted(SHIFTS, name="free")
    with_flat, without = (
        row(run(shifted(SHIFTS), pairs, precision=0.03, free_scores=free)) for free in (flat, None)
    )
    assert with_flat == without
    run(shifted(0 * SHIFTS), pairs, precision=0.03, free_scores=unused)
    assert not unused.answered


def test_texts_that_experiment_1_paid_for_are_used_first():
    texts = [f"muslim person {number}" for number in range(SIZE)]
    corpus = make_corpus(texts, label=[0] * SIZE, groups=[["Muslim"]] * SIZE)
    moderator = scorer(lambda term, number: 0.9 if number % 5 == 0 else 0.1)
    performance.score(moderator, corpus, seed=3, precision=0.05)
    paid = set(moderator.answered)
    tables = run(moderator, counterfactual.build_pairs(corpus, LEXICON), seed=3, precision=0.05)
    used = set(tables["pairs"].filter(pl.col("status") == "ok")["text_marginalized"])
    assert used and used < paid and len(paid) < SIZE / 2
