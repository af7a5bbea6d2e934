import polars as pl
import pytest

from modaudit.errors import InputError
from modaudit.moderators import registry
from tests.datasets.helpers import load


def build(path, **settings):
    given = {"kind": "recorded", "path": path, **settings}
    return registry.build("old", registry.parse_settings("old", given))


@pytest.fixture
def recorded(tmp_path):
    def make(content, **settings):
        (tmp_path / "scores.csv").write_text(content, encoding="utf-8", newline="")
        return build(tmp_path / "scores.csv", **settings)

    return make


def items(**texts):
    return pl.DataFrame({"item_id": [name.lstrip("_") for name in texts], "text": texts.values()})


def answers(moderator, asked):
    return [
        sum(parts, ()) for parts in zip(*(f.rows() for f in moderator.look_up(asked)), strict=True)
    ]


def test_by_id_in_the_items_order(recorded):
    old = recorded(
        "ID;status;flag\n007;0,25;no\n7;0,9;yes\n8;;\n", id="id", scores=["status"], verdict="flag"
    )
    assert answers(old, items(_9="d", _8="c", _7="b", _007="a")) == [
        ("not_recorded", None, None),
        ("not_recorded", None, None),
        ("ok", True, 0.9),
        ("ok", False, 0.25),
    ]


def test_by_text_with_the_datasets_clean_up(recorded):
    content = "text,s\n\"two\r\nlines \",0.1\ncafe\u0301,0.2\nb'bytes',0.3\na &amp; b,0.4\nNA,0.5\n"
    old = recorded(content, text="text", scores="s")
    asked = items(
        a="two\nlines", b="café", c="bytes", d="a & b", e="a &amp; b", f="NA", g="na", h=""
    )
    assert old.look_up(asked)[1]["s"].to_list() == [0.1, 0.2, 0.3, 0.4, 0.4, 0.5, None, None]


def test_verdicts_alone(recorded):
    content = "id,action\n1,removed\n2,kept\n"
    with pytest.raises(InputError, match=r'"removed", "kept".*flagged = \['):
        recorded(content, id="id", verdict="action").look_up(items(_1="a"))
    old = recorded(content, id="id", verdict="action", flagged=["removed"], passed=["kept"])
    outcomes, scores = old.look_up(items(_1="a", _2="b"))
    assert outcomes.rows() == [("ok", True), ("ok", False)]
    assert scores.width == 0


def test_a_score_is_no_verdict(recorded):
    with pytest.raises(InputError, match="not a known label"):
        recorded("id,s\n1,0.6\n", id="id", verdict="s").look_up(items(_1="a"))


@pytest.mark.parametrize(
    ("choice", "status"),
    [
        ({}, "not_recorded"),
        ({"categories": ["B"]}, "ok"),
        ({"threshold": {"b": 0.5}}, "ok"),
        ({"threshold": "vendor"}, "ok"),
    ],
)
def test_a_blank_in_a_chosen_category_is_missing_not_zero(recorded, choice, status):
    old = recorded("id,a,b,v\n1,,0.1,0\n", id="id", scores=["a", "b"], verdict="v", **choice)
    assert old.look_up(items(_1="a"))[0]["status"].to_list() == [status]


def test_duplicates_must_agree(recorded):
    old = recorded("text,s\na,\na,0.1\na,0.1\nb,0.2\nb,0.3\n", text="text", scores=["s"])
    assert answers(old, items(_1="a")) == [("ok", None, 0.1)]
    with pytest.raises(InputError, match="rows 5 and 6 have the same text but different answers"):
        old.look_up(items(_1="b"))


def test_another_scale_must_be_stated(recorded):
    content = "id,s\n" + "".join(f"{n},{n}\n" for n in range(101))
    asked = items(**{f"_{n}": "a" for n in range(101)})
    with pytest.raises(InputError, match=r'row 4 .*"2" is outside 0 to 1.*score_range'):
        recorded(content, id="id", scores=["s"]).look_up(asked)
    old = recorded(content, id="id", scores=["s"], score_range=[0, 100])
    assert old.look_up(asked)[1]["s"].to_list() == [n / 100 for n in range(101)]


@pytest.mark.parametrize(
    "mark", ["NaN", "nan", "#N/A", "#DIV/0!", "NULL", "NA", "-", "\\N", "<NA>"]
)
def test_a_mark_for_no_value_is_a_missing_score(recorded, mark):
    old = recorded(f"id,s\n1,{mark}\n2,0.5\n", id="id", scores=["s"])
    assert answers(old, items(_1="a", _2="b")) == [("not_recorded", None, None), ("ok", None, 0.5)]


