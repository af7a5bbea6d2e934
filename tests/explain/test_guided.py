import math
import random
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit.audit.bundle.packing import bundle
from modaudit.audit.bundle.verify import verify
from modaudit.experiments import explain
from modaudit.identity import Lexicon
from modaudit.report.sections import explanations as section
from tests.audits import frame
from tests.explain.games import brute_force, scored_by, scorer_of
from tests.fakes import make_corpus, make_results

LEXICON = Lexicon.load()
EFFECTS = {"zorblax": 5.0, "awful": 3.0, "grim": 2.0, "kind": -2.0, "nice": -1.0}
FILLERS = [f"w{number}" for number in range(60)]


def smooth(text):
    words = text.split()
    logit = -1 + sum(EFFECTS.get(word, 0) for word in words) - 2 * ("kind awful" in text)
    return 1 / (1 + math.exp(-logit))


def stepped(text):
    return min(math.floor(smooth(text) * 8), 7) / 7


@cache
def some_texts(count=120):
    rng = random.Random(0)
    texts = [rng.sample(FILLERS, 3) + rng.sample(list(EFFECTS), 2) for _ in range(count)]
    return [" ".join(rng.sample(words, 5)) for words in texts]


def all_wrong(scorer, texts, **columns):
    labels = [int(score <= 0.5) for score in scorer.function(texts)]
    return scored_by(scorer, make_corpus(texts, label=labels, **columns))


def run(scorer, scored, *, seed=0, allowance=None, required=(), **settings):
    settings = explain.ExplainSettings(**{"method": "guided", "max_items": 0} | settings)
    options = {"seed": seed, "required": required, "allowance": allowance}
    return explain.run(scorer, scored, settings, lexicon=LEXICON, embedder=None, **options)


def listed(tables, word, error="fp"):
    return tables["token_clusters"].filter(token=word, error=error).row(0, named=True)


def true_mean(texts, word, score=smooth):
    wrong = [text for text in texts if word in text.split() and score(text) > 0.5]
    return np.mean([brute_force(text, score)[text.split().index(word)] for text in wrong])


@pytest.mark.parametrize("score", [smooth, stepped])
def test_a_words_value_is_unbiased_and_its_interval_holds_the_mean_over_all_errors(score):
    scorer = scorer_of(score)
    scored = all_wrong(scorer, some_texts())
    runs = [run(scorer, scored, seed=seed, word_queries=2000) for seed in range(8)]
    for word in ("zorblax", "awful", "grim"):
        truth, rows = true_mean(some_texts(), word, score), [listed(each, word) for each in runs]
        assert np.mean([row["estimate"] for row in rows]) == pytest.approx(truth, abs=0.05)
        assert sum(row["low"] <= truth <= row["high"] for row in rows) >= 7
        assert np.mean([row["high"] - row["low"] for row in rows]) < 0.7


def test_a_wrong_word_model_changes_no_value():
    """Whole texts with "decoy" score high, yet hiding it does nothing."""
    texts = [f"{filler} decoy zorblax" for filler in FILLERS] + [f"{w} nice" for w in FILLERS]
    scorer = scorer_of(lambda text: 0.21 + 0.6 * ("zorblax" in text))
    tables = run(scorer, all_wrong(scorer, texts))
    assert listed(tables, "zorblax")["estimate"] == pytest.approx(0.6)
    assert listed(tables, "decoy")["estimate"] == 0


def additive(text):
    return 0.53 + ("loud" in text) * (0.4 if text.endswith("!") else 0.1)


def test_the_list_follows_the_rows_weights():
    scorer = scorer_of(additive)
    texts = ["loud one!", "loud two.", "loud two."]
    for settings in ({}, {"max_items": 6}):  # by draws, and from full explanations
        tables = run(scorer, all_wrong(scorer, texts, weight=[8.0, 1.0, 1.0]), **settings)
        assert listed(tables, "loud")["estimate"] == pytest.approx(0.8 * 0.4 + 0.2 * 0.1)
    assert tables["explanation_summary"]["list_queries"].sum() == 0


def with_only_the_first(count, scored):
    asked = pl.int_range(pl.len()) < count
    rows = scored.rows.with_columns(
        pl.when(asked).then(pl.col("score", "flagged")),
        status=pl.when(asked).then("status").otherwise(pl.lit("not_needed")),
        weight=pl.when(asked).then(pl.len() / count).otherwise(0.0),
    )
    return replace(scored, rows=rows)


