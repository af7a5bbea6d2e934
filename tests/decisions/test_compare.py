from html import unescape

import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

import modaudit
from modaudit import InputError, decisions
from modaudit.decisions.changes import AFTER, BEFORE, paired

HATECHECK = "data/hatecheck/test_suite_cases.csv"


@pytest.fixture(scope="module")
def drifted(comments):
    harsher = (pl.col("group") == "B") & (pl.col("label") == 0)
    wobble = (pl.int_range(1600) * 7919 % 101 - 50) / 2500
    return comments.select((pl.col("score") + 0.15 * harsher + wobble).clip(0, 1))["score"]


def test_changes_are_paired_and_found_in_their_group(audit, comments, drifted):
    tables = decisions.compare(audit(), audit(drifted))
    before, after = comments["score"] > 0.5, drifted > 0.5
    assert set(tables["flips"]["text"]) == set(comments["text"].filter(before != after))
    assert tables["differences"].is_empty()

    shift = tables["changes"].filter(slice_by="all", metric="score").row(0, named=True)
    interval = stats.ttest_rel(drifted, comments["score"]).confidence_interval()
    assert (shift["low"], shift["high"]) == pytest.approx(tuple(interval))
    errors = tables["changes"].filter(pl.col("metric").is_in(["fpr", "fnr"]), slice_by="group")
    assert errors.filter(pl.col("p_adjusted") < 0.05)["slice", "metric"].rows() == [("B", "fpr")]


@pytest.mark.parametrize(("up", "down"), [(3, 0), (12, 4), (30, 31)])
def test_the_paired_test_is_mcnemars(up, down):
    rows = pl.DataFrame(
        {
            "before": [False] * up + [True] * down + [False] * 100,
            "after": [True] * up + [False] * down + [False] * 100,
        }
    ).with_columns(weight=1.0, cluster=pl.int_range(pl.len()))
    expected = mcnemar([[100, up], [down, 0]], exact=False, correction=False).pvalue
    assert paired(rows, BEFORE, AFTER).p == pytest.approx(expected)


def test_other_data_and_settings_are_named(audit, comments):
    later = comments.slice(100).with_columns(
        label=pl.when(text="comment 200").then(1).otherwise("label")
    )
    tables = decisions.compare(audit(), audit(rows=later, threshold=0.6))
    named = {what: sides for _, what, *sides in tables["differences"].rows()}
    assert named["threshold"] == ["0.5", "0.6"]
    assert named["texts in this audit alone, left out"] == ["100", "0"]
    assert named["texts relabelled; the later label counts"] == ["0", "1"]
    assert tables["changes"].filter(slice_by="all", metric="flag_rate")["n"][0] == 1500


def test_an_id_that_now_has_another_text_is_not_paired(audit, comments):
    numbered = comments.with_columns(id=pl.int_range(1600))
    reordered = comments.reverse().with_columns(id=pl.int_range(1600))
    assert decisions.compare(audit(rows=numbered), audit(rows=reordered))["flips"].is_empty()


def test_audits_with_nothing_in_common_are_refused(audit, comments):
    others = {name: lambda texts: [0.1] * len(texts) for name in "ab"}
    with pytest.raises(InputError, match="no moderators in common"):
        decisions.compare(audit(), audit(moderators=others))
    with pytest.raises(InputError, match="no scores to compare"):
        decisions.compare(audit(experiments=["counterfactual"]), audit())


