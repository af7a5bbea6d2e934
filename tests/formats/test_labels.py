"""Labels stored in version 1 still open whole. The sample in `labels-v1` is never written again."""

import shutil
from pathlib import Path
from zlib import crc32

import polars as pl
import pytest

from modaudit.coding.labels import read_labels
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


def test_an_import_can_still_be_taken_back(stored):
    assert undo_import(stored).taken.sheet == "ana.csv"  # a later one was undone before
    assert ratings(stored, "ana") == {"007": "hateful"}
