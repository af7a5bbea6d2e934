import numpy as np
import pytest
from scipy.special import expit

from modaudit.experiments.explain.word_model import WordModel

FILLERS = [f"{a}{b}{c}" for a in "bdfgh" for b in "aeiou" for c in "lmnp"]
EFFECTS = {"zorblax": 3.0, "kind": -1.5}


def answers(count=600, seed=0):
    rng = np.random.default_rng(seed)
    texts, logits = [], []
    for _ in range(count):
        words = [*rng.choice(FILLERS, 18), *(word for word in EFFECTS if rng.random() < 0.3)]
        texts.append(" ".join(rng.permutation(words)))
        logits.append(-1 + sum(EFFECTS.get(word, 0) for word in words) + rng.normal(0, 0.3))
    return texts, expit(logits)


@pytest.fixture(scope="module")
def model():
    return WordModel.fit(*answers())


def prior_of(model, *tokens):
    prior = model.prior([*tokens, *FILLERS[: 19 - len(tokens)]])
    return [part[: len(tokens)] for part in prior]


def test_it_finds_the_effects_that_made_the_scores(model):
    effects, _ = prior_of(model, "Zorblax", "kind", "bal")
    assert effects == pytest.approx([3, -1.5, 0], abs=0.2)


def test_an_unseen_word_is_less_sure_and_borrows_from_its_spelling(model):
    effects, deviations = prior_of(model, "zorblax", "zorblaxes", "qqqq")
    assert effects[0] > effects[1] > 0.5
    assert effects[2] == 0
    assert deviations[0] < deviations[1] < deviations[2]


def test_a_phrase_has_its_words_effects(model):
    (phrase,), _ = prior_of(model, "kind zorblax")
    assert phrase == pytest.approx(1.5, abs=0.3)


def test_order_repeats_missing_scores_and_last_digits_change_nothing(model):
    texts, scores = answers()
    scores = scores + np.random.default_rng(0).normal(0, 1e-13, len(scores))
    other = WordModel.fit([*texts[::-1], texts[0], "kind"], np.r_[scores[::-1], scores[0], np.nan])
    assert other.texts == model.texts == 600
    assert np.array_equal(other.prior(FILLERS), model.prior(FILLERS))


def test_verdicts_give_the_direction():
    texts, scores = answers()
    effects, _ = prior_of(WordModel.fit(texts, scores > 0.5), "zorblax", "bal")
    assert effects[0] > 5 * abs(effects[1])


def test_too_few_or_equal_answers_give_no_model():
    texts, scores = answers(100)
    assert WordModel.fit(texts[:10], scores[:10]) is None
    assert WordModel.fit(texts, np.full(100, 0.2)) is None
    assert WordModel.fit([], np.zeros(0)) is None
