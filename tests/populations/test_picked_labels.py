"""Labels for a part of a table give figures only if that part can stand for the rest."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import modaudit
from modaudit import decisions
from modaudit.stats.selection import selection_p
from tests.populations.traffic import answering, audit, audit_file, figure, posts, sentences

pytestmark = pytest.mark.filterwarnings("ignore:.*not a random sample")

FLAGGED = pl.col("score") > 0.5
TURN = pl.int_range(pl.len()).over(FLAGGED)
POSTS = posts(20_000).with_columns(
    group=pl.Series(np.random.default_rng(1).choice(["A", "B", "C"], 20_000, p=[0.5, 0.45, 0.05]))
)
BY_DECISION = pl.when(FLAGGED).then(200).otherwise(300) > TURN


def labelled_where(chosen, rows=POSTS):
    return rows.with_columns(label=pl.when(chosen).then("label"))


@pytest.fixture(scope="module")
def picked():
    return audit(labelled_where(BY_DECISION))


def test_no_table_holds_a_figure_from_picked_labels(picked):
    naive = POSTS.filter(BY_DECISION, label=0).select(FLAGGED.mean()).item()
    assert naive > 5 * POSTS.filter(label=0).select(FLAGGED.mean()).item()

    assert set(picked.metrics.drop_nulls("estimate")["metric"]) == {"flag_rate"}
    assert figure(picked, "flag_rate")["estimate"] == approx(POSTS.select(FLAGGED.mean()).item())
    assert "not a random sample" in figure(picked, "fpr")["note"]
    assert "not a random sample" in picked.threshold_advice["note"].item()
    assert set(picked.threshold_curve["metric"]) == {"flag_rate"}
    assert picked.descriptives["hateful_share"].count() == 0
    for name in ("language_accuracy", "calibration", "review_band", "comparisons", "findings"):
        assert picked[name].is_empty(), name
    assert "flags 40% of the labelled texts" in sentences(picked, "picked_labels")[0]


def test_later_steps_do_not_use_picked_labels(picked):
    rows = labelled_where(BY_DECISION).with_columns(other=pl.col("score") ** 2)
    later = audit(rows, {"m": answering(rows, "other")})
    both = audit(rows, {"m": answering(rows), "n": answering(rows, "other")})

    for verdict in (
        modaudit.check(picked, rules={"max": {"fpr": 0.1}}),
        modaudit.check(later, picked),
    ):
        assert verdict.outcome == "inconclusive"
        assert "not a random sample" in verdict.table["note"][0]
    assert set(decisions.compare(picked, later)["changes"]["metric"]) == {"flag_rate", "score"}
    assert set(decisions.migrate(both, "m", ["n"]).tables["migration"]["target"]) == {"flag_rate"}
    with pytest.raises(modaudit.InputError, match="not a random sample"):
        decisions.migrate(both, "m", ["n"], keep="fpr")


@pytest.mark.parametrize(
    ("rows", "chosen"),
    [
        (POSTS, FLAGGED),
        (POSTS, ~FLAGGED | (TURN % 4 == 0)),
        (POSTS, (pl.int_range(pl.len()) % 2 == 0) | (FLAGGED & (pl.col("group") == "C"))),
        (posts(6000, hateful=0.5, apart=4.1), pl.col("score").is_between(0.3, 0.7)),
    ],
    ids=["flagged only", "most flagged ones wait", "in one group", "near the threshold"],
)
def test_other_ways_of_picking_are_noticed(rows, chosen):
    assert figure(audit(labelled_where(chosen, rows)), "fpr")["estimate"] is None


@pytest.mark.parametrize("every", [10**6, 20])
def test_labels_for_one_language_do_not_stand_for_another(every):
    row = pl.int_range(pl.len())
    german = row % 2 == 1
    rows = posts(8000, hateful=0.2).with_columns(
        language=pl.when(german).then(pl.lit("de")).otherwise(pl.lit("en"))
    )
    # The flag rates stay alike, but in German the flags fall on any text.
    rows = rows.with_columns(
        score=pl.when(german).then(pl.col("score").shuffle(0)).otherwise("score")
    )
    results = audit(labelled_where(~german | (row % every == 1), rows))
    assert figure(results, "fnr")["estimate"] is None
    assert figure(audit(labelled_where(row % 10 < 2, rows)), "fnr")["estimate"] is not None


def test_answers_for_the_labelled_rows_alone_are_no_pass(cli, tmp_path):
    rows = labelled_where(BY_DECISION).with_columns(pl.when(BY_DECISION).then("score"))
    assert "describe the labelled texts alone" in cli("run", audit_file(tmp_path, rows))[1]
    assert (
        modaudit.check(tmp_path / "results", rules={"max": {"fnr": 0.5}}).outcome == "inconclusive"
    )


def test_labels_picked_by_one_moderator_mislead_about_another():
    rows = labelled_where(BY_DECISION).with_columns(other=POSTS["score"].shuffle(seed=0))
    results = audit(rows, {"m": answering(rows), "n": answering(rows, "other")})
    assert figure(results, "precision", moderator="n")["estimate"] is None


@pytest.mark.parametrize(
    ("rows", "chosen"),
    [
        (POSTS, pl.int_range(pl.len()) < 500),
        (posts(2000, hateful=0.4), ~FLAGGED | (TURN >= 40)),
        (posts(300, hateful=0.05), ~FLAGGED | (TURN >= 5)),
    ],
    ids=["a random part", "a few flagged rows", "a few of a small set's"],
)
def test_a_random_part_or_a_few_gaps_keep_their_figures(rows, chosen):
    expected = rows.filter(chosen, label=0).select(FLAGGED.mean()).item()
    assert figure(audit(labelled_where(chosen, rows)), "fpr")["estimate"] == approx(expected)


def test_weights_that_restore_the_design_give_the_figure():
    rows = POSTS.with_columns(chosen=BY_DECISION).with_columns(
        weight=pl.len().over(FLAGGED) / pl.col("chosen").sum().over(FLAGGED)
    )
    fpr = figure(audit(rows.filter("chosen")), "fpr")
    assert fpr["low"] < POSTS.filter(label=0).select(FLAGGED.mean()).item() < fpr["high"] < 0.05


def test_random_labels_are_seldom_taken_for_picked_ones():
    rng, rows = np.random.default_rng(0), POSTS.head(4000)
    flagged, same = (rows["score"] > 0.5).to_numpy(), np.zeros(4000, dtype=np.int64)
    every, alarms = np.arange(4000), 0
    for _ in range(300):
        label = np.where(rng.random(4000) < 0.05, rows["label"].to_numpy(), 2)
        alarms += selection_p(label, flagged, same, np.ones(4000), every, [every])[0] < 0.005
    assert alarms <= 3


def test_swaps_keep_only_the_unlabelled_texts():
    rows = labelled_where(BY_DECISION).with_columns(text="muslim " + pl.col("text")).head(5000)
    scores = dict(zip(rows["text"], rows["score"], strict=True))
    moderator = {"m": lambda texts: [scores.get(text, 0.01) for text in texts]}
    results = audit(rows, moderator, experiments=["performance", "counterfactual"])
    assert set(results.counterfactual.drop_nulls("estimate")["label"]) == {None}
    assert set(results.findings["label"]) == {None}


def test_the_terminal_the_page_and_python_say_why(cli, tmp_path):
    path = audit_file(tmp_path, labelled_where(BY_DECISION))
    status, output = cli("run", path, "--public", "--out", tmp_path / "out")
    assert (status, "not a random sample" in output) == (0, True)
    assert "name that with label_strata" in (tmp_path / "out/report.html").read_text("utf-8")
    with pytest.warns(UserWarning, match="not a random sample"):
        modaudit.run(path)