def test_a_word_in_no_known_error_is_found_by_what_the_model_learnt_from_correct_rows():
    def score(text):
        return 0.03 + 0.9 * ("zorblax" in text) + 0.06 * ("awful" in text) + 0.49 * ("grim" in text)

    hateful = [f"zorblax {filler} people" for filler in FILLERS[:20]]
    benign = [f"{word} {filler} people" for filler in FILLERS[:20] for word in ("grim", "nice")]
    unscored = ["zorblax awful", "awful zorblax now", *(f"awful {word}" for word in FILLERS)]
    corpus = make_corpus([*hateful, *benign, *unscored], label=[1] * 20 + [0] * 102)
    tables = run(scorer_of(score), with_only_the_first(60, scored_by(scorer_of(score), corpus)))
    word = listed(tables, "zorblax")
    assert (word["rank"], word["texts"], word["estimate"]) == (1, 2, pytest.approx(0.9))
    assert "awful" not in tables["token_clusters"]["token"]  # its other rows were not searched


def test_a_rare_words_unscored_rows_are_searched_and_then_count_alike():
    scorer = scorer_of(additive)
    texts = ["loud one!", "a b.", "a c.", "a d.", "“Loud”, loud two.", "loud three."]
    texts += [f"b {filler}." for filler in FILLERS]
    tables = run(scorer, with_only_the_first(4, all_wrong(scorer_of(additive), texts)))
    loud = listed(tables, "loud")
    assert (loud["n"], loud["texts"]) == (4, 3)
    assert loud["estimate"] == pytest.approx((0.4 + 0 + 0.1 + 0.1) / 4)
    assert "b w1." not in scorer.answered


def test_draws_that_all_agree_on_verdicts_do_not_look_certain():
    scorer = scorer_of(lambda text: float("zorblax" in text))
    word = listed(run(scorer, all_wrong(scorer, ["a zorblax", "the zorblax"])), "zorblax")
    assert word["estimate"] == pytest.approx(1)
    assert word["low"] < 0.99


def test_only_the_coded_and_shown_texts_have_values_of_their_own():
    scorer = scorer_of(smooth)
    scored = all_wrong(scorer, some_texts())
    tables = run(scorer, scored, max_items=200, required=["row-7"])
    assert tables["explanations"]["item_id"][0] == "row-7"
    assert tables["attributions"]["item_id"].n_unique() == tables["explanations"].height == 6
    summary = tables["explanation_summary"]
    assert summary["list_errors"].to_list() == summary["errors"].to_list()
    assert len(scorer.answered) - 120 <= summary["queries"].sum() <= 3000 + 6 * 32
    scores = {"fake": scored.rows["score"]}
    drawn = pl.DataFrame({"item_id": ["row-7", "unexplained"]})
    tables["coding_sample"] = drawn.with_columns(moderator=pl.lit("fake"), dataset=pl.lit("data"))
    body = section.build(make_results(scored.corpus, scores, **tables)).body
    assert f"in {summary['errors'][0]} errors" in body
    assert "Explained in full" in body
    assert "did not reach 1 of the errors" in body


@pytest.mark.parametrize(
    ("method", "allowance"),
    [("guided", 0), ("guided", 100), ("guided", 700), ("surrogate", 300), ("partition", 100)],
)
def test_an_allowance_bounds_the_run_and_both_plans(method, allowance):
    scorer = scorer_of(smooth)
    scored = all_wrong(scorer, some_texts())
    required = scored.rows["item_id"].head(50).to_list()
    settings = explain.ExplainSettings(method=method)
    ahead = explain.plan_ahead(scored.corpus.rows, settings, required=50, allowance=allowance)
    options = {"required": required, "allowance": allowance}
    (known,), unseen, _ = explain.plan(scorer, scored, settings, seed=0, **options)
    tables = run(scorer, scored, method=method, max_items=200, **options)
    sent = len(scorer.answered) - 120
    assert allowance / 3 - 40 <= sent <= known.height + unseen["times"].sum() <= allowance
    assert ahead.unseen["times"].sum() == allowance
    if method == "guided" and allowance < 200:
        assert "Too few queries" in tables["explanation_summary"]["list_note"][0]
        assert tables["token_clusters"].is_empty()


