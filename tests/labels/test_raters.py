"""Several raters: their shares, their blindness, and settling their disputes."""

import re

import pytest

from tests.labels.samples import draw, final, posts, ratings, read, write


def test_a_further_rater_gets_what_is_left_and_a_fifth_of_the_rest(folder, give, to_do):
    draw(folder, posts(100))
    assert to_do("ana") == list(posts(100))
    give("ana", dict.fromkeys(posts(50), 0))
    bens = to_do("ben")
    assert bens[-50:] == list(posts(50, start=50))
    assert len(bens) == pytest.approx(60, abs=1)

    give("ana", dict.fromkeys(posts(100), 0))
    overlap = to_do("ben")
    assert len(overlap) == 20
    assert set(bens[:-50]) < set(overlap)
    give("ben", dict.fromkeys(overlap, 0))
    assert (to_do("ben"), to_do("eva")) == ([], overlap)


def test_the_work_is_split_evenly_and_a_later_draw_keeps_the_shares(folder, label, give, to_do):
    draw(folder, posts(100))
    label("raters", "ana", "ben", "eva", "--overlap", "0.1")
    shares = [set(to_do(name)) for name in ("ana", "ben", "eva")]
    assert [len(share) for share in shares] == [40, 40, 40]
    assert (len(set.union(*shares)), len(set.intersection(*shares))) == (100, 10)

    draw(folder, posts(10, start=100))
    assert len(set(to_do("ben")) - shares[1]) == 4
    give("ana", dict.fromkeys(shares[0], 0))
    progress = label("raters")
    assert re.search(r"ana +40 +4\s+ben +0 +44", progress)
    assert "Labelled: 40 of 110 texts" in progress
    label("raters", "ana", "ben")  # eva has left
    assert {*to_do("ana"), *to_do("ben"), *shares[0]} == set(posts(110))


@pytest.mark.parametrize("overlap", ["20", "-0.1", "nan"])
def test_an_overlap_is_a_share(folder, label, overlap):
    draw(folder, posts(5))
    assert "from 0 to 1" in label("raters", "ana", "--overlap", overlap, status=2)
    assert "ana" not in label("raters")


def test_disputes_are_settled_by_sheet_and_the_raters_labels_stay(folder, label, give, new_path):
    draw(folder, posts(4))
    label("raters", "--overlap", "0")
    give("ana", {"p0": 1, "p1": 1, "p2": "?", "p3": 1})
    give("ben", {"p0": 0, "p1": 1, "p3": 0})
    give("ben", {"p3": 1})  # nobody has seen the other's yet
    label("export", sheet := new_path(), "--rater", "lead", "--reconcile")
    rows = read(sheet)
    assert [(row["item_id"], row["labels_given"]) for row in rows] == [
        ("p0", "ana: hateful\nben: benign"),
        ("p2", "ana: unsure"),
    ]

    assert "Not taken: the label for 1 text" in give("ben", {"p0": 1})
    assert "Not taken" in give("lead", {"p2": 1})
    write(sheet, [(row | {"label": 1}).values() for row in rows], rows[0])
    assert "with --reconcile" in label("import", sheet, "--rater", "lead", status=2)
    label("import", sheet, "--rater", "lead", "--reconcile")
    assert final(folder) == dict.fromkeys(posts(4), 1)
    assert (ratings(folder, "ben")["p0"], ratings(folder, "lead")) == ("benign", {})
    draw(folder, posts(1, start=4))
    give("ana", {"p4": 1})
    assert "nothing to settle" in give("lead", {"p4": 0}, "--reconcile", status=2)


def test_a_rater_sees_no_dispute_before_labelling_its_text(folder, label, give, to_do):
    draw(folder, posts(1))
    label("raters", "ana", "ben", "eva", "--overlap", "1")
    give("ana", {"p0": 1})
    give("ben", {"p0": 0})
    assert (to_do("eva", "--reconcile"), to_do("ana", "--reconcile")) == ([], [])
    label("raters", "--done", "eva")
    assert (to_do("eva", "--reconcile"), to_do("ana", "--reconcile")) == ([], ["p0"])
    give("eva", {"p0": 0})
    assert (ratings(folder, "eva"), to_do("eva", "--reconcile")) == ({"p0": "benign"}, ["p0"])


def test_settling_again_keeps_the_others_note(folder, label, give, new_path):
    draw(folder, posts(1))
    give("ana", {"p0": "?"})
    for rater, given in (("ana", 1), ("ben", 0)):
        sheet = write(new_path(), [("p0", given, f"by {rater}")], ("item_id", "label", "note"))
        label("import", sheet, "--rater", rater, "--reconcile", "--overwrite")
    assert final(folder) == {"p0": 0}
    assert ratings(folder, "ana", "consensus", "note") == {"p0": "by ana"}
    assert ratings(folder, "ana", "consensus") == {}


def test_a_mistyped_name_is_corrected_or_merged(folder, label, give):
    draw(folder, posts(2))
    assert "New here: anna" in give("anna", {"p0": 1})
    assert 'Did you mean "anna"' in label("rename", "ann", "ana", status=2)
    label("rename", "anna", "ana")
    give("aan", {"p0": 0, "p1": 0})
    assert "--merge" in label("rename", "aan", "Ana", status=2)
    label("rename", "aan", "Ana", "--merge")
    assert ratings(folder, "ana") == {"p0": "benign", "p1": "benign"}
    assert "aan" not in label("raters")


def test_one_sheet_under_two_names_is_pointed_out(folder, give):
    draw(folder, posts(30))
    labels = dict.fromkeys(posts(30), 0)
    give("ana", labels)
    assert "just the labels" not in give("ben", labels | {"p3": 1})
    assert "just the labels that ana gave" in give("anna", labels)
