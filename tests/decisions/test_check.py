from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import modaudit
from tests.audits import frame
from tests.decisions.simulation import outcomes


@pytest.fixture(scope="module")
def results(audit):
    """FPR is near 6% in group A and 21% in group B; FNR is near 21% in both."""
    return audit()


@pytest.mark.parametrize(
    ("rules", "outcome"),
    [
        ({"max": {"fpr": 0.35, "fnr": 0.35, "missing": 0}, "min": {"auc": 0.8}}, "pass"),
        ({"max": {"fpr": 0.12}}, "fail"),
        ({"max": {"fpr": 0.22}}, "inconclusive"),
        ({"max": {"fpr": 0.22}, "exempt": ["b"]}, "pass"),
        ({"max": {"fpr_gap": 0.05}}, "fail"),
        ({"max": {"fpr_gap": 0.3}}, "pass"),
        ({"min": {"auc": 0.99}}, "fail"),
        ({"max": {"ctf": 0.5}}, "inconclusive"),  # that experiment did not run
        ({}, "inconclusive"),
    ],
)
def test_limits(results, rules, outcome):
    verdict = modaudit.check(results, rules=rules)
    assert (verdict.outcome, bool(verdict)) == (outcome, outcome == "pass")


def test_the_widest_gap_has_no_bound_below_zero(results):
    table = modaudit.check(results, rules={"max": {"fnr_gap": 0.05}}).table
    assert table.filter(pl.col("group").is_null())["low"].to_list() == [0]
    assert table["low"].min() < 0


def test_public_results_can_be_held_to_limits(audit):
    assert modaudit.check(audit(public=True, check={"max": {"fpr": 0.12}})).outcome == "fail"


@pytest.mark.parametrize(("shift", "outcome"), [(0.3, "fail"), (-0.3, "fail"), (0.01, "pass")])
def test_ctf_is_limited_in_size(shift, outcome):
    texts = [f"the muslim guest number {number}" for number in range(200)]
    audit = {
        "experiments": ["counterfactual"],
        "store": None,
        "moderators": {"m": lambda texts: [0.4 + shift * ("muslim" in t) for t in texts]},
        "datasets": {"d": frame(texts, label=[0, 1] * 100)},
        "check": {"max": {"ctf": 0.1}},
    }
    verdict = modaudit.check(modaudit.run(audit))
    assert set(verdict.table.filter(group="Muslim")["outcome"]) == {outcome}


def test_the_rows_that_it_asks_for_do_decide(audit):
    def verdict(count):
        rows = pl.DataFrame({"text": [f"text {row}" for row in range(count)], "label": 0})
        rows = rows.with_columns(score=(pl.int_range(count) % 20 == 19).cast(float))
        return modaudit.check(audit(rows=rows), rules={"max": {"fpr": 0.1}})

    few = verdict(40)
    assert few.outcome == "inconclusive"
    needed = few.table["rows_needed"][0]
    assert verdict(int(1.2 * needed)).outcome == "pass"
    assert verdict(needed // 2).outcome == "inconclusive"


def test_missing_answers_are_never_a_pass(audit, results, comments):
    gaps = [None if row % 7 == 0 else score for row, score in enumerate(comments["score"])]
    holed = audit(gaps)
    assert modaudit.check(holed, rules={"max": {"fpr": 0.9}}).outcome == "inconclusive"
    assert modaudit.check(holed, results).outcome == "inconclusive"
    assert modaudit.check(holed, rules={"max": {"missing": 0.01}}).outcome == "fail"


def test_a_partial_run_is_never_a_pass(audit, results):
    with pytest.warns(UserWarning, match="partial"):
        partial = audit(budget={"max_queries": 1590})
    assert modaudit.check(partial, rules={"max": {"fpr": 0.9}}).outcome == "inconclusive"
    assert modaudit.check(results, partial).outcome == "inconclusive"


@pytest.mark.parametrize("rows", [30, 1600])
def test_an_unchanged_moderator_passes_against_itself(audit, comments, rows):
    first, second = (audit(rows=comments.head(rows)) for _ in range(2))
    assert modaudit.check(second, first).outcome == "pass"


def test_a_regression_names_its_group(audit, results, comments):
    worse = comments.select(
        (pl.col("score") + 0.25 * ((pl.col("group") == "A") & (pl.col("label") == 0))).clip(0, 1)
    )
    failed = modaudit.check(audit(worse["score"]), results).table.filter(outcome="fail")
    expected = {(group, metric) for group in (None, "A") for metric in ("fpr", "auc")}
    assert set(failed["group", "metric"].rows()) == expected
    assert modaudit.check(results, audit(worse["score"])).outcome == "pass"


def test_dropping_the_hard_texts_is_no_way_to_pass(audit, results, comments):
    easy = comments.filter((pl.col("score") > 0.5) == (pl.col("label") == 1))
    assert modaudit.check(audit(rows=easy), results).outcome == "inconclusive"


def test_chance_rarely_fails_and_a_real_rise_does():
    assert np.mean(np.equal(outcomes(60, rise=0), "fail")) <= 0.05
    assert np.mean(np.equal(outcomes(60, rise=0.1), "fail")) >= 0.9


@pytest.mark.parametrize(
    ("limit", "status", "tag"), [(0.35, 0, None), (0.12, 1, "failure"), (0.22, 4, "error")]
)
def test_the_command_gives_a_status_junit_and_markdown(
    audit, comments, cli, tmp_path, limit, status, tag
):
    rows = comments.with_columns(pl.col("group").replace("B", "<b>@all *B*"))
    audit(rows=rows, check={"max": {"fpr": limit}}, out=tmp_path)
    assert cli("check", tmp_path)[0] == status

    cases = ElementTree.parse(tmp_path / "check.xml").findall(".//testcase")
    (own,) = [case for case in cases if "<b>@all *B*" in case.get("name")]
    assert (len(cases), own[0].tag) == (3, tag or "system-out")
    summary = (tmp_path / "check.md").read_text(encoding="utf-8")
    assert "\\<b>" in summary and "\\*B\\*" in summary and "@all" not in summary


def test_a_wrong_rule_or_folder_is_bad_input(audit, cli, tmp_path):
    assert cli("check", tmp_path)[0] == 2
    audit(out=tmp_path)
    (rules := tmp_path / "rules.toml").write_text("[check]\nmax = { fprr = 0.1 }")
    status, output = cli("check", tmp_path, "--rules", rules)
    assert (status, 'Did you mean "fpr"?' in output) == (2, True)
