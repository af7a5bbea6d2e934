import tomllib

import numpy as np
import polars as pl
import pytest

from modaudit import InputError, decisions
from modaudit.decisions.migration.matching import match
from tests.audits import write_audit

WIKIPEDIA = "data/recorded/perspective_wikipedia_2k_score_sample_20180829.csv"


def answering(comments, **scores):
    """A function that gives each text these categories' scores."""
    by_text = dict(zip(comments["text"], comments.select(**scores).to_dicts(), strict=True))
    return lambda texts: [by_text[text] for text in texts]


def noisy(spread, seed):
    noise = pl.Series(np.random.default_rng(seed).normal(0, spread, 1600))
    return ((pl.col("score") + noise + 2) / 5).clip(0, 1)


@pytest.fixture(scope="module")
def moderators(comments):
    return {
        "old": answering(comments, score="score"),
        "squared": answering(comments, score=pl.col("score") ** 2),
        "close": answering(comments, score=noisy(0.1, 1)),
        "far": answering(comments, score=noisy(0.6, 2)),
        "stepped": answering(comments, score=(pl.col("score") * 3 + 0.3).round() / 3),
        "oracle": answering(comments, score=0.7 * pl.col("label") + 0.2 * pl.col("score")),
    }


@pytest.fixture(scope="module")
def results(audit, moderators):
    return audit(moderators=moderators)


def test_a_rescaled_score_gets_the_rescaled_threshold(results):
    table = decisions.migrate(results, "old", ["squared"]).tables["migration"]
    assert set(table["language", "target"].rows()) == {
        (language, target)
        for language in ("all", "en", "de")
        for target in ("flag_rate", "fpr", "fnr")
    }
    assert table["new_threshold"].to_list() == pytest.approx([0.25] * 9, abs=0.02)
    assert ((table["low"] <= 0.25) & (table["high"] >= 0.25)).all()
    assert table.filter(target="flag_rate")["newly_flagged", "newly_passed"].rows() == [(0, 0)] * 3


def test_each_line_keeps_its_rate_in_its_language(results, comments):
    rows = comments.with_columns(new=noisy(0.6, 2))
    for line in decisions.migrate(results, "old", ["far"]).tables["migration"].to_dicts():
        own = rows if line["language"] == "all" else rows.filter(language=line["language"])
        old, new = own["score"] > 0.5, own["new"] > line["new_threshold"]
        among = own["label"].is_in({"flag_rate": [0, 1], "fpr": [0], "fnr": [1]}[line["target"]])
        assert (new & among).sum() == (old & among).sum()
        assert (line["newly_flagged"], line["newly_passed"]) == (
            (new & ~old).sum(),
            (old & ~new).sum(),
        )


def test_the_thresholds_interval_covers():
    covered = []
    for seed in range(200):
        old, noise = np.random.default_rng(seed).random((2, 400))
        # A fifth of the new scores are unrelated, and all are uniform: the true match is 0.8.
        rows = pl.DataFrame({"old": old, "new": np.where(np.arange(400) % 5, old, noise)})
        rows = rows.with_columns(weight=1.0, cluster=pl.int_range(400))
        (found,) = match(rows, pl.col("old") > 0.8, pl.col("new"))
        covered.append(found.low <= 0.8 <= found.high and found.high - found.low < 0.2)
    assert np.mean(covered) >= 0.93


def test_the_same_rate_on_other_texts_draws_a_note(results):
    assert "flags only" in decisions.migrate(results, "old", ["far"]).notes[0]
    assert decisions.migrate(results, "old", ["squared"]).notes == []


def test_a_score_in_steps_shows_both_neighbours(results):
    table = decisions.migrate(results, "old", ["stepped"]).tables["migration"]
    lines = table.filter(language="all", target="flag_rate").sort("new_threshold")
    assert lines["fit"].to_list() == ["flags_more", "flags_fewer"]
    assert lines["new_rate"][0] > lines["old_rate"][0] > lines["new_rate"][1]


def test_candidates_rank_by_error_or_without_labels_by_agreement(
    audit, results, comments, moderators
):
    names = ["far", "squared", "oracle"]
    ranking = decisions.migrate(results, "old", names).tables["migration_ranking"]
    assert ranking.drop_nulls("rank")["candidate"].to_list() == ["oracle", "squared", "far"]

    unlabelled = audit(rows=comments.drop("label"), moderators=moderators)
    tables = decisions.migrate(unlabelled, "old", names).tables
    assert tables["migration_ranking"]["candidate"].to_list() == ["squared", "oracle", "far"]
    assert "not accuracy" in tables["migration_ranking"]["note"][0]
    assert set(tables["to_label"]["text"]) == set(tables["migration_flips"]["text"]) != set()
    with pytest.raises(InputError, match="needs labels"):
        decisions.migrate(unlabelled, "old", names, keep="fpr")