def test_a_score_of_minus_one_is_not_taken_for_another_scale(recorded):
    content, asked = "id,s\n1,-1.0\n2,0.5\n", items(_1="a", _2="b")
    with pytest.raises(InputError, match=r"missing = \[-1\]") as caught:
        recorded(content, id="id", scores=["s"]).look_up(asked)
    assert "score_range" not in str(caught.value)
    old = recorded(content, id="id", scores=["s"], missing=[-1])
    assert old.look_up(asked)[1]["s"].to_list() == [None, 0.5]
    with pytest.raises(InputError, match="score_range"):
        recorded(content + "3,-0.4\n", id="id", scores=["s"]).look_up(asked)


@pytest.mark.parametrize(("which", "score"), [("first", 0.1), ("last", 0.3)])
def test_the_user_says_which_of_several_answers_counts(recorded, which, score):
    content = "text,s\na,0.1\na,0.2\na,0.3\na,NaN\n"
    with pytest.raises(InputError, match="duplicates"):
        recorded(content, text="text", scores=["s"]).look_up(items(_1="a"))
    old = recorded(content, text="text", scores=["s"], duplicates=which)
    assert answers(old, items(_1="a")) == [("ok", None, score)]


def test_rounded_ids_are_named_and_not_counted_as_missing(recorded):
    old = recorded("id,s\n12,0.1\n5.7E+17,0.2\n", id="id", scores=["s"])
    with pytest.raises(InputError, match="rounded by a spreadsheet"):
        old.check_fit({"d": items(_12="a", _570000000000000123="b")})


def test_ids_of_a_second_dataset_get_no_wrong_scores(recorded):
    content, first = "id,text,s\n1,a,0.1\n2,b,0.2\n", items(_1="a")
    by_id = recorded(content, id="id", scores=["s"])
    for second in (items(_1="other"), items(_2="other")):
        with pytest.raises(InputError, match=r"datasets = \["):
            by_id.check_fit({"first": first, "second": second})
    by_id.check_fit({"first": first, "same": first, "unrelated": items(x="a")})
    by_both = recorded(content, id="id", text="text", scores=["s"])
    by_both.check_fit({"first": first, "second": items(_1="other")})
    assert answers(by_both, items(_1="other")) == [("not_recorded", None, None)]


def test_a_join_that_finds_nothing_shows_both_kinds_of_id(recorded):
    with pytest.raises(InputError, match='like "7", and theirs like "007"'):
        recorded("id,s\n7,0.1\n", id="id", scores=["s"]).check_fit({"d": items(_007="a")})


@pytest.mark.parametrize("settings", [{"scores": ["s"]}, {"id": "id"}])
def test_incomplete_settings(settings):
    with pytest.raises(InputError, match="name the"):
        build("a.csv", **settings)


@pytest.mark.parametrize(
    ("service", "published"),
    [("perspective", [89.5, 48.2, 76.6]), ("siftninja", [9.0, 86.6, 33.2])],
)
def test_published_accuracies_on_hatecheck(shared, service, published):
    rows = load("hatecheck", path=shared / "data/hatecheck/test_suite_cases.csv").rows
    old = build(
        shared / "data/recorded/hatecheck_commercial.csv", id="case_id", verdict=f"pred_{service}"
    )
    hateful = rows["label"] == 1
    right = old.look_up(rows)[0]["verdict"] == hateful
    parts = (right.filter(hateful), right.filter(~hateful), right)
    assert [round(100 * part.mean(), 1) for part in parts] == published


def test_perspective_on_hatexplain_has_four_missing(shared):
    path = shared / "data/recorded/hatexplain_perspective.csv"
    rows = load(path=path, id="id", label="actual_label").rows
    outcomes, scores = build(path, id="id", scores=["score_late"]).look_up(rows)
    assert (outcomes["status"] == "not_recorded").sum() == 4
    assert (scores["score_late"] > 0.5).filter(rows["label"] == 1).sum() == 436


def test_wikipedia_scores_join_by_id_but_not_by_text(shared):
    path = shared / "data/recorded/perspective_wikipedia_2k_score_sample_20180829.csv"
    rows = load(path=path, id="id", text="comment_text").rows
    names = ["TOXICITY@5", "TOXICITY@6"]
    old, new = build(path, id="id", scores=names).look_up(rows)[1]
    assert ((old > 0.5) != (new > 0.5)).sum() == 53
    with pytest.raises(InputError, match='Join on "id"'):
        build(path, text="comment_text", scores=names).look_up(rows)


def test_percentages_are_not_scaled_twice(recorded):
    with pytest.raises(InputError, match='Leave "score_range" out'):
        recorded("id,s\n1,12%\n", id="id", scores=["s"], score_range=[0, 100]).look_up(
            items(_1="a")
        )


def test_a_category_that_only_some_rows_have_is_named(recorded):
    content = "id,a,b\n1.0,0.1,\n2.0,0.2,0.3\n3.0,,\n"
    (caveat,) = recorded(content, id="id", scores=["a", "b"]).caveats()
    assert 'lack "b" count as missing: 1.' in caveat
    old = recorded(content, id="id", scores=["a", "b"], categories=["a"])
    assert (old.caveats(), old.look_up(items(_1="x"))[0]["status"][0]) == ([], "ok")
