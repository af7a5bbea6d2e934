"""Two audits of different texts."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from modaudit import decisions
from modaudit.decisions.watch.names import successors
from modaudit.report.change_sentences import change_sentences
from modaudit.results import Results
from modaudit.results.tables import LABEL_SAMPLES
from modaudit.stats.multiplicity import holm, with_half_for
from tests.decisions.traffic import audited, posts, simulated

CALM = {"chat": 0.06, "forum": 0.06, "live": 0.06}
JUMP = CALM | {"live": 0.48}
BENCHMARK = posts(99, {"none": 0.4}, 400).drop("channel")
RATE = {"metric": "flag_rate", "paired": False}


@pytest.fixture(scope="module")
def calm():
    return audited(week_1=posts(1, CALM))


@pytest.fixture(scope="module")
def with_benchmark():
    return audited(week_1=posts(1, CALM), benchmark=BENCHMARK)


def notable(tables, metric="flag_rate"):
    return tables["changes"].filter("notable", metric=metric, paired=False)["slice"].to_list()


def said(tables):
    return " ".join(tables["change_notes"]["sentence"])


def test_a_jump_in_one_channel_is_found_with_the_reports_figures(calm):
    later = audited(week_2=posts(2, JUMP))
    tables = decisions.compare(calm, later)
    assert notable(tables) == ["all", "live"]
    assert "cannot tell" in said(tables) and "fixed set of texts" in said(tables)
    rates = tables["changes"].filter(**RATE)
    for side, results in (("before", calm), ("after", later)):
        own = results["metrics"].filter(metric="flag_rate").sort("slice")
        assert rates[side].to_list() == pytest.approx(own["estimate"].to_list())


def test_p_values_are_g_tests_with_holms_correction(calm):
    later = audited(week_2=posts(2, CALM | {"live": 0.15}))
    changes = decisions.compare(*(verdicts_only(side) for side in (calm, later)))["changes"]
    expected = []
    for row in changes.to_dicts():
        sides = [(row[side], row[f"n_{side}"]) for side in ("before", "after")]
        table = [[round(rate * n), round((1 - rate) * n)] for rate, n in sides]
        expected.append(stats.chi2_contingency(table, lambda_="log-likelihood").pvalue)
    adjusted = multipletests(expected, method="holm")[1]
    assert changes["p_adjusted"].to_list() == pytest.approx(adjusted)


def verdicts_only(results):
    scores = results["scores"].with_columns(score=pl.lit(None, pl.Float64))
    return Results({**results.tables, "scores": scores}, results.manifest)


def test_a_handful_of_shared_texts_and_row_numbers_pair_nothing():
    def week(number, rates):
        rows, row = posts(number, rates), pl.col("id")
        rows = rows.with_columns(id=pl.int_range(pl.len()))
        chatter = pl.when(row < 60).then(pl.format("lol {}", row % 5)).otherwise("text")
        return rows.with_columns(
            text=chatter, score=pl.when(row >= 60).then("score").otherwise(0.1)
        )

    tables = decisions.compare(audited(d=week(1, CALM)), audited(d=week(2, JUMP)))
    assert not tables["changes"]["paired"].any()
    assert tables["changes"].filter(slice="all", **RATE)["n_after"].item() == 1500
    assert "live" in notable(tables)
    assert "the 5 texts in both audits are too few" in said(tables)


def test_overlapping_windows_are_compared_both_ways():
    old, kept, new = posts(1, CALM), posts(2, CALM), posts(3, JUMP)
    tables = decisions.compare(audited(d=pl.concat([old, kept])), audited(d=pl.concat([kept, new])))
    overall = tables["changes"].filter(slice="all", metric="flag_rate")
    assert overall["paired", "n"].rows() == [(True, 1500), (False, 6000)]
    assert "live" in notable(tables)
    assert "The traffic changed, not the moderator" in said(tables)
    # The shared half adds no chance, so the change is half of that between the other halves.
    apart = decisions.compare(audited(d=old), audited(d=new))["changes"]
    whole, halves = (
        t.filter(slice="chat", **RATE).row(0, named=True) for t in (tables["changes"], apart)
    )
    width = halves["high"] - halves["low"]
    assert whole["high"] - whole["low"] == pytest.approx(width / 2, rel=0.1)


@pytest.mark.parametrize(
    ("rates", "power", "expected"),
    [
        (JUMP, 1, "The traffic changed, not the moderator"),
        (CALM, 0.6, "That is enough to explain"),
        (JUMP, 0.8, "both it and the traffic changed"),
    ],
)
def test_a_benchmark_tells_the_moderator_from_the_traffic(with_benchmark, rates, power, expected):
    week, benchmark = (
        rows.with_columns(pl.col("score") ** power) for rows in (posts(2, rates), BENCHMARK)
    )
    tables = decisions.compare(with_benchmark, audited(week_2=week, benchmark=benchmark))
    assert set(tables["changes"]["dataset", "paired"].rows()) == {
        ("benchmark", True),
        ("week_2", False),
    }
    assert expected in said(tables)


def test_stored_answers_do_not_clear_the_moderator(with_benchmark):
    def from_a_service(results):
        time = datetime(2026, 1, 1, tzinfo=UTC)
        manifest = results.manifest.model_copy(deep=True)
        record = manifest.moderators["m"]
        record.host, record.first_answer, record.last_answer = "127.0.0.1", time, time
        manifest.settings["store"] = "scores.sqlite"
        return Results(results.tables, manifest)

    later = audited(week_2=posts(2, JUMP), benchmark=BENCHMARK)
    sentence = said(decisions.compare(from_a_service(with_benchmark), from_a_service(later)))
    assert "cannot tell" in sentence and "--snapshot" in sentence


def test_a_changed_threshold_is_a_change_in_the_moderator(calm):
    tables = decisions.compare(calm, audited(week_2=posts(2, CALM), threshold=0.3))
    assert "all" in notable(tables) and not notable(tables, "score")
    assert "The moderator changed: its threshold was 0.5, and is now 0.3" in said(tables)


def test_a_shift_in_the_mix_and_a_new_channel_are_named():
    rates = {"chat": 0.02, "forum": 0.4}
    before = audited(d=posts(1, rates | {"old": 0.1}, [1500, 300, 50]))
    tables = decisions.compare(before, audited(d=posts(2, rates | {"new": 0.1}, [500, 1300, 50])))
    assert notable(tables) == ["all"]
    assert "mix of channel values explains" in change_sentences(tables["changes"])[0]
    assert '"new" is new' in said(tables) and '"old" is gone' in said(tables)
    new = tables["changes"].filter(slice="new", **RATE)
    assert new["estimate", "note"].row(0) == (None, "Not in the earlier audit.")


def test_a_spam_wave_is_no_alarm_and_hides_none(calm):
    spam = pl.DataFrame({"text": "buy now", "channel": ["live"] * 1000, "score": 0.9})
    tables = decisions.compare(calm, audited(d=pl.concat([posts(2, CALM), spam])))
    assert not tables["changes"]["notable"].any()
    assert "1,000 of 2,500 texts are one repeated text" in said(tables)
    tables = decisions.compare(calm, audited(d=pl.concat([posts(2, JUMP), spam])))
    assert "live" in notable(tables, "distinct_flag_rate")


def test_one_viral_post_is_no_alarm():
    before, after = (posts(week, CALM).with_columns(weight=1.0) for week in (1, 2))
    views = pl.when(pl.col("score") == pl.col("score").max()).then(1000.0).otherwise(1.0)
    after = after.with_columns(weight=views)
    changes = decisions.compare(audited(d=before), audited(d=after))["changes"]
    expected = np.average(after["score"] > 0.5, weights=after["weight"])
    assert changes.filter(slice="all", **RATE)["after"].item() == pytest.approx(expected)
    assert not changes["notable"].any()


def test_an_outage_is_not_a_quiet_week(calm):
    refused = posts(2, CALM).with_columns(pl.when(pl.col("score") < 0.45).then("score"))
    tables = decisions.compare(calm, audited(d=refused))
    assert "all" in notable(tables, "missing")
    note = tables["changes"].filter(slice="all", **RATE)["note"].item()
    assert note.startswith("Missing answers could explain this")


def test_a_week_without_answers_is_no_change_in_the_moderator(calm):
    dead = audited(d=posts(2, CALM).with_columns(score=pl.lit(None, pl.Float64)))
    tables = decisions.compare(calm, dead)
    assert "all" in notable(tables, "missing") and "moderator changed" not in said(tables)


def test_a_slight_change_in_many_posts_is_not_notable():
    rng = np.random.default_rng(0)
    weeks = [simulated(rng, n, np.array([rate]), 60_000) for n, rate in enumerate((0.2, 0.215))]
    for wobble, expected in ((0.05, False), (0, True)):
        row = decisions.compare(*weeks, wobble=wobble)["changes"].filter(**RATE).row(0, named=True)
        assert (row["p_adjusted"] < 0.05, row["notable"]) == (True, expected)


def test_a_label_sample_gets_the_chance_between_weeks(calm):
    def census(results, prevalence):
        """All are labelled, so the week's own interval has no width."""
        row = results["metrics"].filter(slice="all", metric="flag_rate")
        exact = dict.fromkeys(("estimate", "low", "high"), prevalence)
        others = results["metrics"].filter(pl.col("metric") != "prevalence")
        metrics = pl.concat([others, row.with_columns(metric=pl.lit("prevalence"), **exact)])
        samples = LABEL_SAMPLES.frame([{"dataset": row["dataset"][0]}])
        return Results(
            {**results.tables, "metrics": metrics, "label_samples": samples}, results.manifest
        )

    changes = decisions.compare(census(calm, 0.02), census(audited(d=posts(2, CALM)), 0.03))[
        "changes"
    ]
    row = changes.filter(metric="prevalence").row(0, named=True)
    wald = stats.norm.ppf(0.975) * np.sqrt((0.02 * 0.98 + 0.03 * 0.97) / 1500)
    assert (row["high"] - row["low"]) / 2 == pytest.approx(wald, rel=0.1)
    assert not row["notable"]


