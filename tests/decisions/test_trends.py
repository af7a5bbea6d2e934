"""A series of audits."""

import weakref
from html import unescape

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from modaudit import decisions
from modaudit.report.trend_order import order_warning
from modaudit.stats import onsets
from modaudit.stats.unpaired import Shares
from tests.decisions.traffic import audited, posts, simulated

CALM = {"<b>chat": 0.06, "live": 0.06}
BENCHMARK = posts(99, {"none": 0.4}, 300).drop("channel")


def watched(rng, rates, size=2000, wobble=0.0):
    """`rates` are by channel, then week."""
    truth = expit(logit(rates) + wobble * rng.standard_normal(rates.shape))
    sizes = np.full(rates.shape, float(size))
    figures = Shares(rng.binomial(size, truth) / size, sizes, sizes)
    count = len(rates)
    priority = np.full(rates.shape, 1 / count)
    return onsets.watch(figures, priority, np.zeros(count, dtype=int), 0.05, np.zeros(count))


@pytest.mark.parametrize(("size", "wobble"), [(50, 0), (2000, 0), (1_000_000, 0.05)])
def test_unchanged_weeks_seldom_raise_an_alarm(size, wobble):
    rng, rates = np.random.default_rng(0), np.full((10, 12), 0.06)
    assert sum(bool(watched(rng, rates, size, wobble).onsets) for _ in range(100)) <= 5


def test_a_doubled_rate_is_found_in_its_week():
    rng, rates = np.random.default_rng(0), np.full((10, 12), 0.03)
    rates[3, -1] *= 2
    found = [[(o.series, o.began) for o in watched(rng, rates).onsets] for _ in range(100)]
    assert sum((3, 11) in own for own in found) >= 90


def test_the_stated_rise_is_found_four_times_in_five():
    rng, rates = np.random.default_rng(0), np.full((10, 6), 0.06)
    stated = watched(rng, rates).detectable.mean()

    def found(rate):
        rates[0, -1] = rate
        trials = (watched(rng, rates, wobble=0.05).onsets for _ in range(100))
        return np.mean([any(onset.series == 0 for onset in own) for own in trials])

    assert found(stated) >= 0.8 > found(0.06 + 0.7 * (stated - 0.06))


def test_larger_wobble_is_learnt():
    rng = np.random.default_rng(0)
    found = watched(rng, np.full((10, 30), 0.06), 100_000, wobble=0.2)
    assert 0.2 < np.median(found.wobble) < 0.35
    assert not [onset for onset in found.onsets if onset.noticed > 5]


