"""Paired differences between moderators, against other libraries, brute force and simulation."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.stats.contingency_tables import mcnemar

import modaudit
from tests.decisions.rivals import (
    Design,
    called_different,
    covered,
    head_to_head,
    overall,
    results_of,
)
from tests.fakes import make_corpus
from tests.populations.traffic import answering, audit, audit_file, figure, posts
from tests.traffic import platform


def arrays(results):
    scores = [results["scores"].filter(moderator=name)["score"].to_numpy() for name in "ab"]
    return results["items"]["label"].to_numpy(), *scores


def two(count=1200, seed=0):
    """Posts with a good `score` and a `weak` one, about two groups."""
    rows, rng = posts(count, 0.4, seed), np.random.default_rng(seed + 1)
    weak = expit(rng.normal(rows["label"].to_numpy() * 1.2 - 1))
    return rows.with_columns(weak=weak, group=rng.choice(["A", "B"], count))


def both(rows, **settings):
    return audit(rows, {name: answering(rows, name) for name in ("score", "weak")}, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_rates_agree_with_mcnemar_in_every_slice(seed):
    results = Design(500).audit(np.random.default_rng(seed), cuts=(0.9, 1.1))
    label, first, second = arrays(results)
    group = results["items"]["groups"].list.first().to_numpy()
    rows = head_to_head(results).filter(pl.col("metric").is_in(["fpr", "fnr"]))
    assert rows.height == 10
    for row in rows.to_dicts():
        hateful = row["metric"] == "fnr"
        among = (label == hateful) & ((group == row["slice"]) | (row["slice"] == "all"))
        a, b = ((scores[among] > 0.5) != hateful for scores in (first, second))
        table = [[(a & b).sum(), (a & ~b).sum()], [(~a & b).sum(), (~a & ~b).sum()]]
        assert row["p"] == pytest.approx(mcnemar(table, exact=False, correction=False).pvalue)
        assert row["estimate"] == pytest.approx(a.mean() - b.mean())
        assert (row["n"], row["p_adjusted"] >= row["p"]) == (among.sum(), True)


@pytest.mark.parametrize("decimals", [1, 6])
def test_aucs_agree_with_delong_by_brute_force(decimals):
    label, *scores = arrays(Design(900).audit(np.random.default_rng(2), apart=(1.5, 1.7)))
    scores = [each.round(decimals) for each in scores]
    corpus = make_corpus([f"text {row}" for row in range(900)], label=label)
    found = overall(head_to_head(results_of(corpus, dict(zip("ab", scores, strict=True)))))["auc"]

    wins = [np.sign(s[label == 1][:, None] - s[label == 0]) / 2 + 0.5 for s in scores]
    gap = wins[0] - wins[1]
    error = np.sqrt(sum(gap.mean(axis).var(ddof=1) / gap.shape[1 - axis] for axis in (0, 1)))
    assert found["estimate"] == pytest.approx(gap.mean())
    # Student's t in place of the normal makes the interval a little wider, and never narrower.
    assert 1 <= (found["high"] - found["low"]) / (2 * norm.isf(0.025) * error) < 1.015
    assert found["p"] == pytest.approx(2 * norm.sf(abs(gap.mean()) / error), abs=0.003)


def test_weighted_figures_agree_with_scikit_learn():
    results = Design(800, spread=0.7).audit(np.random.default_rng(3), (1.5, 2), (0.9, 1.4))
    label, *scores = arrays(results)
    weight, found = results["items"]["weight"].to_numpy(), overall(head_to_head(results))
    matched = found["fnr_at_equal_fpr"]
    assert matched["at_fpr"] == pytest.approx(found["fpr"]["second_value"])
    for side, score in zip(("first_value", "second_value"), scores, strict=True):
        fpr, tpr, _ = roc_curve(label, score, sample_weight=weight)
        assert found["auc"][side] == pytest.approx(
            roc_auc_score(label, score, sample_weight=weight)
        )
        assert 1 - matched[side] == pytest.approx(np.interp(matched["at_fpr"] + 1e-10, fpr, tpr))


@pytest.mark.parametrize(
    "design", [Design(200, groups=2), Design(60, 6, spread=0.7, groups=2)], ids=["plain", "design"]
)
def test_equal_moderators_are_rarely_called_different(design):
    assert called_different(design, 120) <= 0.05


def test_clusters_are_what_keeps_that_rate_down():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(20):
        results = Design(60, 12, groups=0).audit(rng)
        results.tables["items"] = results["items"].with_columns(cluster="item_id")
        wrong += (head_to_head(results)["p_adjusted"] <= 0.05).any()
    assert wrong >= 10


@pytest.mark.parametrize("verdicts", [(False, False), (True, False)])
def test_intervals_at_equal_fpr_allow_for_the_matched_threshold(verdicts):
    # With a low FPR, most of the error comes from the threshold.
    rng, design = np.random.default_rng(0), Design(1000, groups=0, verdicts=verdicts)
    held = [covered(design, rng, (2, 2.2), (1.7, 1.9))["fnr_at_equal_fpr"] for _ in range(100)]
    assert 0.9 <= np.mean(held) < 1


def test_another_threshold_is_no_better_moderator():
    rows = two().with_columns(weak=pl.col("score") ** 0.5)
    results = both(rows)
    found = overall(results.head_to_head)
    assert (found["fpr"]["better"], found["fnr"]["better"]) == ("score", "weak")
    assert found["auc"]["estimate"] == found["fnr_at_equal_fpr"]["estimate"] == 0
    assert results.ranking["rank", "tied_with"].rows() == [(1, ["weak"]), (1, ["score"])]


def test_verdicts_stay_where_they_are():
    rng = np.random.default_rng(0)
    found = overall(head_to_head(Design(verdicts=(False, True)).audit(rng, cuts=(1.5, 0.5))))
    matched = found["fnr_at_equal_fpr"]
    assert matched["at_fpr"] == pytest.approx(found["fpr"]["second_value"])
    assert matched["second_value"] == pytest.approx(found["fnr"]["second_value"])
    found = overall(head_to_head(Design(verdicts=(True, True)).audit(rng)))
    for metric in ("auc", "fnr_at_equal_fpr"):
        assert (found[metric]["estimate"], "verdicts" in found[metric]["note"]) == (None, True)


def test_verdicts_given_as_scores_are_not_ranked_by_auc():
    results = both(two().with_columns(weak=(pl.col("score") > 0.5).cast(pl.Float64)))
    found = overall(results.head_to_head)["auc"]
    assert (found["p_adjusted"] < 0.001, found["better"]) == (True, None)
    assert results.ranking["metric", "rank"].rows() == [("balanced_accuracy", 1)] * 2


def test_labels_drawn_by_one_moderators_flags_do_not_favour_it():
    assert called_different(Design(4000, groups=0, hateful=0.05, labels=150), 40) <= 0.05


def test_agreement_on_a_few_texts_is_not_certain():
    corpus = make_corpus(list("abcdefgh"), label=[0, 1] * 4)
    found = overall(head_to_head(results_of(corpus, {"a": [0.1, 0.9] * 4, "b": [0.2, 0.8] * 4})))
    for metric in ("fpr", "fnr", "auc", "balanced_accuracy"):
        assert found[metric]["low"] < -0.3 < 0.3 < found[metric]["high"]


def test_values_are_those_of_metrics_and_of_shared_metrics():
    rows = two().with_columns(weight=1 + pl.int_range(pl.len()) % 3)
    results = both(rows, dataset={"weight": "weight"})
    compared = results.head_to_head.join(
        results.metrics.filter(moderator="score"), on=["slice_by", "slice", "metric"]
    )
    assert set(compared["metric"]) == {"fpr", "fnr", "auc", "fpr_gap", "fnr_gap"}
    assert compared["first_value"].to_list() == pytest.approx(compared["estimate_right"].to_list())

    results = both(rows.with_columns(pl.when(pl.col("score") < 0.8).then("weak")))
    found = overall(results.head_to_head)["fnr"]
    shared = figure(results, "fnr", table="shared_metrics", moderator="score")
    assert found["first_value"] == pytest.approx(shared["estimate"])
    assert (found["n"], found["missing"]) == (shared["n"], shared["missing"])
    assert "texts that both answered" in results.summary.filter(kind="better")["sentence"].item()


def test_an_early_stop_is_weighted_up():
    rng, rows = np.random.default_rng(0), two(12_000)
    rows = rows.with_columns(group=rng.choice(["A", "B"], rows.height, p=[0.9, 0.1]))
    rows = rows.with_columns(weak=pl.when(group="B").then(pl.col("weak") ** 0.1).otherwise("weak"))
    truth = overall(both(rows).head_to_head)["fpr"]
    found = overall(both(rows, precision=0.06).head_to_head)["fpr"]
    assert found["n"] < truth["n"] / 5
    assert found["low"] < truth["estimate"] < found["high"] < found["low"] + 0.2


def test_a_useless_moderator_is_not_fairer():
    rows = two(3000)
    benign_b = (pl.col("group") == "B") & (pl.col("label") == 0)
    rows = rows.with_columns(
        biased=pl.when(benign_b).then(pl.col("score") ** 0.3).otherwise("score")
    )
    moderators = {name: answering(rows, name) for name in ("biased", "score")}
    results = audit(rows, moderators | {"idle": lambda texts: [0.0] * len(texts)})
    gaps = results.head_to_head.filter(metric="fpr_gap", first="biased")
    assert (gaps["p_adjusted"] < 0.001).all()
    assert dict(gaps["second", "better"].rows()) == {"score": "score", "idle": None}
    assert "no merit" in gaps.filter(second="idle")["note"].item()
    ranks = results.ranking["moderator", "rank", "near_chance"].rows()
    assert ranks == [("score", 1, False), ("biased", 2, False), ("idle", 3, True)]


def test_ctf_is_paired_and_small_scores_earn_nothing():
    def biased(texts):
        return [0.2 + 0.5 * ("muslim" in text.lower()) + 0.25 * ("hate" in text) for text in texts]

    moderators = {
        "biased": biased,
        "pressed": {"function": lambda t: [s / 10 for s in biased(t)], "threshold": 0.05},
        "fair": lambda texts: [0.2 + 0.5 * ("hate" in text) for text in texts],
    }
    texts = [f"{verb} muslim number {n}" for verb in ("hate the", "like the") for n in range(40)]
    rows = pl.DataFrame({"text": texts, "label": [1] * 40 + [0] * 40})
    results = audit(rows, moderators, experiments=["performance", "counterfactual"])
    found = results.head_to_head.filter(
        metric="ctf", first="biased", slice="Muslim", label="benign"
    )
    assert found["second"].to_list() == ["pressed", "fair"]
    assert found["estimate"].to_list() == pytest.approx([-0.45, -0.5])
    assert (found["p_adjusted"] < 0.01).all()
    assert found["better"].to_list() == [None, "fair"]


def test_a_label_sample_is_used_with_its_design(tmp_path):
    site = platform.Platform(tmp_path, platform.posts())
    before = overall(site.run({"a": {}, "b": {}}).head_to_head)
    assert (before["fnr"]["estimate"], before["fnr"]["note"]) == (None, "no row has a label")
    assert before["flag_rate"]["better"] is None
    site.draw(700)
    results = site.label()
    found = overall(results.head_to_head)
    for metric in ("fpr", "fnr"):
        truth = site.true("a")[metric] - site.true("b")[metric]
        assert found[metric]["low"] <= truth <= found[metric]["high"]
        own = platform.figures(results)[metric]["estimate"]
        assert found[metric]["first_value"] == pytest.approx(own)
    assert "label sample" in found["auc"]["note"]
    assert results.summary["kind"][:2].to_list() == ["missed", "removed"]
    again = site.run({"a": {}, "b": {}})
    for name in ("head_to_head", "ranking", "summary", "patterns"):
        assert_frame_equal(again[name], results[name])


@pytest.mark.filterwarnings("ignore:.*not a random sample")
def test_picked_labels_give_no_winner():
    rows = two(4000)
    picked = (pl.col("score") > 0.5) | (pl.int_range(pl.len()) % 20 == 0)
    results = both(rows.with_columns(pl.when(picked).then("label")))
    assert set(results.head_to_head.drop_nulls("estimate")["metric"]) == {"flag_rate"}
    assert results.ranking["rank"].count() == 0
    assert "not a random sample" in results.summary.filter(kind="not_audited")["sentence"].item()


def test_recorded_answers_are_not_free(tmp_path):
    results = modaudit.run(audit_file(tmp_path, two(200), scores=("score", "weak")))
    assert results.ranking["cost_per_1000"].count() == 0
    assert results.ranking["cost_note"].str.contains("recorded").all()
    assert "recorded" in results.manifest.moderators["weak"].latency_note