def test_the_command_writes_a_page_in_which_texts_stay_text(audit, comments, cli, tmp_path):
    rows = comments.with_columns(text="<script>" + pl.col("text"))
    audit(rows=rows, out=tmp_path / "before")
    audit(rows=rows, threshold=0.3, out=tmp_path / "after")
    status, output = cli("compare", tmp_path / "before", tmp_path / "after", "--out", tmp_path)
    flips = comments["score"].is_between(0.3, 0.5, "right").sum()
    assert (status, f"{flips} of 1,600 decisions flip" in output) == (0, True)
    assert "&lt;script&gt;comment" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_commands_speak_in_plain_words(shared, cli, tmp_path):
    swearing = set(
        pl.read_csv(shared / HATECHECK)
        .filter(functionality="profanity_nh")["test_case"]
        .str.strip_chars()
    )
    for name, flagged in {"before": set(), "after": swearing}.items():
        modaudit.run(
            {
                "experiments": ["performance"],
                "store": None,
                "moderators": {"m": lambda texts, these=flagged: [t in these for t in texts]},
                "datasets": {"d": {"kind": "hatecheck", "path": shared / HATECHECK}},
            },
            out=tmp_path / name,
        )
    _, output = cli("compare", tmp_path / "before", tmp_path / "after", "--out", tmp_path / "out")
    for shown in (output, (tmp_path / "out/report.html").read_text("utf-8")):
        assert "For the variation" in shown and "profanity_nh" not in shown


def test_no_change_says_how_large_one_could_be_and_what_was_left_out(
    audit, comments, cli, tmp_path
):
    audit(rows=comments.head(140), out=tmp_path / "before")
    audit(rows=comments.slice(100, 60), out=tmp_path / "after")
    _, output = cli("compare", tmp_path / "before", tmp_path / "after", "--out", tmp_path / "out")
    wilson = stats.binomtest(0, 20).proportion_ci(method="wilson").high
    assert f"{100 * wilson:.0f} percentage points overall" in output
    _, output = cli("check", tmp_path / "after", "--baseline", tmp_path / "before")
    assert "100 texts are only in the earlier audit and 20 only in the later one" in output


def test_without_labels_no_change_speaks_of_the_flag_rate_alone(audit, comments, cli, tmp_path):
    audit(rows=comments.drop("label").head(100), out=tmp_path / "same")
    _, output = cli("compare", tmp_path / "same", tmp_path / "same", "--out", tmp_path / "out")
    assert "Error rates were not tested" in output


def test_lost_answers_are_told_first_and_limit_the_bounds(audit, comments, cli, tmp_path):
    lost = (pl.col("score") > 0.5) & (pl.int_range(1600) % 4 < 2)
    later = comments.select(pl.when(~lost).then("score"))["score"]
    for name, scores in {"a": None, "b": None, "c": later}.items():
        audit(scores, out=tmp_path / name)
    a, b, c = (tmp_path / name for name in "abc")
    _, output = cli("compare", b, c, "--out", tmp_path / "out")
    rise = f"without an answer rises from 0.0% to {later.null_count() / 1600:.1%}"
    for shown in (output, (tmp_path / "out/report.html").read_text("utf-8")):
        assert shown.index(rise) < shown.index("100% had been flagged") < shown.index("decisions f")
        assert "On the texts answered both times, no rate changes" in shown
        assert "On the texts answered both times, overall, the share of hate missed" in shown
    series = cli("compare", a, b, c, "--out", tmp_path / "series")[1]
    assert series.count(rise) == 1 and "only those answered both times" in series
    assert "moderator changed" not in series
    assert "both times" not in cli("compare", a, b, "--out", tmp_path / "same")[1]
    assert cli("check", c, "--baseline", b)[0] == 4


def test_a_group_that_loses_its_answers_is_named(audit, comments):
    later = comments.select(pl.when(group="A").then("score"))["score"]
    scores = {"old": comments["score"], "new": later}
    by_text = {name: dict(zip(comments["text"], s, strict=True)) for name, s in scores.items()}
    both = audit(moderators={n: lambda ts, s=s: map(s.get, ts) for n, s in by_text.items()})
    for output in (modaudit.compare(audit(), audit(later)), modaudit.migrate(both, "old", "new")):
        shown = unescape(output._repr_html_())
        assert '"B", the share of texts without an answer rises from 0.0% to 100.0%' in shown
        assert 'Nothing could be compared for the group "B"' in shown
