"""`label_strata` and `slices`."""

import numpy as np
import polars as pl
import pytest

import modaudit
from tests.traffic.platform import figures, missed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ACTION = pl.when(pl.col("a") > 0.5).then(pl.lit("removed")).otherwise(pl.lit("kept"))


def with_labels(platform, counts, strata=ACTION):
    rows = platform.rows.with_columns(action=strata, lot=np.random.default_rng(3).random(6000))
    drawn = pl.col("lot").rank().over("action") <= pl.col("action").replace_strict(counts)
    platform.rows = rows.with_columns(known=pl.when(drawn).then("truth"))


@pytest.mark.parametrize("strata", ["action", "a"])
def test_labels_drawn_by_decision_describe_all_texts(platform, strata):
    with_labels(platform, {"removed": 150, "kept": 300})
    results = platform.run({"a": {}, "b": {}}, {"label": "known", "label_strata": strata})
    for name in "ab":
        assert missed(figures(results, moderator=name), platform.true(name)) == []
    naive = platform.rows.filter(known=1).select((pl.col("a") > 0.5).mean()).item()
    assert naive > figures(results)["tpr"]["high"]
    assert results.label_samples["strata", "labelled"].row(0) == (2, 450)


def test_without_scores_it_is_the_textbook_estimate(platform):
    with_labels(platform, {"removed": 100, "kept": 200})
    platform.rows = platform.rows.with_columns(v=pl.col("a") > 0.5)
    results = platform.run(
        {"a": {"scores": [], "verdict": "v"}}, {"label": "known", "label_strata": "action"}
    )
    hate = dict(platform.rows.group_by("action").agg(pl.col("known").mean() * pl.len()).rows())
    assert figures(results)["tpr"]["estimate"] == pytest.approx(
        hate["removed"] / sum(hate.values())
    )


def test_a_stratum_without_labels_leaves_recall_blank_until_a_draw(platform):
    with_labels(platform, {"removed": 150, "kept": 0})
    found = figures(platform.run(dataset={"label": "known", "label_strata": "action"}))
    assert found["tpr"]["estimate"] is found["prevalence"]["estimate"] is None
    assert missed(found, {"precision": platform.true()["precision"]}) == []
    platform.draw(300)
    assert missed(figures(platform.label()), platform.true()) == []


def test_strata_that_no_longer_fit_the_threshold_are_caught(platform):
    with_labels(platform, {"removed": 250, "kept": 150})
    results = platform.run({"a": {"threshold": 0.8}}, {"label": "known", "label_strata": "a"})
    assert figures(results)["tpr"]["estimate"] is None
    assert "label_strata" in results.caveats.filter(kind="picked_labels")[0, "sentence"]


@pytest.mark.parametrize("strata", [{}, {"label_strata": "a"}])
def test_labels_from_one_channel_do_not_describe_the_others(platform, strata):
    known = pl.when((pl.col("channel") == "news") & (pl.int_range(pl.len()) % 4 == 0)).then("truth")
    platform.rows = platform.rows.with_columns(known=known)
    results = platform.run(dataset={"label": "known"} | strata)
    assert figures(results)["prevalence"]["estimate"] is None
    assert "channel" in results.caveats.filter(kind="picked_labels")[0, "sentence"]


def test_slices_break_figures_down_by_a_column(platform):
    spelt = pl.when(pl.int_range(pl.len()) % 9 == 0).then(pl.col("channel").str.to_uppercase())
    truth = {name: platform.true(channel=name) for name in ("games", "news")}
    platform.rows = platform.rows.with_columns(channel=spelt.otherwise("channel"))
    results = platform.run(dataset={"label": "truth"})
    assert set(results.metrics.filter(slice_by="channel")["slice"]) == set(truth)
    for name, true in truth.items():
        assert {m: figures(results, name)[m]["estimate"] for m in true} == pytest.approx(true)


@pytest.mark.parametrize(
    ("dataset", "named"),
    [
        ({"slices": ["Language"]}, 'language = "Language"'),
        ({"slices": ["all"]}, "Rename"),
        ({"slices": ["chanel"]}, "channel"),
        ({"slices": ["id"]}, "6,000 different values"),
        ({"label_strata": "a"}, "label ="),
        ({"label": "truth", "label_strata": "acton"}, "acton"),
        ({"label": "truth", "label_strata": "channel"}, "unlabelled rows too"),
    ],
)
def test_wrong_settings_name_the_fix(platform, dataset, named):
    with pytest.raises(modaudit.InputError, match=named):
        platform.run(dataset=dataset)