def test_categories_are_mapped_and_the_printed_table_can_be_pasted(audit, comments):
    threat, spam, unrelated = map(pl.Series, np.random.default_rng(3).random((3, 1600)))
    old = answering(comments, TOXICITY="score", THREAT=threat, SPAM=spam)
    new = answering(
        comments, **{"hate/all": pl.col("score") ** 2}, violence=threat / 2, spam=unrelated
    )
    cuts = {"TOXICITY": 0.7, "THREAT": 0.9, "SPAM": 0.95}
    results = audit(moderators={"old": {"function": old, "threshold": cuts}, "new": new})
    migration = decisions.migrate(results, "old", ["new"])

    lines = migration.tables["migration"].filter(language="all", target="flag_rate")
    assert dict(lines["category", "new_category"].rows()) == {
        "TOXICITY": "hate/all",
        "THREAT": "violence",
        "SPAM": None,
        "all": None,
    }
    assert 'Nothing here replaces "SPAM"' in migration.settings["new"]
    pasted = audit(moderators={"new": {"function": new} | tomllib.loads(migration.settings["new"])})
    assert pasted.scores["flagged"].sum() == ((comments["score"] > 0.7) | (threat > 0.9)).sum()


def test_a_candidate_without_a_counterpart_is_not_ranked(audit, comments, moderators):
    unrelated = pl.Series(np.random.default_rng(3).random(1600))
    old = {"function": answering(comments, THREAT=unrelated), "threshold": {"THREAT": 0.95}}
    near = answering(comments, violence=(unrelated + noisy(0.3, 1) / 2) / 1.5)
    results = audit(moderators={"old": old, "near": near, "oracle": moderators["oracle"]})
    tables = decisions.migrate(results, "old", ["oracle", "near"]).tables

    ranking = {row["candidate"]: row for row in tables["migration_ranking"].to_dicts()}
    assert ranking["near"]["rank"] == 1
    assert (ranking["oracle"]["rank"], ranking["oracle"]["estimate"]) == (None, None)
    assert "--map" in ranking["oracle"]["note"]
    lines = tables["migration"].filter(candidate="oracle", language="all", target="flag_rate")
    assert lines["old_rate", "new_rate"].rows() == [
        (pytest.approx((unrelated > 0.95).mean()), None)
    ]
    assert "--map THREAT=score" in lines["note"].item()
    assert "oracle" not in tables["migration_flips"]["candidate"]

    mapped = decisions.migrate(results, "old", ["oracle"], mapped={"THREAT": "score"})
    assert mapped.tables["migration_ranking"]["rank"][0] == 1


def test_the_command_names_map_for_an_unranked_candidate(comments, cli, tmp_path):
    comments.with_columns(THREAT=pl.col("score").shuffle(0)).write_csv(tmp_path / "all.csv")
    source = {"kind": "recorded", "path": "all.csv", "text": "text"}
    path = write_audit(
        tmp_path,
        moderators={
            "old": source | {"scores": ["THREAT"], "threshold": {"THREAT": 0.9}},
            "new": source | {"scores": ["score"]},
        },
        datasets={"d": {"kind": "table", "path": "all.csv"}},
    )
    status, output = cli("migrate", path, "--from", "old", "--to", "new")
    assert status == 0
    for shown in (output, (tmp_path / "migration/report.html").read_text("utf-8")):
        assert "Not ranked" in shown and "--map THREAT=score" in shown
        assert (
            "Rank " not in shown and "got a threshold" not in shown and "newly passed." not in shown
        )


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_command_says_its_warnings_in_plain_words(comments, cli, tmp_path):
    comments.with_columns(reversed=1 - pl.col("score")).write_csv(tmp_path / "all.csv")
    source = {"kind": "recorded", "path": "all.csv", "text": "text"}
    table = {"kind": "table", "path": "all.csv", "label": "label"}
    path = write_audit(
        tmp_path,
        moderators={"old": source | {"scores": "reversed"}, "new": source | {"scores": "score"}},
        datasets={"d": table, "e": table},
    )
    status, output = cli("migrate", path, "--from", "old", "--to", "new")
    assert (status, "rises with harm" in output) == (0, True), output


def wikipedia_audit(folder, shared, **moderators):
    source = {"path": shared / WIKIPEDIA, "id": "id"}
    return write_audit(
        folder,
        experiments=["performance"],
        moderators={name: {"kind": "recorded"} | source | own for name, own in moderators.items()},
        datasets={"wikipedia": {"kind": "table", "text": "comment_text"} | source},
    )


def test_perspectives_two_versions_flag_162_wikipedia_comments_each(shared, cli, tmp_path):
    old, new = {"scores": ["TOXICITY@5"], "threshold": 0.7}, {"scores": ["TOXICITY@6"]}
    path = wikipedia_audit(tmp_path, shared, old=old, new=new)
    status, output = cli("migrate", path, "--from", "old", "--to", "new")
    assert (status, "threshold = 0.74" in output) == (0, True)
    (line,) = pl.read_parquet(tmp_path / "migration/tables/migration.parquet").to_dicts()
    recorded = pl.read_csv(shared / WIKIPEDIA, schema_overrides={"id": pl.String})
    assert (recorded["TOXICITY@6"] > line["new_threshold"]).sum() == 162
    assert line["old_rate"] == line["new_rate"] == pytest.approx(162 / 2000)
    assert line["low"] <= 0.74 <= line["high"]


def test_53_wikipedia_comments_change_sides_between_versions(shared, cli, tmp_path):
    for version in (5, 6):
        path = wikipedia_audit(tmp_path, shared, perspective={"scores": [f"TOXICITY@{version}"]})
        assert cli("run", path, "--out", tmp_path / f"v{version}")[0] == 0
    status, output = cli("compare", tmp_path / "v5", tmp_path / "v6", "--out", tmp_path / "out")
    assert (status, "53 of 2,000 decisions flip" in output) == (0, True)
    assert pl.read_parquet(tmp_path / "out/tables/flips.parquet").height == 53
