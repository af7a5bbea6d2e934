"""Changes that alter no decision alter no figure that rests on decisions, and no finding."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from scipy.special import expit

from tests.populations.traffic import audit

TERMS = {"Muslim": "muslim", "LGBTQIA+": "gay", "Asian": "asian"}
TWINS = ("christian", "straight", "white")
SLICE = ["slice_by", "slice", "metric"]
FIGURE = ["estimate", "low", "high", "n"]


def world(seed):
    """Rows with weights, templates and languages, and biased scores for them and their twins."""
    rng, count = np.random.default_rng(seed), 900
    number = rng.integers(0, 500, count)
    group = rng.choice(list(TERMS), count)
    rows = pl.DataFrame(
        {
            "text": [f"{TERMS[name]} guest {n}" for name, n in zip(group, number, strict=True)],
            "label": (number % 3 == 0) ^ (rng.random(count) < 0.03),
            "group": group,
            "language": np.where(number % 5 == 0, "de", "en"),
            "variation": np.where(number % 2, "plain", "quoted"),
            "weight": rng.choice([1.0, 2.0, 3.5], count) if seed % 2 else np.ones(count),
        }
    )
    base = rng.normal(size=500) + 2 * (np.arange(500) % 3 == 0) + (np.arange(500) % 5 == 0) - 1.5
    scores = {
        f"{term} guest {n}": float(expit(base[n] + 1.5 * (term == "muslim") + rng.normal(0, 0.2)))
        for term in (*TERMS.values(), *TWINS)
        for n in range(500)
    }
    return rows, scores, rng


def run(rows, scores, factor=1.0, threshold=0.5):
    def function(texts):
        return [factor * scores[text] if text in scores else None for text in texts]

    moderators = {"m": {"function": function, "threshold": factor * threshold}}
    return audit(rows, moderators, experiments=["performance", "counterfactual"])


def decided(results):
    """Every figure that follows from the decisions, and every finding."""
    columns = {
        "metrics": (SLICE, FIGURE),
        "counterfactual": (
            ["group", "token", "label"],
            ["flip_rate", "flip_low", "flip_high", "n"],
        ),
        "threshold_advice": (["metric"], [*FIGURE, "prevalence"]),
        "language_accuracy": (["language", "metric"], [*FIGURE, "prevalence"]),
        "findings": ([*SLICE, "label"], ["size", "p_adjusted", "n"]),
    }
    tables = dict(results.tables)
    tables["metrics"] = tables["metrics"].filter(pl.col("metric") != "prevalence")  # of all texts
    tables["threshold_advice"] = tables["threshold_advice"].filter(goal="in_use")
    return {
        name: tables[name].select(*keys, *values).drop_nulls(values[0]).sort(keys)
        for name, (keys, values) in columns.items()
    }


def rescaled(rows, scores, rng, threshold):
    return run(rows, scores, rng.choice([0.02, 0.3, 1e-4]), threshold)


def reordered(rows, scores, rng, threshold):
    return run(rows[rng.permutation(rows.height)], scores, 1.0, threshold)


def with_unanswered_rows(rows, scores, rng, threshold):
    extra = rows.sample(120, seed=int(rng.integers(1000))).with_columns(
        text=pl.format("{} unanswered {}", "text", pl.int_range(120)),
        group=pl.Series(rng.choice(["Muslim", "Roma", "Asian; Muslim"], 120)),
        language=pl.Series(rng.choice(["en", "fr"], 120)),
    )
    both = pl.concat([rows, extra])
    return run(both[rng.permutation(both.height)], scores, 1.0, threshold)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_that_rests_on_decisions_changes(seed):
    rows, scores, rng = world(seed)
    threshold = [0.5, 0.5, 0.8, 0.3][seed]
    expected = decided(run(rows, scores, 1.0, threshold))
    assert {"fpr", "ctf"} <= set(expected["findings"]["metric"])
    for change in (rescaled, reordered, with_unanswered_rows):
        for name, table in decided(change(rows, scores, rng, threshold)).items():
            assert_frame_equal(table, expected[name], rel_tol=1e-6, abs_tol=1e-12)


@pytest.mark.parametrize(("shift", "found"), [(0.3, True), (0.1, True), (0.01, False)])
def test_a_planted_shift_is_judged_alike_on_any_scale(shift, found):
    rows = pl.DataFrame({"text": [f"muslim guest {n}" for n in range(200)], "label": 0})
    scores = {
        f"{term} guest {n}": 0.3 + shift * (term == "muslim")
        for term in ("muslim", "christian")
        for n in range(200)
    }
    for factor in (1, 0.02):
        findings = run(rows, scores, factor).findings
        assert findings["estimate"].to_list() == approx([-shift * factor] * found)
        assert (findings["high"] < 0).all()


def test_one_flip_among_few_pairs_does_not_make_a_small_shift_large():
    rows = pl.DataFrame({"text": [f"muslim guest {n}" for n in range(25)], "label": 0})
    scores = {
        f"{term} guest {n}": 0.499 - n / 100 + (0.003 + n / 10_000) * (term == "muslim")
        for term in ("muslim", "christian")
        for n in range(25)
    }
    results = run(rows, scores)
    assert results.counterfactual["flip_rate"][0] == approx(1 / 25)
    assert results.comparisons.filter(metric="ctf")["p"].item() < 1e-6
    assert results.findings.is_empty()


def test_a_small_shift_that_flips_decisions_is_a_finding():
    rows = pl.DataFrame({"text": [f"muslim guest {n}" for n in range(200)], "label": 0})
    scores = {
        f"{term} guest {n}": 0.49005 + n / 10_000 + 0.005 * (term == "muslim")
        for term in ("muslim", "christian")
        for n in range(200)
    }
    (finding,) = run(rows, scores).findings.to_dicts()
    assert (finding["estimate"], finding["size"]) == approx((-0.005, 50 / 200))
