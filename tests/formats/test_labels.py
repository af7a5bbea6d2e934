"""Labels of every version open whole. The samples in `labels-v*` are never written again."""

import shutil
from pathlib import Path
from zlib import crc32

import polars as pl
import pytest

from modaudit.coding.labels import labels_to_show, read_labels, waiting_notices
from modaudit.coding.labels.protocol import open_labelling
from modaudit.coding.labels.undo import undo_import
from tests.labels.samples import draw, ratings


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "labels-v1", tmp_path / "results"))


def test_draws_and_labels_open_and_take_another_draw(stored):
    labels = read_labels(draw(stored, {"g": "a later post"}))

    assert [(d.dataset, d.seed) for d in labels.draws] == [("week", 7), ("forum", 7), ("week", 7)]
    assert labels.draws[1].chances.rows() == [
        ("007", crc32(b"a comment"), 0.25),
        ("undrawn", crc32(b"not drawn"), 0.25),
    ]
    checksums = labels.draws[0].chances["checksum"]
    assert (checksums.dtype, checksums[2]) == (pl.UInt32, crc32("مرحبا".encode()))
    assert labels.texts["text"][:3].to_list() == ["first post", "=second post", "مرحبا"]
    assert labels.texts["label"].to_list() == [1, None, None, None, None, None, 0, None]
    assert labels.ratings.drop("time").rows() == [
        ("week", "007", 1, "ana", "label", "hateful", "a threat"),
        ("week", "007", 1, "ben", "label", "benign", None),
        ("week", "007", 1, "ben", "consensus", "hateful", "agreed"),
        ("week", "b", 1, "ana", "label", "unsure", None),
        ("forum", "007", 2, "ben", "label", "benign", None),
    ]


def test_raters_go_on_where_they_were(stored):
    with open_labelling(stored) as labelling:
        left = [[text.item_id for text in labelling.to_do(name)] for name in ("ana", "ben")]
        assert left == [["c", "e", "f"], ["c", "d", "f"]]
        assert (labelling.policy, labelling.store.annotators()) == ("No threats.", {"2": "ben"})
        assert labelling.is_locked(labelling.texts[0], "ana")


def test_the_pairs_that_version_1_showed_stay_shown_before_and_after_its_upgrade(stored):
    content = (stored / "labels.sqlite").read_bytes()
    for is_upgraded in (False, True):
        labels = labels_to_show(stored)
        pair = labels.shown_ratings.filter(dataset="week", item_id="007", kind="label")
        assert pair["rater", "label"].rows() == [("ana", "hateful"), ("ben", "benign")]
        assert not labels.texts["revised"].any()
        assert ((stored / "labels.sqlite").read_bytes() != content) == is_upgraded
        with open_labelling(stored, write=True):
            pass


def test_version_2_opens_with_its_shown_revised_and_hidden_labels(tmp_path):
    folder = Path(shutil.copytree(Path(__file__).parent / "labels-v2", tmp_path / "results"))
    labels = labels_to_show(folder)
    assert labels.texts["item_id", "label", "hidden", "revised"].rows() == [
        ("p0", 1, False, True),
        ("p1", 0, False, False),
        ("p2", 1, True, False),
    ]
    assert set(labels.shown_ratings["item_id"]) == {"p0", "p1"}
    (notice,) = waiting_notices(folder)
    assert "Still labelling: ben (1 left), eva (1 left)." in notice


def test_an_import_can_still_be_taken_back(stored):
    assert undo_import(stored).taken.sheet == "ana.csv"  # a later one was undone before
    assert ratings(stored, "ana") == {"007": "hateful"}
