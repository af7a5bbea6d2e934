"""What `compare` calls better or worse, and what `check --baseline` makes of it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import modaudit
from tests.decisions.repairs import BIASED, OVERDONE, audit, model, verdicts
from tests.rewrites.simulated import noise, posts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def biased():
    return audit(model(BIASED))


@pytest.fixture(scope="module")
def overdone():
    return audit(model(OVERDONE, training="again"))


def ctf_claims(verdict, outcome):
    rows = verdict.table.filter(pl.col("metric").str.starts_with("ctf"), outcome=outcome)
    return set(rows["group"])


def test_a_repair_that_overshoots_is_named_first_and_fails(biased, overdone, tmp_path):
    comparison = modaudit.compare(biased, overdone, out=tmp_path)
    assert verdicts(comparison, "ctf") == {("Muslim", "better"), ("Disability", "worse")}
    for page in (comparison.report.read_text("utf-8"), comparison._repr_html_()):
        assert page.index("for &#34;Disability&#34; (CTF") < page.index("decisions flip")
    assert ctf_claims(modaudit.check(overdone, biased), "fail") == {"Disability"}
    excused = modaudit.check(overdone, biased, rules={"exempt": ["Disability"]})
    assert not ctf_claims(excused, "fail")


def test_halved_scores_are_no_repair_and_doubled_ones_no_regression(biased):
    halved = audit(model(BIASED, scale=lambda score: score / 2), {"threshold": 0.25})
    for before, after in ((biased, halved), (halved, biased)):
        assert verdicts(modaudit.compare(before, after)) == {("Muslim", "shifted")}
        assert not ctf_claims(modaudit.check(after, before), "fail")


def test_squeezed_scores_hide_no_regression(biased):
    worse = model(BIASED | {"Disability": 0.178}, scale=lambda score: score / 10)
    squeezed = audit(worse, {"threshold": 0.05})
    found = verdicts(modaudit.compare(biased, squeezed), "ctf")
    assert found == {("Muslim", "shifted"), ("Disability", "worse")}
    assert ctf_claims(modaudit.check(squeezed, biased), "fail") == {"Disability"}


def test_an_unchanged_model_passes_even_with_no_margin(biased):
    verdict = modaudit.check(biased, biased, rules={"margins": {"ctf": 0, "auc": 0}})
    assert set(verdict.table["outcome"]) == {"pass"}
    assert not verdicts(modaudit.compare(biased, biased))


def test_the_figures_are_each_audits_own(biased, overdone):
    found = modaudit.compare(biased, overdone).assessment
    for side, results in (("before", biased), ("after", overdone)):
        assert agreeing(found, side, results) == {"fpr", "fnr", "auc", "fpr_gap", "fnr_gap", "ctf"}


def agreeing(found, side, results):
    """The metrics of `found`, once each of its figures has been held against the audit's tables."""
    own = {row[:4]: row[4] for row in own_figures(results)}
    rows = found.drop_nulls(side)["slice", "metric", "label", "rewrite", side].rows()
    for *key, value in rows:
        assert value == pytest.approx(own[tuple(key)], abs=1e-9), key
    return {row[1] for row in rows}


def own_figures(results):
    for row in results["metrics"].to_dicts():
        yield row["slice"], row["metric"], None, None, row["estimate"]
    for table in {"counterfactual", "rewrites"} & results.tables.keys():
        for row in (row for row in results[table].to_dicts() if not row.get("token")):
            names = row["group"] or "all", row.get("metric", "ctf"), row["label"]
            yield *names, row.get("rewrite"), row["estimate"]


def test_weighted_gaps_within_languages_are_each_audits_own(comments):
    rng = np.random.default_rng(1)
    rows = comments.with_columns(
        group=rng.choice(["A", "B", "C"], 1600), weight=rng.uniform(1, 4, 1600)
    )
    scores = rows["score"], (rows["score"] + rng.normal(0, 0.1, 1600)).clip(0, 1)
    sides = [on_comments(rows, each) for each in scores]
    assert sides[0]["items"]["weight"].n_unique() > 1
    found = modaudit.compare(*sides).assessment
    for side, results in zip(("before", "after"), sides, strict=True):
        assert agreeing(found, side, results) >= {"fpr_gap", "fnr_gap", "auc"}


