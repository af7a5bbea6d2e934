"""Comparisons whose labels come from `modaudit label draw`."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from modaudit import decisions
from modaudit.decisions.watch.figures import figures_of, shares
from modaudit.results import Results
from modaudit.stats.unpaired import change
from tests.traffic.platform import Platform, missed, posts


@pytest.fixture(scope="module")
def weeks(tmp_path_factory):
    """From the third week, more hate gets through. The fifth has no labels."""
    root, found = tmp_path_factory.mktemp("drawn"), []
    for week in range(1, 6):
        rows = posts(hate=0.03, seed=week)
        more = pl.Series(np.random.default_rng(week + 9).random(rows.height) < 0.05 * (week > 2))
        rows = rows.with_columns(pl.col("truth") | (more & (pl.col("a") < 0.5)).cast(int))
        found.append(platform := Platform(root / f"w{week}", rows))
        platform.run()
        if week < 5:
            platform.draw(500)
            platform.label()
    return found


def compared(cli, out, *platforms):
    status, output = cli("compare", *(each.folder for each in platforms), "--out", out)
    assert status == 0, output
    return output, (out / "report.html").read_text(encoding="utf-8")


def test_two_weeks_hold_the_truth_and_give_the_foremost_figures_half(weeks):
    sides = [Results.read(week.folder) for week in weeks[1:3]]
    changes = decisions.compare(*sides)["changes"].filter(slice="all")
    found = {row["metric"]: row for row in changes.to_dicts()}
    names = ("fnr", "fpr", "prevalence")
    assert missed(found, {m: weeks[2].true()[m] - weeks[1].true()[m] for m in names}) == []
    own = (figures_of(s, "").filter(pl.col("metric").is_in(names), slice="all") for s in sides)
    least = change(*map(shares, own))[1].min()
    assert min(found[m]["p_adjusted"] for m in names) == pytest.approx(6 * least)


def test_a_series_names_each_figure_and_the_week_without_labels(weeks, cli, tmp_path):
    for shown in compared(cli, tmp_path, *weeks):
        assert "A change began in w3" in shown and "hateful rises" in shown
        assert "(FPR) could have moved by up to" in shown and "(FNR) may have risen" in shown
        assert "not tested in w5, which has no usable labels" in shown
    assert "; the hateful share from" in compared(cli, tmp_path, *weeks[:4])[0]
    assert "the later audit has no usable labels" in compared(cli, tmp_path, *weeks[3:])[0]


def test_a_new_model_on_the_same_posts_may_miss_more_hate(weeks, cli, tmp_path):
    rows = weeks[0].rows
    noise = np.random.default_rng(0).normal(0, 0.8, rows.height)
    score = expit(logit(rows["a"].to_numpy()) - 1.5 * rows["truth"].to_numpy() + noise)
    (later := Platform(tmp_path / "new", rows.with_columns(a=score))).run()
    sides = (Results.read(each.folder) for each in (weeks[0], later))
    changes = decisions.compare(*sides)["changes"].filter(slice="all", notable=False)
    expected = [
        f"({row['metric'].upper()}) " + ("may have risen" if row["low"] > 0 else "could have moved")
        for row in changes.filter(pl.col("metric").is_in(["fpr", "fnr"])).to_dicts()
    ]
    assert any("FNR" in phrase for phrase in expected)
    for platforms in ([weeks[0], later], [weeks[4], weeks[0], later]):
        for shown in compared(cli, tmp_path / "out", *platforms):
            assert [phrase for phrase in expected if phrase not in shown] == []
