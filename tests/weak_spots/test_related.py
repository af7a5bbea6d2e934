"""Topics that the search shapes: lists of related words, and the common part of like topics."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

from modaudit.sampling.spots import Conditions, confirmed, search_texts
from modaudit.sampling.spots.conditions import Topics, matrix_of
from modaudit.sampling.spots.vocabulary import vocabulary_of
from modaudit.stats.spots.related import likeliest_subject
from tests.weak_spots.forum import texts

COUNT = 8000
PETS = [f"pet{letter}" for letter in "abcdefghijkl"]


def spots(endings, faulty, *, sets=(), seed=0):
    """Each of the pets has the others as its neighbours."""
    items = pl.DataFrame({"text": pl.Series(texts(COUNT)) + endings, "cluster": range(COUNT)})
    vocabulary = vocabulary_of(items["text"])
    pets = np.flatnonzero(vocabulary.words.names.is_in(PETS))
    neighbours = np.array([np.roll(pets, -at) for at in range(len(pets))])
    conditions = Conditions.of(items, vocabulary, Topics(matrix_of(sets, COUNT), neighbours))
    hit = np.random.default_rng(seed).random(COUNT) < np.where(faulty, 0.45, 0.1)
    search = search_texts(conditions, hit, np.ones(COUNT), seed=0, least_gap=0.05)
    return confirmed([search], 0.05, positions=np.arange(COUNT))[0]


def with_pets(counts):
    pet = np.repeat([*range(len(PETS)), -1], [*counts, COUNT - sum(counts)])
    return pet, pl.Series([f" {PETS[at]}" if at >= 0 else "" for at in pet])


def test_the_evidence_is_the_sum_over_every_choice_of_words():
    hits, total = np.array([4.0, 0, 3, 1]), np.array([9.0, 12, 8, 2])
    prior = 0.85 / (1 + (np.arange(4) / 6) ** 1.5)

    def bayes_factor(rate):
        ratios = binom.pmf(hits, total, rate) / binom.pmf(hits, total, 0.1)
        choices = product([True, False], repeat=4)
        return sum(np.where(chosen, prior * ratios, 1 - prior).prod() for chosen in choices)

    found = likeliest_subject(np.array([[0, 1, 2, 3]]), hits, total, 0.1)
    assert found.evidence == pytest.approx(np.log(max(map(bayes_factor, (4 / 13, 16 / 25)))))
    assert found.words == (0, 2, 3)


@pytest.mark.parametrize("seed", range(3))
def test_rare_words_on_one_subject_are_one_spot_without_their_harmless_neighbour(seed):
    pet, endings = with_pets([18, 18, 200, *[18] * 9])
    (spot,) = spots(endings, (pet >= 0) & (pet != 2), seed=seed)
    assert spot.description.startswith("contain any of the words")
    assert len(spot.words) >= 7 and set(spot.words) <= set(PETS) - {PETS[2]}
    hit = np.random.default_rng(seed).random(COUNT) < 0.45
    errors = [hit[pet == PETS.index(word)].sum() for word in spot.words]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize("seed", range(3))
def test_one_faulty_word_does_not_take_its_neighbours_along(seed):
    pet, endings = with_pets([200, *[40] * 11])
    (spot,) = spots(endings, pet == 0, seed=seed)
    assert spot.description == f'contain the word "{PETS[0]}"'


@pytest.mark.parametrize(("marked", "is_named"), [(240, True), (30, False)])
def test_a_topic_is_named_by_words_only_if_its_errors_hold_them(marked, is_named):
    faulty = np.arange(COUNT) < 300
    kinds = ["kayak", "canoe", "raft"]
    endings = pl.Series([f" {kinds[at % 3]}" * (at < marked) for at in range(COUNT)])
    spot, *_ = spots(endings, faulty, sets=[np.flatnonzero(faulty)])
    assert spot.kind == "topic"
    assert set(spot.words) >= set(kinds) if is_named else spot.words == ()
    assert ("no typical words" in spot.description) != is_named


def test_like_topics_give_a_spot_nearer_to_the_truth_than_any_of_them():
    rng, faulty = np.random.default_rng(9), np.arange(COUNT) < 300
    sets = [np.flatnonzero(rng.random(COUNT) < np.where(faulty, 0.7, 0.012)) for _ in range(20)]
    spot, *_ = spots("", faulty, sets=sets)
    assert spot.kind == "topic"
    assert max(faulty[rows].mean() for rows in sets) < 0.8
    assert faulty[spot.rows].mean() > 0.95 and len(spot.rows) > 270