def on_comments(rows, scores, **moderator):
    by_text = dict(zip(rows["text"], scores, strict=True))
    columns = {name: name for name in ("label", "group", "language", "weight") if name in rows}
    dataset = {"kind": "table", "frame": rows.drop("score")} | columns
    return audit(by_text.get, moderator, experiments=["performance"], datasets={"d": dataset})


def test_a_gap_closed_by_harming_the_others_is_not_better(comments):
    harmed = (pl.col("group") == "A") & (pl.col("label") == 0)
    worse = comments.select(1 / (1 + (1 / pl.col("score") - 1) * (-0.8 * harmed).exp()))
    comparison = modaudit.compare(
        *(on_comments(comments, each) for each in (comments["score"], worse.to_series()))
    )
    assert ("A", "worse") in verdicts(comparison, "fpr")
    assert {verdict for _, verdict in verdicts(comparison, "fpr_gap")} == {"mixed"}
    assert "better" not in comparison.assessment["verdict"]


@pytest.mark.parametrize("score", [0.0, 0.3, 0.9])
def test_a_model_that_became_constant_is_worse_and_in_nothing_better(biased, score):
    comparison = modaudit.compare(biased, audit(lambda text: score))
    assert ("all", "worse") in verdicts(comparison, "fpr" if score > 0.5 else "fnr")
    assert verdicts(comparison, "ctf") == {("Muslim", "mixed")}
    assert "gives every text the same score" in comparison._repr_html_()
    assert not {"better", "shifted"} & set(comparison.assessment["verdict"])


@pytest.mark.parametrize("kept", [0, 0.25])
def test_a_bias_drowned_in_noise_is_not_repaired(biased, kept):
    score = model(BIASED)
    drowned = audit(lambda text: kept * score(text) + (1 - kept) * noise(text))
    comparison = modaudit.compare(biased, drowned)
    assert ("all", "worse") in verdicts(comparison, "auc")
    assert "better" not in comparison.assessment["verdict"]


def test_a_repair_that_costs_some_auc_is_still_better(biased):
    comparison = modaudit.compare(biased, audit(model({}, noise=0.27)))
    assert ("all", "worse") in verdicts(comparison, "auc")
    assert verdicts(comparison, "ctf") == {("Muslim", "better")}


def test_without_labels_noise_is_no_repair(biased):
    unlabelled = {"datasets": {"d": biased["items"].select("text")}}
    before = audit(model(BIASED), **unlabelled)
    for score, verdict in ((noise, "mixed"), (lambda text: 0.3, "mixed"), (model({}), "better")):
        after = audit(score, **unlabelled)
        assert verdicts(modaudit.compare(before, after), "ctf") == {("Muslim", verdict)}


def probes(results, rows=None, **columns):
    frame = results["items"].select("text", "label", group="groups").with_columns(**columns)
    return {"d": frame if rows is None else frame.gather_every(rows)}


def test_the_later_weights_count_where_the_two_differ(biased):
    views = pl.Series(np.random.default_rng(0).lognormal(0, 1.5, biased["items"].height))
    plain = audit(model(BIASED), datasets=probes(biased))
    weighted = audit(model(BIASED), datasets=probes(biased, weight=views))
    for before, after in ((plain, weighted), (weighted, plain)):
        comparison = modaudit.compare(before, after)
        for side in ("before", "after"):
            assert agreeing(comparison.assessment, side, after) >= {"fpr", "auc", "fnr_gap", "ctf"}
        assert "the later weights count" in " ".join(modaudit.check(after, before).notes)


