"""A sheet under the wrong name or out of date, and the way back."""

import json
import sqlite3
from contextlib import closing

import pytest

from modaudit.coding.labels import labels_to_show, read_labels
from modaudit.coding.labels.session import RaterSession
from tests.labels.samples import draw, final, posts, ratings, write


@pytest.fixture
def sheets(folder, label, to_do):
    """Ana's and Ben's, which differ on all 10 texts of the overlap."""
    draw(folder, posts(50))
    label("raters", "ana", "ben")
    return dict.fromkeys(to_do("ana"), 0), dict.fromkeys(to_do("ben"), 1)


@pytest.mark.parametrize("name", ["ana", "bne"])
def test_another_raters_sheet_is_refused_with_the_likely_name(folder, give, sheets, name):
    give("ana", sheets[0])
    content = (folder / "labels.sqlite").read_bytes()
    printed = give(name, sheets[1], status=2)
    assert all(part in printed for part in ("20 of the texts", '--rater "ben"', "--force"))
    assert (folder / "labels.sqlite").read_bytes() == content


def test_a_new_split_leaves_raters_their_own_labels_to_correct(label, give, sheets, new_path):
    give("ana", sheets[0])
    assert "--force" in label("export", new_path(), "--rater", "eva")
    assert "--rater" not in give("ben", dict.fromkeys(posts(50), 0), status=2)  # nobody's sheet
    label("raters", "ben", "eva")
    assert "replaced 30 stored labels" in give("ana", dict.fromkeys(sheets[0], 1))


def test_undo_restores_labels_shares_and_disputes(folder, label, give, to_do, sheets):
    assert "undo" not in give("ana", sheets[0])
    before = read_labels(folder).ratings
    printed = give("ana", sheets[1], "--force")
    assert "replaced 10 stored labels" in printed
    assert f"modaudit label undo {folder}" in printed

    assert "20 removed, 10 back" in label("undo")
    assert read_labels(folder).ratings.equals(before)
    assert (to_do("ana"), to_do("ben")) == ([], list(sheets[1]))
    give("ana", sheets[1], status=2)
    give("ben", sheets[1])
    labels_to_show(folder)
    assert "Disputed or unsure: 10" in label("raters")
    with closing(sqlite3.connect(folder / "labels.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM entries").fetchone() == (90,)


def test_undo_goes_back_import_by_import_and_keeps_later_work(folder, label, give):
    draw(folder, posts(3))
    give("ana", {"p0": 1, "p1": 1})
    give("ana", {"p0": 0, "p1": 0, "p2": 0})
    give("ana", {"p0": 0})  # stores nothing, so there is nothing to take back
    RaterSession(folder, "ana").save(b'{"item": 2, "kind": "label", "label": "unsure"}')
    assert "saved since the import for 1 text" in label("undo")
    assert ratings(folder, "ana") == {"p0": "hateful", "p1": "unsure"}
    label("undo")
    assert ratings(folder, "ana") == {"p1": "unsure"}
    assert "no import to take back" in label("undo", status=2)


def test_a_replaced_note_is_pointed_out_and_comes_back(folder, label, new_path):
    draw(folder, posts(1))
    for note in ("first", "second"):
        sheet = write(new_path(), [("p0", 1, note)], ("item_id", "label", "note"))
        printed = label("import", sheet, "--rater", "ana")
    assert "replaced 1 stored note." in printed
    label("undo")
    assert ratings(folder, "ana", column="note") == {"p0": "first"}


def test_undo_takes_back_a_settlement_but_no_label_that_others_saw(folder, label, give):
    draw(folder, posts(2))
    give("ana", {"p0": 1, "p1": 1})
    give("ben", {"p0": 0, "p1": 1})
    give("lead", {"p0": 1}, "--reconcile")
    assert "replaced 1 stored label" in give("eva", {"p0": 0}, "--reconcile", "--overwrite")
    label("undo")
    assert (final(folder)["p0"], ratings(folder, "eva", "consensus")) == (1, {})
    label("undo")
    assert "Kept: 1 label" in label("undo")
    assert (final(folder), ratings(folder, "ben")) == ({"p1": 1}, {"p0": "benign"})


def test_undo_forgets_the_name_given_to_an_annotator(folder, label, tmp_path):
    draw(folder, posts(1))
    export = tmp_path / "export.json"
    export.write_text(json.dumps([{"item_id": "p0", "annotator": 2, "choice": "benign"}]))
    label("import", export, "--rater", "ana")
    label("undo")
    assert "is the rater annotator 2" in label("import", export)
