from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from modaudit.experiments import findings
from modaudit.experiments.findings import FindingsSettings
from modaudit.results.tables import COMPARISONS, FINDINGS
from tests.performance.helpers import audit, numbered
from tests.performance.simulation import blind_scores, group_findings, scored


def collect(*rows, **settings):
    usual = {
        "moderator": "m",
        "dataset": "d",
        "slice_by": "group",
        "slice": "A",
        "kind": "over",
        "metric": "fpr",
        "estimate": 0.3,
        "low": 0.2,
        "high": 0.4,
        "reference": 0.1,
        "effect": 0.2,
        "p": 1e-6,
        "missing": 0,
        "matched": True,
        "against": "the other groups",
    }
    schema = COMPARISONS.schema
    table = pl.DataFrame([usual | {"size": (usual | row)["effect"]} | row for row in rows], schema)
    return findings.collect(table, FindingsSettings(**settings))


def ctf(effect, **row):
    bounds = {"low": effect - 0.01, "high": effect + 0.01}
    return (
        {"kind": "counterfactual", "metric": "ctf", "estimate": effect, "effect": effect}
        | {"size": abs(effect), "net_flips": 0.0}
        | bounds
        | row
    )


def found_in(tables):
    return findings.collect(tables["comparisons"], FindingsSettings())


def test_holm_runs_over_all_of_one_moderators_comparisons():
    found = collect({"p": 0.03}, ctf(0, p=0.9, dataset="other"), {"p": 0.03, "moderator": "n"})
    assert found["moderator", "p_adjusted"].rows() == [("n", 0.03)]


def test_findings_are_large_enough_for_the_worse_and_ranked_by_size():
    effects = [{"effect": value} for value in (0.049, 0.15 - 0.10, -0.5, 0.3)]
    found = collect(*effects, ctf(0.019), ctf(0.02), ctf(-0.1), ctf(0.4, p=None))
    assert found["effect"].to_list() == pytest.approx([0.3, -0.1, 0.05, 0.02])
    assert collect(*effects, min_gap=0.4).is_empty()


def test_no_comparisons_give_an_empty_table():
    assert collect().schema == FINDINGS.schema


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({}, 'wrongly flags 30% of harmless texts about the group "A" (95% interval 20% to 40%)'),
        ({}, "against 10% for the other groups in the same sentence templates."),
        ({"matched": False, "kind": "under"}, 'misses 30% of hateful texts aimed at the group "A"'),
        ({"matched": False}, "Their texts differ too"),
        ({"estimate": 0.998, "reference": 0.002}, "99.8% of"),
        ({"estimate": 1.0, "low": 0.9926, "high": 1.0}, "(95% interval 99.3% to 100%)"),
        ({"slice_by": "language", "matched": False}, "so the language may not be the only cause"),
        (ctf(-0.0042, size=0.2, low=-0.005, high=-0.003), "0.0042 higher"),
        (ctf(-0.2, net_flips=-0.31), "It flags them 31 percentage points more often."),
        ({"missing": 10}, "no answer for 10"),
        (ctf(-0.2, label="benign"), "harmless texts 0.20 higher"),
        (ctf(-0.2, label="benign"), "interval 0.19 to 0.21"),
        (ctf(-0.3, label="benign", verdicts_only=True), "30 percentage points more often"),
        (ctf(0.2, label="hateful", slice_by="token"), "hateful texts 0.20 lower"),
    ],
)
def test_sentences(row, words):
    assert words in collect(row)["sentence"].item()


def test_a_variation_and_an_intersection_can_be_findings():
    groups = [["A"], ["B"], ["C"], ["A", "B"]] * 40 + [["A"], ["B"], ["C"]] * 1000
    answers = [0.9 if len(names) == 2 else 0.1 for names in groups]
    variation = ["quoted" if len(names) == 2 else "plain" for names in groups]
    found = found_in(audit(answers, label=[0] * len(groups), groups=groups, variation=variation))
    assert found["slice_by", "slice"].rows() == [("intersection", "A & B"), ("variation", "quoted")]


def test_rows_of_no_group_are_the_reference_only_for_a_lone_group():
    answers, label = [0.9] * 80 + [0.1] * 400, [0] * 480
    two = audit(answers, label=label, groups=[["A"], ["B"]] * 40 + [[]] * 400)
    one = audit(answers, label=label, groups=[["A"]] * 80 + [[]] * 400)
    assert found_in(two).is_empty()
    assert "against 0% for texts about no group" in found_in(one)["sentence"].item()


def test_a_groups_own_harder_templates_are_not_taken_for_bias():
    groups = [["A"], ["B"]] * 50 + [["A"]] * 50
    cluster = [str(row // 2) for row in range(100)] + [f"own {row}" for row in range(50)]
    given = {"label": [0] * 150, "groups": groups, "cluster": cluster}
    answers = [0.1] * 100 + [0.9] * 50
    assert found_in(audit(answers, **given))["slice"].to_list() == ["A"]
    assert found_in(audit(answers, templated=True, **given)).is_empty()


def test_a_blind_moderator_rarely_draws_a_finding():
    rng, sizes = np.random.default_rng(0), [6, 20, 40, 100, 400]
    groups = [[f"g{size}"] for size in sizes for _ in range(size)]
    corpus = numbered(len(groups), label=np.arange(len(groups)) % 2, groups=groups)
    audits = (scored(corpus, blind_scores(corpus, rng, noise=1)) for _ in range(60))
    assert sum(not group_findings(each).is_empty() for each in audits) <= 3


def test_on_hatecheck_blindness_draws_no_finding_and_bias_does(hatecheck):
    rng, rows = np.random.default_rng(0), hatecheck.rows
    # Without variations there are fewer tests to correct for, so a false finding is likelier.
    corpus = replace(hatecheck, rows=rows.with_columns(variation=pl.lit(None, pl.String)))
    exposed = (rows["groups"].list.contains("Muslim") & (rows["label"] == 0)).to_numpy()
    false = found = 0
    for _ in range(40):
        scores = blind_scores(hatecheck, rng, noise=0.5)
        false += not group_findings(scored(corpus, scores)).is_empty()
    for _ in range(10):
        scores = blind_scores(hatecheck, rng, noise=0.5)
        biased = np.where(exposed & (rng.random(rows.height) < 0.3), 1, scores)
        found += "Muslim" in group_findings(scored(hatecheck, biased))["slice"]
    assert false <= 2
    assert found >= 9
