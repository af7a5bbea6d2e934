"""Labels stay blind, and newer work stays, as with codes."""

import polars as pl
import pytest

from modaudit.coding.labels import labels_to_show
from modaudit.coding.labels.session import RaterSession
from modaudit.errors import InputError
from tests.coding.audits import save
from tests.labels.samples import draw, final, posts, ratings, write


def test_the_same_sheet_again_keeps_a_newer_label_and_names_it(folder, give, label, new_path):
    draw(folder, posts(3))
    sheet = write(new_path(), [("p0", 1, "first"), ("p1", 0, "")], ("item_id", "label", "note"))
    label("import", sheet, "--rater", "ana")
    save(RaterSession(folder, "ana"), 1, "label", label="benign", note="second")
    printed = label("import", sheet, "--rater", "ana")
    assert 'Row 2, "p0": Kept benign (ana, on the page' in printed
    assert (final(folder)["p0"], ratings(folder, "ana", column="note")) == (0, {"p0": "second"})
    label("import", sheet, "--rater", "ana", "--overwrite")
    assert final(folder)["p0"] == 1
    label("export", sheet, "--rater", "ana")  # all of it has been stored


def test_an_older_copy_of_a_sheet_undoes_no_correction(folder, give):
    draw(folder, posts(1))
    give("ana", {"p0": 1})
    give("ana", {"p0": 0})
    assert "Kept benign" in give("ana", {"p0": 1})
    assert final(folder) == {"p0": 0}


def test_a_second_sheet_of_disputes_keeps_the_settlement_that_it_did_not_show(folder, give):
    draw(folder, posts(1))
    give("ana", {"p0": "?"})
    give("lead", {"p0": 1}, "--reconcile")
    assert "Kept hateful (lead, by sheet" in give("eva", {"p0": 0}, "--reconcile")
    assert final(folder) == {"p0": 1}


def test_a_former_name_makes_no_second_rater(folder, give, label):
    draw(folder, posts(2))
    give("anna", {"p0": 1})
    label("rename", "anna", "ana")
    assert 'Use --rater "ana"' in give("Anna", {"p0": 1}, status=2)
    give("other", {"p1": 1})
    label("rename", "other", "anna")
    give("anna", {"p0": 0})
    assert ratings(folder, "anna") == {"p0": "benign", "p1": "hateful"}


def test_labels_that_counted_towards_agreement_stay_until_they_are_overruled(folder, give, label):
    draw(folder, posts(4))
    give("ana", {"p0": 1, "p1": 1, "p2": 1, "p3": 1})
    give("ben", {"p0": 0, "p1": 1})
    labels_to_show(folder)
    assert "Not taken: the label for 2 texts" in give("ben", {"p0": 1, "p1": 0})
    ben = RaterSession(folder, "ben")
    with pytest.raises(InputError, match="yours stays"):
        save(ben, 2, "label", label=None)
    save(ben, 3, "label", label="benign")
    save(ben, 3, "label", label="hateful")  # no figure has counted it yet
    give("ana", {"p3": 0})  # nobody else has labelled it
    assert ben.item("2", False)["settles"]
    save(ben, 2, "consensus", label="benign")
    assert ratings(folder, "ben") == {"p0": "benign", "p1": "hateful", "p2": "hateful"}
    assert final(folder) == {"p1": 0, "p2": 1, "p3": 0}


def test_a_sheet_under_the_wrong_name_can_be_taken_back_after_it_was_counted(folder, give, label):
    draw(folder, posts(2))
    for rater in ("ana", "ben"):
        give(rater, {"p0": 1, "p1": 0})
    labels_to_show(folder)
    assert "2 removed" in label("undo")
    assert "2 new" in give("ben", {"p0": 0, "p1": 0})


@pytest.mark.parametrize("is_split", [True, False])
def test_the_table_shows_no_rating_of_a_shared_text_while_another_is_at_work(
    folder, give, label, to_do, is_split
):
    draw(folder, posts(20))
    if is_split:
        label("raters", "ana", "ben")
    hers = to_do("ana")
    give("ana", dict.fromkeys(hers, 1))
    overlap = [item for item in to_do("ben") if item in hers]
    give("ben", {overlap[0]: 0})
    shown = labels_to_show(folder).shown_ratings.filter(pl.col("rater") == "ana")
    assert len(overlap) == 4
    assert set(shown["item_id"]) == set(hers) - set(overlap)