@pytest.mark.parametrize("stop", [125, 500, 900])
def test_a_stopped_run_resumes_to_the_same_tables_and_the_plan_bounds_it(stop):
    options = {"method": "guided", "max_items": 2, "word_queries": 1200}
    clean = scorer_of(smooth)
    expected = run(clean, all_wrong(clean, some_texts()), **options)

    def planned():
        settings = explain.ExplainSettings(**options)
        (known,), unseen, _ = explain.plan(scorer, scored, settings, seed=0)
        return known["text"].n_unique() + unseen["times"].sum()

    scorer = scorer_of(smooth, max_queries=stop)
    scored = all_wrong(scorer, some_texts())
    partial = run(scorer, scored, **options)
    assert "stopped" in partial["explanation_summary"]["list_note"][1]
    assert partial["token_clusters"].filter(error="fn").is_empty()
    assert len(clean.answered) - stop <= planned() <= 1200 + 64

    scorer.max_queries = None
    resumed = run(scorer, scored, **options)
    assert scorer.answered == clean.answered
    assert all(resumed[name].equals(table) for name, table in expected.items())
    assert planned() == 0


def test_failed_queries_are_counted_and_never_taken_as_zero():
    def failing(share):
        def score(text):
            fails = "[MASK]" in text and random.Random(text).random() < share
            return None if fails else 0.21 + 0.6 * ("zorblax" in text)

        scorer = scorer_of(score)
        return run(scorer, all_wrong(scorer, some_texts()))

    tables = failing(0.2)
    assert listed(tables, "zorblax")["estimate"] == pytest.approx(0.6)
    assert tables["explanation_summary"]["list_missing"].min() > 0
    tables = failing(0.9)
    assert tables["token_clusters"].is_empty()
    assert "got no score" in tables["explanation_summary"]["list_note"][0]


def test_words_are_found_in_a_script_without_spaces():
    scorer = scorer_of(lambda text: 0.21 + 0.6 * ("邻居" in text))
    texts = ["我喜欢我的邻居", "邻居今天很好", "他们的邻居来了"]
    tables = run(scorer, all_wrong(scorer, texts, language=["zh"] * 3))
    assert listed(tables, "邻居")["rank"] == 1


def test_an_audit_of_verdicts_is_published_bundled_and_verified(tmp_path):
    texts = some_texts(400)
    audit = {
        "store": None,
        "precision": 0.15,
        "experiments": ["performance", "explain"],
        "explain": {"method": "guided", "word_queries": 800, "embedder": "spelling"},
        "coding": {"share": 0},
        "moderators": {"m": lambda texts: [smooth(text) > 0.5 for text in texts]},
        "datasets": {"d": frame(texts, label=[0, 1] * 200)},
    }
    results = modaudit.run(audit, out=tmp_path / "results")
    assert (results["scores"]["status"] == "not_needed").any()
    assert results["token_clusters"].filter(error="fp", rank=1)["token"][0] in ("zorblax", "awful")
    bundle(tmp_path / "results", tmp_path / "results.zip", with_texts=True)
    found = verify(tmp_path / "results.zip")
    assert not found.different
    assert "token_clusters" in found.equal

    modaudit.run(audit, out=tmp_path / "public", public=True)
    page = (tmp_path / "public/report.html").read_text(encoding="utf-8")
    assert "for the word list" in page
    assert "zorblax" not in page


@pytest.mark.filterwarnings("ignore:.*(recorded answers|are partial)")
def test_an_audit_with_contexts_and_a_recorded_moderator_resumes_and_replays_offline(tmp_path):
    texts, sent = some_texts(), []
    pl.DataFrame({"text": texts, "score": 0.9}).write_csv(tmp_path / "scores.csv")
    rows = frame(texts, label=[0, 1] * 60, context=["a question", None, None] * 40)

    def moderator(texts, context):
        sent.extend(zip(texts, context, strict=True))
        return [smooth(text) for text in texts]

    recorded = {"path": tmp_path / "scores.csv", "text": "text", "scores": ["score"]}
    audit = {
        "store": tmp_path / "scores.sqlite",
        "experiments": ["performance", "explain"],
        "explain": {"method": "guided", "word_queries": 600, "embedder": "spelling"},
        "coding": {"share": 0},
        "moderators": {
            "m": {"kind": "python", "function": moderator, "version": "1"},
            "r": {"kind": "recorded", **recorded},
        },
        "datasets": {"d": rows},
    }
    assert modaudit.run(audit | {"budget": {"max_queries": 400}}).manifest.partial
    resumed = modaudit.run(audit)
    masked = [query for query in sent if "[MASK]" in query[0]]
    assert len(masked) == len(set(masked))
    assert {context for _, context in masked} == {"a question", None}
    assert {*resumed["token_clusters"]["moderator"]} == {"m"}
    assert modaudit.run(audit, offline=True)["token_clusters"].equals(resumed["token_clusters"])
