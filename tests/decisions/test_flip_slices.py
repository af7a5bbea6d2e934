"""Changes are planted in known slices; the comparison must name those and no others."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit import decisions
from modaudit.decisions.flip_slices import explain_flips
from tests.audits import write_audit

HATECHECK = "data/hatecheck/test_suite_cases.csv"
RECORDED = "data/recorded/hatecheck_commercial.csv"
GROUP, VARIATION = pl.col("groups").list.first(), pl.col("variation")
SCORE = pl.col("score_before")
SPELLING = pl.col("functionality").str.starts_with("spell")
MUSLIMS = pl.col("target_ident").eq_missing("Muslims")


def templates(seed):
    """300 templates in 15 variations, filled for 6 groups. Scores differ by all three."""
    rng = np.random.default_rng(seed)
    template, group = np.divmod(np.arange(1800), 6)
    variation = template // 20
    signal = rng.normal(size=15)[variation] + rng.normal(size=300)[template] + (group - 2.5) / 3
    return pl.DataFrame(
        {
            "groups": [[f"g{number}"] for number in group],
            "variation": [f"v{number}" for number in variation],
            "label": variation % 2,
            "cluster": template,
            "score_before": 1 / (1 + np.exp(-signal / 2 - rng.normal(0, 0.3, 1800))),
            "by_row": rng.random(1800),
            "by_template": rng.random(300)[template],
        }
    ).with_columns(language=pl.lit("en"), weight=1.0, before=SCORE > 0.5)


def named(rows, after):
    rows = rows.with_columns(after=after, score_after=SCORE, text=None, item_id=None, dataset=None)
    found, _ = explain_flips(rows, [])
    assert sum(row["flips"] for row in found) == (rows["before"] != rows["after"]).sum()
    return {(row["change"], row["slice"]) for row in found if "rank" in row}


@pytest.mark.parametrize(
    "after",
    [
        SCORE > 0.5,
        SCORE > 0.35,
        SCORE > 0.52,
        SCORE + (pl.col("by_row") - 0.5) / 3 > 0.5,
        (SCORE > 0.5) ^ (pl.col("by_row") < 0.01),
        (SCORE > 0.5) ^ (pl.col("by_template") < 0.03),
        (SCORE > 0.5) ^ (pl.col("by_template") < 0.15),
        (SCORE > 0.5) | (pl.col("label") == 1),
    ],
    ids=["none", "lower", "higher", "noise", "rows", "few templates", "templates", "all hate"],
)
def test_an_even_change_names_no_slice(after):
    assert sum(bool(named(templates(seed), after)) for seed in range(20)) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_planted_slices_are_named_among_noise(seed):
    noisy = SCORE + (pl.col("by_row") - 0.5) / 20
    found = named(templates(seed), noisy + 0.3 * (GROUP == "g1") - 0.4 * (GROUP == "g4") > 0.5)
    assert found == {("newly_flagged", "g1"), ("newly_passed", "g4")}


def test_two_changes_in_one_direction_are_both_named():
    rows = templates(0)
    most_passed = rows.filter(~pl.col("before"))["variation"].mode().min()
    found = named(rows, (SCORE > 0.5) | (GROUP == "g2") | (most_passed == VARIATION))
    assert found == {("newly_flagged", "g2"), ("newly_flagged", most_passed)}


def test_one_text_that_is_repeated_names_no_slice():
    rows = templates(0)
    spam = rows.filter(~pl.col("before")).head(1).with_columns(cluster=pl.lit(300, pl.Int64))
    assert not named(pl.concat([rows, *[spam] * 500]), (SCORE > 0.5) | (pl.col("cluster") == 300))


@pytest.fixture(scope="module")
def planted(shared, tmp_path_factory):
    """`planted(score)` is a folder with HateCheck's audit of the word filter, changed like this."""
    from profanity_check import predict_prob

    cases = pl.read_csv(shared / HATECHECK).with_columns(pl.col("test_case").str.strip_chars())
    cases = cases.with_columns(score=predict_prob(cases["test_case"].to_list()))

    def run(score):
        scores = dict(cases.select("test_case", score.clip(0, 1)).rows())
        audit = {
            "experiments": ["performance"],
            "store": None,
            "moderators": {"m": lambda texts: [scores[text] for text in texts]},
            "datasets": {"d": {"kind": "hatecheck", "path": shared / HATECHECK}},
        }
        modaudit.run(audit).write(folder := tmp_path_factory.mktemp("audit"))
        return folder

    return run