def test_error_rates_are_the_audits_own_and_an_early_stop_is_no_change(audit, comments):
    before = audit()
    later = comments.with_columns(text="later " + pl.col("text"))
    changes = decisions.compare(before, audit(rows=later))["changes"]
    for metric in ("fpr", "fnr", "precision"):
        where = {"slice_by": "group", "metric": metric}
        own = before["metrics"].filter(**where)["estimate"]
        assert changes.filter(**where)["before"].to_list() == own.to_list()
    stopped = decisions.compare(before, audit(rows=later, precision=0.1))["changes"]
    assert stopped.filter(slice="all", **RATE)["n_after"].item() < 1600
    assert not stopped["notable"].any()
    assert not stopped.filter(metric="precision")["estimate"].count()


def test_public_results_are_compared_by_their_metrics(calm):
    tables = decisions.compare(calm, audited(week_2=posts(2, JUMP), public=True))
    assert "all" in notable(tables)
    assert "public results hold no texts" in said(tables)
    assert tables["differences"]["what"].to_list() == ["name", "file hashes"]


def test_a_public_folder_differs_only_in_what_it_shows(calm):
    public = audited(week_1=posts(1, CALM), threshold=0.4, public=True)
    differences = decisions.compare(calm, public)["differences"]
    assert differences["what", "before", "after"].rows() == [("threshold", "0.5", "0.4")]


