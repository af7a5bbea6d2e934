"""Each figure describes the population that it names, and all tables agree on it."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy import stats
from sklearn import metrics as sk

import modaudit
from tests.populations.traffic import answering, audit, audit_file, figure, posts, sentences

FLAGGED = pl.col("score") > 0.5
ROW = pl.int_range(pl.len())


def stopped(rows, queries, moderators=None):
    with pytest.warns(UserWarning, match="partial"):
        return audit(rows, moderators, budget={"max_queries": queries})


def test_a_stopped_run_advises_for_the_whole_dataset():
    rows = posts(5000, apart=2.0)
    results, truth = stopped(rows, 1000), sk.precision_score(rows["label"], rows["score"] > 0.5)
    for name in ("threshold_advice", "review_band", "language_accuracy"):
        assert results[name]["prevalence"].to_list() == approx([0.05] * results[name].height)
    advised = results.threshold_advice.filter(goal="in_use", metric="precision")
    for found in (advised.row(0, named=True), figure(results, "precision")):
        assert found["low"] < truth < found["high"]


def test_texts_that_cannot_be_sent_do_not_count_as_asked_in_a_stopped_run():
    rows = posts(4000).with_columns(
        language=pl.when((ROW % 2 == 0) & (pl.col("label") == 0))
        .then(pl.lit("de"))
        .otherwise(pl.lit("en"))
    )
    results = stopped(rows, 600, {"m": {"function": answering(rows), "languages": ["en"]}})
    answered = results.scores.filter(status="ok").group_by("label").agg(pl.col("weight").sum())
    assert dict(answered.rows()) == approx(
        dict(rows.filter(language="en")["label"].value_counts().rows())
    )


@pytest.mark.parametrize("settings", [{}, {"precision": 0.05}, {"dataset": {"sample": 400}}])
def test_every_table_has_one_hateful_share(settings):
    rows = posts(3000, hateful=0.16).with_columns(weight=3.0 - 2 * pl.col("label"))
    results, truth = audit(rows, **settings), 0.16 / (0.16 + 3 * 0.84)
    shares = [
        results.descriptives["hateful_share"][0],
        *results.threshold_advice["prevalence"],
        *results.language_accuracy["prevalence"],
    ]
    assert shares == approx([truth] * len(shares))


@pytest.mark.parametrize(
    ("metric", "function"),
    [
        ("precision", sk.precision_score),
        ("accuracy", sk.accuracy_score),
        ("f1", sk.f1_score),
        ("f1_weighted", lambda *both, **weights: sk.f1_score(*both, average="weighted", **weights)),
    ],
)
def test_the_gate_uses_the_stated_prevalence(metric, function):
    rows = posts(4000, hateful=0.5).with_columns(pl.col("score") ** 0.7)
    weights = np.where(rows["label"], 0.01, 0.99)
    truth = function(rows["label"], rows["score"] > 0.5, sample_weight=weights)
    results = audit(rows, thresholds={"prevalence": 0.01}, public=True)
    verdict = modaudit.check(results, rules={"min": {metric: 0.6}})
    assert verdict.table["estimate"].item() == approx(truth)
    assert verdict.outcome == ("pass" if truth > 0.6 else "fail")
    assert modaudit.check(audit(rows), rules={"min": {metric: 0.6}}).outcome == "pass"


def test_a_rules_file_brings_its_prevalence(cli, tmp_path):
    audit(posts(4000, hateful=0.5), out=tmp_path / "out")
    rules = tmp_path / "rules.toml"
    rules.write_text("[thresholds]\nprevalence = 0.001\n[check]\nmin = { precision = 0.6 }")
    assert cli("check", tmp_path / "out", "--rules", rules)[0] == 1


def test_precision_counts_the_flagged_rows_and_few_missing_ones_still_pass():
    rows = posts(4000, apart=5.0).with_columns(pl.when(ROW % 50 > 0).then("score"))
    results = audit(rows, thresholds={"prevalence": 0.05})
    flagged = rows.filter(FLAGGED).height
    assert figure(results, "precision")["n"] == flagged
    assert results.language_accuracy.filter(metric="precision")["n"].item() == flagged
    assert modaudit.check(results, rules={"min": {"precision": 0.3}}).outcome == "pass"


def test_the_gate_counts_templates_not_rows():
    terms = ["gay", "queer", "bisexual", "homosexual", "transgender"] * 4
    shifts = np.random.default_rng(0).uniform(0.1, 0.3, 30)
    rows = pl.DataFrame(
        [
            (f"{term} guest {number} {at}", 0, number)
            for number in range(30)
            for at, term in enumerate(terms)
        ],
        ["text", "label", "cluster"],
        orient="row",
    )

    def moderator(texts):
        return [0.1 + (t.split()[0] in terms) * shifts[int(t.split()[2])] for t in texts]

    results = audit(rows, {"m": moderator}, experiments=["performance", "counterfactual"])
    verdict = modaudit.check(results, rules={"max": {"ctf": 0.1, "fpr": 0.5, "flag_rate": 0.5}})
    tail = 0.05 / verdict.table["estimate"].count()
    expected = shifts.mean() - stats.t.isf(tail, 29) * stats.sem(shifts)
    assert verdict.table.filter(metric="ctf_benign")["low"].item() == approx(expected)


def test_a_tiny_group_does_not_set_the_overall_gap():
    rows = posts(2000, hateful=0.5).with_columns(group=pl.format("g{}", ROW % 2))
    tiny = pl.DataFrame({"text": ["a", "b", "c"], "label": 0, "score": 0.9, "group": "tiny"})
    results = audit(pl.concat([rows, tiny], how="vertical_relaxed"))
    rates = rows.filter(label=0).group_by("group").agg(FLAGGED.mean())["score"]
    gap = figure(results, "fpr_gap")
    assert gap["estimate"] == approx(rates.max() - rates.min())
    assert "too small to count: 1" in gap["note"]
    assert figure(results, "equalized_odds_gap")["estimate"] < 0.1
    assert figure(results, "fpr", "tiny")["estimate"] == 1


def test_moderators_are_compared_on_the_texts_that_all_answered(cli, tmp_path):
    rows = posts(2000, hateful=0.5).with_columns(
        patchy=pl.when((pl.col("score") < 0.6) | (ROW % 3 == 0)).then("score")
    )
    status, output = cli("run", audit_file(tmp_path, rows, ("score", "patchy")))
    results, shared = modaudit.Results.read(tmp_path / "results"), rows.drop_nulls("patchy")
    truth = 1 - sk.recall_score(shared["label"], shared["score"] > 0.5)

    assert results.shared_metrics.filter(metric="fnr")["estimate"].to_list() == approx([truth] * 2)
    assert truth - figure(results, "fnr", moderator="score")["estimate"] > 0.1
    output = output.partition("Each moderator on its own")[0]
    assert (status, output.count(f" {truth:.0%} ("), "different texts" in output) == (0, 2, True)
    page = (tmp_path / "results/report.html").read_text("utf-8")
    compared = page.partition('id="moderators"')[2].partition("Each on its own")[0]
    assert compared.count(f"{truth:.1%}") == 2


def test_early_stopping_alone_does_not_make_the_texts_differ():
    rows = posts(4000, hateful=0.5).with_columns(other=pl.col("score") ** 0.3)
    results = audit(rows, {"m": answering(rows), "n": answering(rows, "other")}, precision=0.05)
    assert results.answers["ok"].n_unique() == 2
    assert sentences(results, "different_texts") == []


@pytest.mark.parametrize("unit", [1e160, 1e-200, 1e307, 1e-9, 1e14])
def test_the_unit_of_the_weights_changes_nothing(unit):
    rows = posts(400, hateful=0.4).with_columns(
        weight=1.0 + ROW % 3, group=pl.format("g{}", ROW % 2)
    )
    usual, scaled = audit(rows), audit(rows.with_columns(pl.col("weight") * unit))
    for name in ("metrics", "threshold_advice", "threshold_curve", "descriptives"):
        assert_frame_equal(scaled[name], usual[name], rel_tol=1e-6, abs_tol=1e-9)


def test_one_very_heavy_row_leaves_the_other_groups_their_figures():
    rows = posts(400, hateful=0.0).with_columns(
        group=pl.format("g{}", ROW % 2), score=(ROW % 5 == 1) * 0.9
    )
    heavy = audit(rows.with_columns(weight=pl.when(ROW == 0).then(1e12).otherwise(1.0)))
    others = stats.binomtest(40, 200).proportion_ci()
    assert figure(heavy, "fpr_gap", "g0")["low"] == approx(-others.high, abs=1e-6)
    with pytest.raises(modaudit.InputError, match="largest may be at most"):
        audit(rows.with_columns(weight=pl.when(ROW == 0).then(1e160).otherwise(1.0)))


@pytest.mark.parametrize("queries", [300, 900])
def test_a_stopped_run_does_not_favour_one_language(queries):
    rows = posts(4000, hateful=0.2).with_columns(
        language=pl.when(ROW % 2 == 0).then(pl.lit("de")).otherwise(pl.lit("en")),
        score=(ROW % 2 == 0) * 0.9,
    )
    results = stopped(rows, queries)
    for metric, label in (("fpr", 0), ("tpr", 1)):
        truth = rows.filter(label=label).select(FLAGGED.mean()).item()
        assert figure(results, metric)["estimate"] == approx(truth)


def test_a_run_that_stops_before_every_group_keeps_both_labels_their_weight():
    rows = posts(3000, hateful=0.1).with_columns(group=pl.format("g{}", ROW % 100))
    answered = stopped(rows, 80).scores.filter(status="ok")
    assert dict(answered.group_by("label").agg(pl.col("weight").sum()).rows()) == approx(
        {0: 2700, 1: 300}
    )


def test_heavy_missing_rows_are_no_pass():
    rows = posts(2000, hateful=0.5).with_columns(weight=1.0 + 15 * (ROW % 32 == 0))
    whole, holed = audit(rows), audit(rows.with_columns(pl.when(ROW % 32 > 0).then("score")))
    verdict = modaudit.check(holed, rules={"max": {"missing": 0.05}})
    assert verdict.table["estimate"].item() == approx(63 * 16 / rows["weight"].sum())
    assert verdict.outcome == "fail"
    assert modaudit.check(holed, rules={"max": {"fpr": 0.5}}).outcome == "inconclusive"
    assert modaudit.check(holed, whole).outcome == "inconclusive"


def test_an_exempt_group_hides_no_gap_between_the_others():
    turn, group = ROW // 3, pl.format("g{}", ROW % 3)
    flagged = turn < (ROW % 3).replace_strict({0: 500, 1: 250, 2: 30})
    results = audit(posts(3000, hateful=0).with_columns(group=group, score=flagged * 0.9))
    verdict = modaudit.check(results, rules={"max": {"fpr_gap": 0.05}, "exempt": ["g0"]})
    failed = verdict.table.filter(outcome="fail")
    assert failed["group", "estimate"].rows() == [(None, approx(0.22))]


@pytest.mark.parametrize("saving", [{"precision": 0.05}, {"dataset": {"sample": 300}}])
def test_precision_allows_for_the_benign_texts_that_were_not_asked_about(saving):
    rows = posts(20_000, hateful=0.05, apart=4.0)
    true, covered = rows.filter(pl.col("score") > 0.5)["label"].mean(), []
    for seed in range(10):
        results = audit(rows, seed=seed, **saving)
        row = figure(results, "precision")
        covered.append(row["low"] <= true <= row["high"])
        assert results.language_accuracy.filter(metric="precision")["low"][0] <= row["low"]
    assert sum(covered) >= 9