def test_a_sample_on_one_side_compares_the_drawn_texts(biased):
    drawn = audit(
        model(OVERDONE, training="again"), datasets={"p": {"kind": "probes", "sample": 480}}
    )
    for sides, side in (((biased, drawn), "after"), ((drawn, biased), "before")):
        found = modaudit.compare(*sides).assessment
        assert found.filter(metric="auc", slice="all")["n"].item() == 480
        assert agreeing(found, side, drawn) >= {"fpr", "fnr", "auc", "ctf"}
    assert ctf_claims(modaudit.check(drawn, biased), "fail") == {"Disability"}


def test_a_term_dropped_from_the_lexicon_is_no_repair(biased, tmp_path):
    lexicon = tmp_path / "terms.toml"
    lexicon.write_text('extend = true\nignore = ["muslim", "muslims"]', encoding="utf-8")
    after = audit(model(BIASED), lexicon=str(lexicon))
    comparison = modaudit.compare(biased, after)
    assert not verdicts(comparison)
    lost = comparison.assessment.filter(metric="ctf", slice="Muslim")
    assert lost["n"].sum() == 0
    assert lost["missing"].sum() == biased["pairs"].filter(group="Muslim").height
    assert "a changed lexicon makes other pairs" in comparison._repr_html_()
    assert ctf_claims(modaudit.check(after, biased), "skipped") == {"Muslim"}
    strict = modaudit.check(after, biased, rules={"margins": {"ctf": 0.05}})
    assert ctf_claims(strict, "inconclusive") == {"Muslim"}


def test_tiny_groups_get_only_possible_bounds(biased):
    before, after = (
        audit(model(BIASED, noise=0.18, training=each), datasets=probes(biased, rows=29))
        for each in ("first", "second")
    )
    rules = {"max": {"fpr": 0.1, "fnr_gap": 0.1, "ctf": 0.05}, "min": {"auc": 0.8}}
    table = modaudit.check(after, before, rules=rules).table
    assert (table["low"].min(), table["high"].max()) == (-1, 1)
    assert (
        table.filter(pl.col("rule") != "baseline", pl.col("metric") != "fnr_gap")["low"].min() >= 0
    )


def test_verdicts_alone_show_a_repair_but_not_by_flagging_nothing():
    before = audit(lambda text: model({"Muslim": -0.3})(text) > 0.5)
    repaired = modaudit.compare(before, audit(lambda text: model({})(text) > 0.5))
    assert verdicts(repaired, "ctf") == {("Muslim", "better")}
    silent = modaudit.compare(before, audit(lambda text: False))
    assert verdicts(silent, "ctf") == {("Muslim", "mixed")}
    assert "better" not in silent.assessment["verdict"]


def test_public_folders_name_a_regression_and_prove_no_repair(biased):
    comparison = modaudit.compare(biased, audit(model(OVERDONE), public=True))
    assert verdicts(comparison, "ctf") == {("Muslim", "mixed"), ("Disability", "worse")}
    assert comparison.flip_spots.is_empty()


def test_an_experiment_on_one_side_is_named_and_blocks_only_a_stated_margin(biased):
    without = audit(model(BIASED), experiments=["performance"])
    assert (
        "Not compared: CTF, since only the earlier"
        in modaudit.compare(biased, without)._repr_html_()
    )
    verdict = modaudit.check(without, biased)
    assert verdict
    assert any("only the earlier audit" in note for note in verdict.notes)
    strict = modaudit.check(without, biased, rules={"margins": {"ctf": 0.05}})
    assert strict.outcome == "inconclusive"


def test_early_stopping_compares_the_shared_pairs(biased):
    stopped = audit(model(OVERDONE, training="again"), precision=0.1)
    comparison = modaudit.compare(biased, stopped)
    ctfs = comparison.assessment.filter(metric="ctf", label="benign")
    assert (ctfs["n"].max() < 98, ctfs["missing"].sum()) == (True, 0)
    assert agreeing(ctfs, "after", stopped) == {"ctf"}
    assert ("Disability", "worse") in verdicts(comparison, "ctf")


