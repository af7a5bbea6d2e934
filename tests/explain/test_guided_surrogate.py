from functools import cache

import numpy as np
import polars as pl
import pytest

from modaudit.experiments.explain import ExplainSettings, explain_texts
from modaudit.experiments.explain.word_model import WordModel
from modaudit.scoring.rule import Rule
from tests.explain.games import (
    RULE,
    SENTENCE,
    brute_force,
    explain_one,
    hashed,
    relative_error,
    scorer_of,
    toy_score,
)


def opposite(text):
    return 1 - toy_score(text)


@cache
def model_of(score):
    rng = np.random.default_rng(0)
    words = [*SENTENCE.split(), *(f"filler{number}" for number in range(30))]
    texts = [" ".join(rng.choice(words, 10, replace=False)) for _ in range(400)]
    return WordModel.fit(texts, [score(text) for text in texts])


def guided(model, budget, *, text=SENTENCE, scorer=None, rule=RULE, seed=0):
    items = pl.DataFrame({"text": [text], "language": ["en"]})
    settings = ExplainSettings(method="guided", queries_per_text=budget)
    return explain_texts(scorer or scorer_of(), rule, items, settings, seed, model=model)[0]


def mean_error(model, budget):
    found = (guided(model, budget, seed=seed) for seed in range(4))
    return np.mean([relative_error(one.values, brute_force(SENTENCE)) for one in found])


def test_a_right_word_model_helps_where_queries_are_few():
    assert mean_error(model_of(toy_score), 8) < 0.6 * mean_error(None, 8)


@pytest.mark.parametrize("score", [hashed, opposite])
def test_the_answers_overrule_a_useless_or_wrong_word_model(score):
    assert mean_error(model_of(score), 40) < 0.12


def test_without_a_word_model_it_is_the_surrogate():
    found = guided(None, 20)
    assert found.method == "surrogate"
    assert np.array_equal(found.values, explain_one(SENTENCE, queries_per_text=20).values)


def test_a_word_model_gives_no_false_confidence():
    assert guided(model_of(toy_score), 32, scorer=scorer_of(hashed)).reliable is False
    assert guided(model_of(hashed), 6).reliable is False


@pytest.mark.parametrize(
    ("text", "budget"),
    [
        ("zorblax people are", 7),
        ("我的邻居很好 zorblax 我喜欢他们的孩子", 20),
        ("!!! ... 🙂 zorblax _ ???", 20),
        ("zorblax " * 12, 20),
        (f"{SENTENCE} " * 8, 30),
    ],
)
def test_any_text_gets_values_that_add_up_from_just_its_budget(text, budget):
    scorer = scorer_of()
    found = guided(model_of(toy_score), budget, text=text, scorer=scorer)
    assert (found.method, len(scorer.answered)) == ("guided", budget)
    assert found.values.sum() == pytest.approx(found.score - found.baseline, abs=1e-9)


def test_a_short_text_is_still_exact():
    found = guided(model_of(opposite), 32, text="zorblax are not awful")
    assert found.method == "exact"
    assert found.values == pytest.approx(brute_force("zorblax are not awful"))


def test_verdicts():
    def verdict(text):
        return "zorblax" in text

    found = guided(model_of(verdict), 32, scorer=scorer_of(verdict), rule=Rule((), "vendor"))
    assert found.values == pytest.approx(np.eye(10)[1], abs=0.05)