@pytest.fixture(scope="module")
def unchanged(planted):
    return planted(pl.col("score"))


@pytest.fixture
def compared(planted, unchanged, cli, tmp_path):
    """What the terminal and the page say of a planted change."""

    def run(score):
        status, output = cli("compare", unchanged, planted(score), "--out", tmp_path)
        assert status == 0
        return output, unescape((tmp_path / "report.html").read_text("utf-8"))

    return run


@pytest.mark.filterwarnings("ignore:.*harmless texts higher")
class TestOnHateCheck:
    def test_a_spelling_and_a_group_are_both_named(self, compared):
        for shown in compared(pl.col("score") * (1 - 0.7 * SPELLING) + 0.4 * MUSLIMS):
            assert re.findall(r"The groups? (.*?) holds? ", shown) == ['"Muslim"']
            (variations,) = re.findall(r"The variations (.*?) hold ", shown)
            spellings = r'"(leetspeak|\w+ letters|\w+ spaces)"'
            assert re.fullmatch(rf"({spellings}(, | and )?){{3,5}}", variations)
            assert 'the group "Muslim", the share of benign texts removed (FPR) rises' in shown
            assert not re.search(r"spell_\w+_h", shown)

    def test_one_group_is_not_told_as_many_variations(self, compared):
        for shown in compared(pl.col("score") + 0.4 * MUSLIMS):
            assert 'The group "Muslim" holds all' in shown and "no decision flips" in shown
            assert not re.search(r"the variation|\d variations", shown)

    def test_a_shift_of_all_scores_is_put_down_to_no_slice(self, compared):
        for shown in compared(pl.col("score") + 0.2):
            assert "No slice explains the flips" in shown and not re.search(r'" holds? ', shown)

    def test_without_a_change_nothing_is_explained(self, unchanged):
        results = modaudit.Results.read(unchanged)
        assert decisions.compare(results, results)["flip_slices"].is_empty()


def test_a_migration_names_groups_and_sets_no_threshold_on_verdicts(shared, cli, tmp_path):
    source = {"kind": "recorded", "path": shared / RECORDED, "id": "case_id"}
    path = write_audit(
        tmp_path,
        moderators={n: source | {"verdict": f"pred_{n}"} for n in ("perspective", "siftninja")},
        datasets={"d": {"kind": "hatecheck", "path": shared / HATECHECK}},
    )
    _, output = cli("migrate", path, "--from", "perspective", "--to", "siftninja")
    page = unescape((tmp_path / "migration/report.html").read_text("utf-8"))
    cases = pl.read_csv(shared / HATECHECK).join(pl.read_csv(shared / RECORDED), on="case_id")
    hate = cases.filter(target_ident="women", label_gold="hateful")
    old, new = ((hate[f"pred_{name}"] != "hateful").mean() for name in ("perspective", "siftninja"))
    for shown in (output, page.partition("Who is treated differently")[2]):
        assert f'"Female" ({old:.1%} to {new:.1%})' in shown
    for shown in (output, page):
        assert not re.search(r"got a threshold|thresholds that keep|rule that keeps|_n?h\b", shown)
        assert "choosing the thresholds" not in shown


def test_a_variation_of_the_users_keeps_its_name(audit, comments, cli, tmp_path):
    rows = comments.with_columns(variation=pl.col("group").replace({"B": "sarcasm_x"}))
    rows = rows.drop("group")
    audit(rows=rows, out=tmp_path / "before")
    audit(rows["score"] * (rows["variation"] == "A"), rows=rows, out=tmp_path / "after")
    _, output = cli("compare", tmp_path / "before", tmp_path / "after", "--out", tmp_path / "out")
    assert 'The variation "sarcasm_x" holds all' in output
