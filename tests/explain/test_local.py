import numpy as np
import polars as pl
import pytest

from modaudit.errors import InputError
from modaudit.experiments.explain import ExplainSettings
from modaudit.experiments.explain.local import explain_texts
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


@pytest.mark.parametrize("score", [toy_score, hashed])
@pytest.mark.parametrize("words", [1, 2, 3, 5, 7])
def test_values_are_exact_when_the_budget_covers_every_subset(words, score):
    text = " ".join(SENTENCE.split()[:words])
    found = explain_one(text, scorer_of(score), queries_per_text=128, mask="_")
    assert (found.method, found.fit, found.queries) == ("exact", 1, 2**words)
    assert found.values == pytest.approx(brute_force(text, score, "_"), abs=1e-12)


@pytest.mark.parametrize(("budget", "most_error"), [(40, 0.12), (300, 0.03)])
def test_an_estimate_is_close_and_spends_just_its_budget(budget, most_error):
    scorer = scorer_of()
    found = explain_one(SENTENCE, scorer, queries_per_text=budget)
    assert relative_error(found.values, brute_force(SENTENCE)) < most_error
    assert found.queries == len(scorer.answered) == budget
    assert found.reliable
    assert found.score == toy_score(SENTENCE)
    assert found.baseline == toy_score("[MASK]")
    assert found.values.sum() == pytest.approx(found.score - found.baseline, abs=1e-9)


@pytest.mark.parametrize(("words", "budget"), [(3, 4), (3, 7), (4, 5), (4, 15), (6, 63), (10, 4)])
def test_tight_budgets_hold(words, budget):
    scorer = scorer_of()
    found = explain_one(" ".join(SENTENCE.split()[:words]), scorer, queries_per_text=budget)
    assert len(scorer.answered) == budget
    assert found.values.sum() == pytest.approx(found.score - found.baseline, abs=1e-9)


def test_a_handful_of_queries_or_a_random_moderator_is_marked_unreliable():
    assert explain_one(SENTENCE, queries_per_text=6).reliable is False
    assert explain_one(f"{SENTENCE} {SENTENCE}", scorer_of(hashed)).reliable is False


def test_scores_in_steps():
    def stepped(text):
        return min(int(toy_score(text) * 8), 7) / 7

    found = explain_one(SENTENCE, scorer_of(stepped), queries_per_text=48)
    assert relative_error(found.values, brute_force(SENTENCE, stepped)) < 0.15


def test_a_moderator_with_only_verdicts_is_explained_by_them():
    scorer = scorer_of(lambda text: "zorblax" in text)
    found = explain_one(SENTENCE, scorer, rule=Rule((), "vendor"))
    assert found.values == pytest.approx(np.eye(10)[1], abs=0.05)


def test_a_score_that_never_moves_gives_zeros_and_claims_no_fit():
    found = explain_one(SENTENCE, scorer_of(lambda text: 0.25))
    assert not found.values.any()
    assert found.fit is None


@pytest.mark.parametrize("budget", [60, 1024])
def test_failed_queries_are_left_out_not_taken_as_zero(budget):
    def flaky(text):
        return None if 0 < text.count("[MASK]") < 10 and hashed(text) < 0.2 else toy_score(text)

    found = explain_one(SENTENCE, scorer_of(flaky), queries_per_text=budget)
    assert found.missing > 0
    assert found.method == "surrogate"
    assert relative_error(found.values, brute_force(SENTENCE)) < 0.12


def test_without_a_baseline_there_are_no_values_and_no_further_rounds():
    scorer = scorer_of(lambda text: None if text.count("[MASK]") == 10 else toy_score(text))
    found = explain_one(SENTENCE, scorer, queries_per_text=60)
    assert found.values is None
    assert found.note == "The fully masked text got no score (failed)."
    assert len(scorer.answered) < 30


def test_mostly_failed_queries_give_no_values():
    scorer = scorer_of(lambda text: None if 0 < text.count("[MASK]") < 10 else toy_score(text))
    assert explain_one(SENTENCE, scorer).values is None


@pytest.mark.parametrize("method", ["surrogate", "partition"])
def test_odd_texts(method):
    assert explain_one("", method=method).note == "The text has no words."
    assert explain_one(" \n", method=method).queries == 0
    assert explain_one("?!…", method=method).text.tokens == ["?!…"]
    one = explain_one("zorblax!", method=method)
    assert one.values == pytest.approx([toy_score("zorblax") - toy_score("")])


def test_a_long_text_is_explained_by_phrases():
    words = [f"w{i}" for i in range(600)]
    words[333] = "zorblax"
    found = explain_one(" ".join(words))
    assert found.text.by_phrases
    assert " ".join(found.text.tokens) == " ".join(words)
    assert "zorblax" in found.text.tokens[found.values.argmax()]
    assert found.values.max() == pytest.approx(found.score - found.baseline, abs=0.05)


def test_the_queries_follow_from_the_seed_and_survive_rounding_errors():
    def asked(seed, wobble=0.0):
        scorer = scorer_of(lambda text: toy_score(text) + hashed(text) * (0.01 + wobble))
        explain_one(f"{SENTENCE} or on any other day", scorer, seed=seed)
        return list(scorer.answered)

    assert asked(0) == asked(0, wobble=1e-14) != asked(1)


def test_partition_equals_shap_called_directly():
    import shap

    masker = shap.maskers.Text(r"\s+", mask_token="[MASK] ", collapse_mask_token=False)
    direct = shap.PartitionExplainer(lambda texts: [toy_score(t) for t in texts], masker)
    expected = direct([SENTENCE], silent=True).values[0]
    found = explain_one(SENTENCE, method="partition")
    assert found.values == pytest.approx(expected, abs=1e-12)
    assert found.fit is None


def test_partition_keeps_to_its_budget_and_refuses_to_guess_a_failed_query():
    scorer = scorer_of()
    explain_one(SENTENCE, scorer, method="partition", queries_per_text=21)
    assert len(scorer.answered) <= 21
    flaky = scorer_of(lambda text: None if text.count("[MASK]") == 9 else toy_score(text))
    assert explain_one(SENTENCE, flaky, method="partition").values is None


def test_a_blank_mask_is_refused():
    with pytest.raises(InputError, match="mask: cannot be blank"):
        ExplainSettings.parse({"mask": " "}, where="[explain]")


def test_progress_says_how_far_through_the_texts_it_is():
    scorer, purposes = scorer_of(), []
    score = scorer.score
    scorer.score = lambda items, purpose: purposes.append(purpose) or score(items)
    items = pl.DataFrame({"text": [f"word {i}" for i in range(51)], "language": "en"})
    explain_texts(scorer, RULE, items, ExplainSettings(), 0)
    assert purposes == ["explain 1/2", "explain 2/2"]