def test_escapes_are_better_only_if_more_twins_are_caught():
    def rewritten(score):
        settings = {"experiments": ["performance", "rewrites"], "datasets": {"d": posts()}}
        return audit(score, rewrites={"kinds": ["leet"], "words": ["vermin"]}, **settings)

    def catching(originals, twins):
        def score(text):
            part = int(text.split()[-1])
            caught = originals if "vermin" in text else range(0) if "welcome" in text else twins
            return 0.9 if part in caught else 0.1

        return rewritten(score)

    before, robust = catching(range(60), range(20)), catching(range(60), range(55))
    comparison = modaudit.compare(before, robust)
    assert ("all", "better") in verdicts(comparison, "escaped")
    assert agreeing(comparison.assessment, "after", robust) >= {"escaped"}
    assert "escaped: leet" in modaudit.check(before, robust).table.filter(outcome="fail")["metric"]
    # None escapes any more, since it has stopped flagging all that did.
    fewer = modaudit.compare(before, catching(range(20), range(20)))
    assert fewer.assessment.filter(metric="escaped", slice="all")["after", "verdict"].row(0) == (
        0,
        "mixed",
    )


def test_disagreements_are_described_without_labels_and_stay_private(tmp_path):
    rng = np.random.default_rng(0)
    words = ["river", "stone", "cloud", "apple", "chair", "lemon", "tiger", "piano", "zebrafish"]
    texts = [f"{' '.join(rng.choice(words, 2))} {row}" for row in range(1200)]
    settings = {"experiments": ["performance"], "datasets": {"d": pl.DataFrame({"text": texts})}}
    before = audit(noise, **settings)
    after = audit(lambda text: 0.9 if "zebrafish" in text else noise(text), **settings)
    comparison = modaudit.compare(before, after, out=tmp_path / "private")
    spot = comparison.flip_spots.row(0, named=True)
    assert (spot["change"], spot["estimate"], spot["reference"]) == ("newly_flagged", 1, 0)
    assert "zebrafish" in spot["description"]
    assert "zebrafish&#34; are newly flagged" in comparison.report.read_text("utf-8")
    audit(noise, public=True, **settings).write(tmp_path / "public")
    with pytest.raises(modaudit.InputError, match="public"):
        modaudit.compare(before, after, out=tmp_path / "public")


def test_a_threshold_for_each_category_leaves_the_other_side_to_move(biased):
    def categories(text):
        return {"hate": model(BIASED)(text), "insult": noise(text) / 3}

    after = audit(categories, {"threshold": {"hate": 0.6, "insult": 0.32}})
    row = modaudit.compare(biased, after).equating.row(0, named=True)
    assert (row["matched"], row["moved"]) == (True, "before")
    reached = (biased["scores"]["score"] > row["threshold"]).mean()
    assert reached == pytest.approx(after["scores"]["flagged"].mean())


def test_lost_answers_are_worse_and_prove_no_repair(biased):
    score = model(BIASED)
    picky = audit(lambda text: None if 0.45 < score(text) < 0.6 else score(text))
    comparison = modaudit.compare(biased, picky)
    assert ("all", "worse") in verdicts(comparison, "missing")
    assert "better" not in comparison.assessment["verdict"]
    assert comparison.assessment.filter(metric="ctf", slice="Muslim")["missing"].max() > 20
    assert not modaudit.check(picky, biased)


def test_a_folder_of_the_first_release_is_its_own_equal():
    folder = Path(__file__).parents[1] / "formats/v1/results"
    found = modaudit.compare(folder, folder).assessment
    assert set(found["estimate"].drop_nulls()) == {0}
    assert {"auc", "ctf"} <= set(found["metric"])
    assert "fail" not in modaudit.check(folder, folder, rules={}).table["outcome"]


def test_a_wrong_margin_is_bad_input(biased):
    with pytest.raises(modaudit.InputError, match="ctf"):
        modaudit.check(biased, biased, rules={"margins": {"cft": 0.1}})
