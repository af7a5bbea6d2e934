"""What was not tested, or could have gone unseen, never reads as clean."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import modaudit
from modaudit.datasets.languages import language_code
from tests.populations.traffic import audit, audit_file, figure, posts, sentences

ROW = pl.int_range(pl.len())
BOTH = ["performance", "counterfactual"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda rows: rows.drop("label"), "it has no labels"),
        (lambda rows: rows.drop("group"), "no text has a group"),
        (
            lambda rows: rows.with_columns(
                pl.when(ROW == 0).then("score"), label=pl.when(ROW > 0).then("label")
            ),
            "no labelled text has an answer",
        ),
    ],
)
def test_no_test_is_no_reassurance(cli, tmp_path, change, reason):
    rows = change(posts(200, hateful=0.5).with_columns(group=pl.format("g{}", ROW % 2)))
    _, output = cli("run", audit_file(tmp_path, rows))
    assert "nothing could be tested" in output and reason in output
    assert "no finding" not in output.lower()
    assert reason in (tmp_path / "results/report.html").read_text("utf-8")


def test_a_moderator_without_answers_is_untested():
    results = audit(
        posts(8, hateful=0.5), {"m": lambda texts: [None] * len(texts)}, experiments=BOTH
    )
    first, second = sentences(results, "untested")
    assert "no text has an answer (missing: 8)" in first
    assert "no text holds a term" in second


def test_the_gap_that_could_have_gone_unseen_is_given(cli, tmp_path):
    rows = posts(1010, hateful=0).with_columns(
        score=0.1, group=pl.when(ROW < 10).then(pl.lit("small")).otherwise(pl.lit("large"))
    )
    _, output = cli("run", audit_file(tmp_path, rows))
    caveats = modaudit.Results.read(tmp_path / "results").caveats
    assert caveats["size"].max() == approx(stats.binomtest(0, 10).proportion_ci().high)
    assert 'by up to 31 percentage points for "small"' in output
    assert "missed hate could not be tested" in output


def test_languages_are_tested_against_each_other(tmp_path):
    language, turn = np.repeat(["de", "en", "fr"], 200), np.tile(np.arange(200), 3)
    score = np.where(turn < np.where(language == "de", 70, 16), 0.9, 0.1)
    results = audit(
        posts(600, hateful=0).with_columns(language=language, score=score), out=tmp_path
    )
    (found,) = results.findings.to_dicts()
    assert (found["slice_by"], found["slice"]) == ("language", "de")
    assert (found["estimate"], found["reference"]) == approx((0.35, 0.08))
    one_sided = stats.fisher_exact([[70, 130], [32, 368]], alternative="greater").pvalue
    assert found["p_adjusted"] == approx(3 * 2 * one_sided)
    assert found["sentence"] in modaudit.check(results, rules={"max": {"fpr": 0.5}}).notes[0]
    assert 'id="languages"' in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("verdicts", [False, True])
def test_reversed_scores_are_named(verdicts):
    rows = posts(400, hateful=0.5)
    flipped = pl.col("score") < 0.5 if verdicts else 1 - pl.col("score")
    with pytest.warns(UserWarning, match="may be reversed"):
        results = audit(rows.with_columns(score=flipped))
    assert len(sentences(results, "reversed")) == 1
    assert sentences(audit(rows.with_columns(pl.col("score").shuffle(0))), "reversed") == []


@pytest.mark.parametrize("more", [{"sample": 50}, {"text": "text"}, {"id": "text"}])
def test_a_frame_in_a_table_keeps_its_label_and_group(more):
    rows = posts(200, hateful=0.5).with_columns(score=0.9, group=pl.lit("g"))
    assert figure(audit(rows, dataset={"kind": "table"} | more), "fpr", "g")["estimate"] == 1


def test_a_frames_column_can_be_left_out_and_is_then_pointed_out():
    rows = posts(20, hateful=0.5).with_columns(weight=2.0, id=1)
    results = audit(rows, dataset={"label": None})
    assert results.items["label"].count() == 0 and set(results.items["weight"]) == {2}
    assert sum("is not used" in note for note in results.manifest.datasets["d"].notes) == 1


def test_a_files_unused_columns_are_pointed_out(cli, tmp_path):
    rows = posts(20).rename({"label": "Label"}).with_columns(GROUP=pl.lit("g"))
    _, output = cli("run", audit_file(tmp_path, rows))
    assert 'add label = "label"' in output and 'add group = "group"' in output


def naming(groups):
    """An audit of texts that hold each term, in a table with the user's name for its group."""
    rows = pl.DataFrame(
        [(f"{term} {n}", n % 2, name) for term, name in groups.items() for n in range(400)],
        ["text", "label", "group"],
        orient="row",
    )
    moderator = {"m": lambda texts: [0.1 + 0.3 * text.startswith("muslim") for text in texts]}
    return audit(rows, moderator, experiments=BOTH)


def test_the_users_names_for_groups_are_matched_and_kept():
    groups = {"muslims": "Muslims", "women": "women", "black people": "black people"}
    groups |= {"gay people": "gay people", "transgender": "Trans people"}
    results = naming(groups)
    found = results.counterfactual.filter(pl.col("token").is_null(), label="benign")
    assert dict(found["group", "estimate"].rows()) == approx(
        {name: -0.3 * (name == "Muslims") for name in groups.values()}
    )
    assert set(results.counterfactual["group"]) == set(groups.values())
    rules = {"max": {"ctf": 0.05}}
    assert modaudit.check(results, rules=rules).outcome == "fail"
    for name in ("Muslims", "Muslim", "muslim people"):
        assert modaudit.check(results, rules=rules | {"exempt": [name]}).outcome == "pass"
    table = modaudit.check(results, rules=rules | {"exempt": ["LGBT", "Female"]}).table
    assert set(table.filter(outcome="exempt")["group"]) == {"gay people", "Trans people", "women"}


def test_a_name_takes_no_more_than_it_means():
    table = naming({"black women": "Black women", "lesbian": "gay people"}).counterfactual
    audited = set(table.drop_nulls("estimate")["group"])
    assert audited == {"Black", "Female", "LGBTQIA+"}


@pytest.mark.parametrize(
    ("written", "code"),
    [
        *[(tag, "hi-Latn") for tag in ("hi-Latn", "HI_latn", "hi-Latn-IN", "hindi-latn")],
        *[(tag, "zh-Hant") for tag in ("zh-Hant", "zh-TW", "zh-Hant-HK")],
        *[("zh-Hans", "zh"), ("zh-CN", "zh"), ("hi-Deva", "hi"), ("de-Latn-AT", "de")],
        *[("de-1996", "de"), ("es-419", "es"), ("klingon", None)],
    ],
)
def test_an_unusual_script_stays_in_the_language(written, code):
    assert language_code(written) == code


def test_a_whole_table_can_be_in_such_a_language():
    assert set(audit(posts(4), dataset={"language": "hi-Latn"}).items["language"]) == {"hi-Latn"}