def test_the_same_file_in_public_folders_has_the_same_texts(cli, tmp_path):
    for week, power in enumerate((1, 1, 0.4)):
        rows = BENCHMARK.with_columns(pl.col("score") ** power)
        audited(tmp_path / f"w{week}", benchmark=rows, public=True)
    for weeks in ("12", "012"):
        _, output = cli("compare", *(tmp_path / f"w{n}" for n in weeks), "--out", tmp_path / "out")
        assert "the texts are the same" in output and "The moderator changed" in output
        assert "texts differ" not in output and "different texts" not in output


@pytest.mark.parametrize(
    ("benchmark", "power", "expected"),
    [
        ("en", 1, "The data cannot tell whether the moderator changed or the traffic did"),
        ("en", 0.8, "The data cannot tell whether the traffic changed too"),
        ("de-AT", 1, 'In "de", the traffic changed, not the moderator'),
    ],
)
def test_shared_texts_speak_only_for_their_languages(benchmark, power, expected):
    def week(number, german, power):
        rows = posts(number, {"en": 0.06, "de": german}).rename({"channel": "language"})
        fixed = BENCHMARK.with_columns(pl.col("score") ** power, language=pl.lit(benchmark))
        return audited(d=rows, benchmark=fixed, options={"language": "language"})

    assert expected in said(decisions.compare(week(1, 0.06, 1), week(2, 0.48, power)))


@pytest.mark.parametrize(
    ("fixed", "expected"), [({}, "cannot tell"), ({"benchmark": BENCHMARK}, "not the moderator")]
)
def test_old_posts_with_recorded_scores_do_not_clear_the_moderator(fixed, expected):
    weeks = posts(1, CALM), posts(2, CALM), posts(3, JUMP)
    sides = [audited(d=pl.concat(weeks[at : at + 2]), **fixed) for at in (0, 1)]
    for side in sides:
        side.manifest.moderators["m"].kind = "recorded"
    sentence = said(decisions.compare(*sides))
    assert expected in sentence and ("400 texts" if fixed else "scored anew") in sentence


def test_weighted_holm_gives_the_chosen_tests_half():
    weights = with_half_for(np.arange(10) < 2, np.ones(10))
    assert weights.tolist() == [4, 4] + [1] * 8
    p = [0.01, 0.02, 0.001, np.nan] + [0.9] * 6
    expected = [0.01 * 14 / 4, 0.02 * 10 / 4, 0.001 * 15, np.nan] + [1] * 6
    assert holm(p, weights) == pytest.approx(expected, nan_ok=True)


def test_datasets_follow_their_namesakes():
    old = {"chat_51": "table", "dm_51": "table", "fixed": "table", "dixon": "dixon"}
    new = {"dm_52": "table", "fixed": "table", "chat_52": "table", "probes": "probes"}
    assert successors(old, new) == {"dm_52": "dm_51", "fixed": "fixed", "chat_52": "chat_51"}
    assert (
        successors({"may": "table", "b": "table"}, {"june": "table", "b": "table"})["june"] == "may"
    )
