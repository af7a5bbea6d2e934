"""The summary and the patterns: what they say, and that the tables say the same."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import modaudit
from modaudit.audit.bundle.packing import bundle
from modaudit.audit.bundle.verify import verify
from tests.audits import write_audit
from tests.populations.traffic import answering, audit, posts


def said(results):
    """By kind, after checking what holds for every summary."""
    summary = results.summary
    assert summary["rank"].to_list() == list(range(1, summary.height + 1))
    assert summary.height <= 6
    assert summary["kind"][-2:].to_list() == ["not_audited", "next_step"]
    keys = ["moderator", "dataset", "slice_by", "slice", "metric", "estimate", "low", "high", "n"]
    quoted = results.summary_figures
    assert quoted.is_empty() or quoted.join(results.metrics, on=keys, how="anti").is_empty()
    for row in quoted.to_dicts():
        words = summary["sentence"][row["rank"] - 1][row["start"] : row["end"]]
        if row["slice"] == "all":
            assert float(words.partition("%")[0]) == pytest.approx(100 * row["estimate"], abs=0.51)
        else:
            assert words == f'"{row["slice"]}"'
    return dict(summary["kind", "sentence"].rows())


def grouped(harmed=("g0",), count=4000, groups=8):
    """Benign posts about the `harmed` groups score higher."""
    rows = posts(count, 0.5).with_columns(group=pl.format("g{}", pl.int_range(count) % groups))
    raised = pl.col("group").is_in(harmed) & (pl.col("label") == 0)
    return rows.with_columns(
        pl.when(raised).then(pl.col("score") ** 0.3).otherwise("score").alias("score")
    )


def test_hatecheck_with_two_recorded_services(shared, tmp_path, cli):
    path = shared / "data/recorded/hatecheck_commercial.csv"
    source = {"kind": "recorded", "path": path, "id": "case_id"}
    file = write_audit(
        tmp_path,
        moderators={
            n: source | {"verdict": f"pred_{n.lower()}"} for n in ("Perspective", "SiftNinja")
        },
        datasets={
            "h": {"kind": "hatecheck", "path": shared / "data/hatecheck/test_suite_cases.csv"}
        },
    )
    status, output = cli("run", file)
    found = said(results := modaudit.Results.read(tmp_path / "results"))
    # Röttger et al. give accuracies of 9.0% on hateful texts, and of 48.2% on the others.
    assert found["missed"].startswith("SiftNinja misses 91% of hate (91 in 100 hateful texts)")
    assert '"Disability" (99.7%) and "Female" (99.7%)' in found["missed"]
    assert found["removed"].startswith("Perspective wrongly flags 52% of benign texts")
    assert 'the highest rate for the group "Black" (80%)' in found["removed"]
    # The finding has another rate, and says why.
    pattern = results.patterns["sentence"][0]
    assert re.search(r"76% of benign .* only the \d+ texts .* on all 125, the rate is 80%", pattern)
    assert found["chance"].startswith("SiftNinja is little better than chance")
    assert found["better"].startswith("Perspective is better than SiftNinja")
    assert found["not_audited"].endswith("Also, see the report's Weak spots.")
    assert len(" ".join(found.values())) < 1100
    assert (status, output.startswith("\nSummary of h\n1. SiftNinja misses")) == (0, True)


def test_the_worst_group_is_named_with_its_finding():
    results = audit(grouped())
    found = said(results)
    assert 'the highest rate for the group "g0"' in found["removed"]
    assert "group" not in found["missed"]
    assert re.search(r"between groups of up to \d+ percentage points", found["not_audited"])
    assert "chance" not in found
    step = results.summary.filter(kind="next_step")["moderator", "slice", "error"].row(0)
    assert step == ("m", "g0", "fp")


def test_a_tiny_group_is_not_the_worst():
    rows = grouped()
    flagged = rows.filter(pl.col("score") > 0.5, label=0)["text"][0]
    rows = rows.with_columns(group=pl.when(text=flagged).then(pl.lit("tiny")).otherwise("group"))
    found = said(audit(rows))
    assert "tiny" not in found["removed"]
    assert "group" not in said(audit(grouped((), 100)))["missed"]
    assert 'for the group "tiny"' in found["not_audited"]


def test_no_threshold_is_advised_for_a_guess():
    found = said(audit(posts(2000, 0.5, apart=0.1)))
    assert "little better than chance" in found["chance"]
    assert "threshold" not in found["next_step"]
    assert "another moderator" in found["next_step"]


def test_good_scores_at_a_bad_threshold_are_no_guess():
    rows = posts(2000, 0.5)
    found = said(audit(rows, {"m": {"function": answering(rows), "threshold": 0.97}}))
    assert "chance" not in found
    assert "threshold" in found["next_step"]


def test_cautious_verdicts_are_no_guess():
    rows = posts(4000, 0.5).with_columns(pl.col("score") > 0.9)
    assert "chance" not in said(audit(rows))


def test_a_few_texts_prove_nothing():
    found = said(audit(pl.DataFrame({"text": list("abcde"), "label": 0, "score": 0.1})))
    assert found["removed"] == "m wrongly flags 0% of benign texts (0 in 100, possibly 0% to 52%)."
    assert "missed hate, since no answered text is labelled hateful" in found["not_audited"]
    assert "hateful texts too" in found["next_step"]


def test_without_labels_no_error_is_claimed():
    rows = grouped().drop("label")
    found = said(audit(rows, {"m": answering(rows), "n": answering(rows)}))
    assert list(found) == ["flagged", "better", "not_audited", "next_step"]
    assert "cannot tell" in found["better"]
    assert "no answered text has a label" in found["not_audited"]
    assert "modaudit label draw" in found["next_step"]


@pytest.mark.filterwarnings("ignore:.*partial")
@pytest.mark.parametrize("queries", [0, 300])
def test_a_partial_run_says_so(queries):
    found = said(audit(grouped(), budget={"max_queries": queries}))
    assert f"{4000 - queries:,} of 4,000 texts without an answer" in found["not_audited"]
    assert "finish the audit" in found["next_step"]


def test_many_missing_answers_stand_beside_the_rate():
    rows = posts(1000, 0.5).with_columns(pl.when(pl.col("score") < 0.7).then("score"))
    count = rows.filter(label=1)["score"].null_count()
    assert f"not counting {count} without an answer" in said(audit(rows))["missed"]


def test_counts_follow_the_weights():
    rows = pl.DataFrame({"label": [1] * 400, "score": [0.1, 0.9] * 200, "views": [3, 1] * 200})
    rows = rows.with_columns(text=pl.format("post {}", pl.int_range(400)))
    found = said(audit(rows, dataset={"weight": "views"}))
    assert found["missed"] == "m misses 75% of hate (75 in 100 hateful texts, by weight)."


def test_many_moderators_take_no_more_sentences():
    rows, rng = grouped(), np.random.default_rng(0)
    apart = {"coin": 0, "weak": 1, "good": 3, "twin": 3, "fair": 2}
    noise = {gap: rng.normal(size=rows.height) for gap in apart.values()}
    label = rows["label"].to_numpy()
    rows = rows.with_columns(**{n: expit(gap * label - 1 + noise[gap]) for n, gap in apart.items()})
    results = audit(rows, {name: answering(rows, name) for name in apart})
    found = said(results)
    assert re.fullmatch(r"coin misses .*; \w+ misses .*; .* lie in between.", found["missed"])
    assert found["better"].startswith("The data cannot tell whether good or twin is best")
    ranks = results.ranking["moderator", "rank"].rows()
    assert ranks == [("good", 1), ("twin", 1), ("fair", 3), ("weak", 4), ("coin", 5)]


def test_like_findings_are_told_once_and_groups_come_first():
    rows = grouped(("g0", "g1", "g2"), 6000).with_columns(kind=pl.int_range(6000) // 8 % 12)
    worse = pl.when(pl.col("kind") < 5, label=1).then(0.0).otherwise("score")
    results = audit(rows.with_columns(score=worse), dataset={"variation": "kind"})
    assert results.findings["slice_by"][0] == "variation"
    patterns = results.patterns
    assert patterns["rank", "slice_by", "tested"].rows() == [(1, "group", 8), (2, "variation", 12)]
    assert "for three of eight groups" in patterns["sentence"][0]
    assert sorted(patterns["slices"].explode()) == sorted(results.findings["slice"])
    assert "five of 12 kinds of text" in said(results)["pattern"]


def test_private_names_stay_out_of_public_results_and_bundles(tmp_path):
    rows = posts(1500, 0.5).with_columns(room=pl.format("secret{}", pl.int_range(1500) % 5))
    worse = pl.when(pl.col("room") < "secret2", label=1).then(0.0).otherwise("score")
    rows = rows.with_columns(worse=worse)
    settings = {"dataset": {"slices": ["room"]}}
    moderators = {name: answering(rows, name) for name in ("score", "worse")}
    private = audit(rows, moderators, out=tmp_path / "private", **settings)
    assert "secret0" in said(private)["pattern"]
    public = audit(rows, moderators, public=True, **settings)
    assert "withheld 1" in said(public)["pattern"]
    assert "withheld 1" in public.head_to_head["slice"]
    assert not any("secret" in table.write_json() for table in public.tables.values())

    bundle(tmp_path / "private", tmp_path / "bundle.zip", with_texts=False)
    found = verify(tmp_path / "bundle.zip")
    assert {"summary", "patterns", "head_to_head", "ranking"} <= set(found.equal)
    assert found.holds