def test_a_rerun_keeps_its_alarms_and_holds_two_audits_at_a_time():
    alive = weakref.WeakSet()

    def weeks(count):
        rng = np.random.default_rng(0)
        for week, rate in enumerate([0.06, 0.06, 0.2, 0.06, 0.06, 0.06][:count], 1):
            assert len(alive) <= 2
            alive.add(results := simulated(rng, week, np.array([rate, 0.06]), 1000))
            yield f"w{week}", results

    short, long = (decisions.trends(decisions.Series.read(weeks(n)))["alarms"] for n in (3, 6))
    assert short.equals(long.filter(noticed="w3"))
    assert long.filter(slice="0", metric="flag_rate")["began"].to_list() == ["w3", "w4"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """One channel jumps in week 3, and the moderator changes in week 5."""
    root = tmp_path_factory.mktemp("weeks")
    for week in range(1, 6):
        rows = posts(week, CALM | {"<b>chat": 0.06 if week < 3 else 0.3})
        rows, fixed = (
            r.with_columns(pl.col("score") ** (1 if week < 5 else 0.6)) for r in (rows, BENCHMARK)
        )
        audited(root / f"w{week}/results", **{f"week_{week}": rows, "benchmark": fixed})
    return sorted(root.glob("*/results"))


def test_the_command_names_each_start_and_its_cause(folders, cli, tmp_path):
    status, output = cli("compare", *folders, "--out", tmp_path)
    assert status == 0 and output.startswith("Changes began in w3 and w5")
    notes = pl.read_parquet(tmp_path / "tables/change_notes.parquet").filter(kind="cause")
    causes = {
        audit: sentence.split(":")[0] for audit, sentence in notes["audit", "sentence"].rows()
    }
    assert causes == {"w3": "The traffic changed, not the moderator", "w5": "The moderator changed"}
    alarms = pl.read_parquet(tmp_path / "tables/alarms.parquet")
    assert set(alarms["dataset", "paired"].rows()) == {("week_*", False), ("benchmark", True)}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>chat" not in page and 'For the channel "<b>chat"' in unescape(page)
    assert "could have gone unseen" in page

    assert cli("compare", *folders[:2], "--out", tmp_path)[0] == 0
    assert not (tmp_path / "tables/alarms.csv").exists()


@pytest.mark.parametrize(
    ("which", "more", "message"),
    [([0], [], "two or more"), ([0, 1, 0], [], "twice"), ([0, 1], ["--wobble", "5"], "0 to 1")],
)
def test_bad_arguments_are_explained(folders, cli, tmp_path, which, more, message):
    status, output = cli("compare", *(folders[at] for at in which), *more, "--out", tmp_path)
    assert (status, message in output) == (2, True)


def test_files_among_the_folders_are_named_with_the_cure(folders, cli, tmp_path):
    (export := tmp_path / "week_51.csv").touch()
    status, output = cli("compare", *folders[:2], export, "--out", tmp_path / "out")
    assert status == 2 and "not files" in output and "week_*/" in output


@pytest.mark.parametrize(
    ("given", "likely"),
    [
        ("week_01 week_02 week_51 week_52", "week_51 week_52 week_01 week_02"),
        ("month_01 month_11 month_12", "month_11 month_12 month_01"),
        ("week_10 week_9", "week_9 week_10"),
        ("w1 w10 w2 latest", "w1 w2 w10"),
        ("04-01-2027 28-12-2026", "28-12-2026 04-01-2027"),
        ("week_51 week_52 week_01", None),
        ("week_1 week_12", None),
        ("week_01 week_26 week_52", None),
        ("2026-52 2027-01", None),
        ("gpt4 llama3", None),
        ("old new", None),
    ],
)
def test_names_out_of_order_get_the_likely_order(given, likely):
    warning = order_warning(given.split())
    assert f"If time runs {', '.join(likely.split())}, name" in warning if likely else not warning


@pytest.mark.parametrize("which", [[1, 0], [2, 0, 1]])
def test_the_order_is_stated_and_doubted_first(folders, cli, tmp_path, which):
    _, output = cli("compare", *(folders[at] for at in which), "--out", tmp_path)
    page = unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    order = "first: w3, w1, w2." if which[2:] else "Before: w2. After: w1."
    assert output.startswith("The folders' names look out of order")
    assert page.index("look out of order") < page.index("<section")
    assert order in output and order in page


def test_a_slice_with_an_unsure_start_joins_the_overall_change():
    """By chance, the small channel is low in the first week."""

    def week(number, large, small):
        rows = posts(number, {"large": 0.5, "small": 0.5}, [5000, 1000])
        flagged = pl.when(channel="large").then(large).otherwise(small)
        score = (pl.int_range(pl.len()).over("channel") < flagged).cast(pl.Float64)
        return f"w{number}", audited(d=rows.with_columns(score=score))

    counts = [(250, 33), (250, 56), (250, 56), (250, 56), (600, 86), (600, 110), (600, 110)]
    series = decisions.Series.read(week(n, *own) for n, own in enumerate(counts, 1))
    alarms = decisions.trends(series)["alarms"]
    assert set(alarms["began"]) == {"w5"}
    small = alarms.filter(slice="small", metric="flag_rate")
    assert small["earliest"].item() == "w2"
    assert small["before"].item() == pytest.approx((33 + 3 * 56) / 4000)


@pytest.mark.parametrize(
    ("week", "size", "note"),
    [
        (3, 75, "In w3, 150 texts were audited, against 1,000 before"),
        (2, 500, "In w3, the texts are those of w2"),
        (1, 500, "In w3, the texts are those of w1"),
    ],
)
def test_a_short_or_old_export_is_no_quiet_week(cli, tmp_path, week, size, note):
    for number, rows in enumerate((posts(1, CALM), posts(2, CALM), posts(week, CALM, size)), 1):
        audited(tmp_path / f"w{number}", d=rows, benchmark=BENCHMARK)
    _, output = cli("compare", *sorted(tmp_path.glob("w?")), "--out", tmp_path / "out")
    assert "an export may be at fault" in output and f"m on d: {note}" in output
    assert "m on benchmark: " not in output and output.count("Each audit is compared") == 1
    assert note in (tmp_path / "out/report.html").read_text(encoding="utf-8")
