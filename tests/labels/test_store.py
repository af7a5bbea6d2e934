"""The labels' file, and the tables that are read from it."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import krippendorff
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from modaudit.coding.labels import add_draw, agreement, read_labels
from modaudit.errors import InputError
from modaudit.results.tables import LABEL_AGREEMENT, RATINGS
from tests.labels.samples import draw, final, posts


def test_draws_come_back_in_order_with_their_chances(folder):
    draw(draw(folder, {"b": "second", "a": "first"}), {"a": "other"}, "forum")
    labels = read_labels(folder)

    assert [(d.number, d.dataset, d.seed) for d in labels.draws] == [
        (1, "week", 7),
        (2, "forum", 7),
    ]
    assert labels.draws[1].chances["item_id", "chance"].rows() == [("a", 0.25), ("undrawn", 0.25)]
    assert labels.texts.drop("hidden", "revised").rows() == [
        (1, "week", "b", "second", None),
        (1, "week", "a", "first", None),
        (2, "forum", "a", "other", None),
    ]
    assert labels.ratings.schema == RATINGS.schema


def test_a_draw_keeps_every_column_of_its_chances(tmp_path):
    texts = pl.DataFrame({"item_id": ["a"], "text": ["first"]})
    chances = texts.with_columns(more=pl.lit(2**32 - 1, pl.UInt32), chance=pl.lit(0.5, pl.Float32))
    add_draw(tmp_path, "week", seed=1, chances=chances, texts=texts, after=0)
    stored = read_labels(tmp_path).draws[0].chances
    assert (stored.schema, stored.rows()) == (chances.schema, chances.rows())


def test_a_draw_that_missed_another_is_refused(folder):
    labels = read_labels(draw(folder, posts(2)))
    with pytest.raises(InputError, match="Another draw was added"):
        add_draw(
            folder, "week", seed=1, chances=labels.draws[0].chances, texts=labels.texts, after=0
        )
    assert len(read_labels(folder).draws) == 1


def test_reading_writes_nothing(folder):
    folder.mkdir()
    assert read_labels(folder) is None
    assert not list(folder.iterdir())
    (path := folder / "labels.sqlite").touch()  # as a kill during the first draw leaves it
    assert (read_labels(folder), path.read_bytes()) == (None, b"")

    content = draw(folder, posts(2)).joinpath(path.name).read_bytes()
    path.chmod(0o444)
    folder.chmod(0o555)
    try:
        assert read_labels(folder).texts.height == 2
    finally:
        folder.chmod(0o755)
    assert (list(folder.iterdir()), path.read_bytes()) == ([path], content)


def test_a_kill_within_a_save_leaves_the_earlier_labels(folder, give):
    draw(folder, posts(500))
    give("ana", {"p0": 1})
    script = """
import os, sys, pathlib
from modaudit.coding.labels.store import open_store
with open_store(pathlib.Path(sys.argv[1]), write=True) as store:
    for text in store.texts.values():  # more than SQLite holds in memory
        store.add(text, "label", "ana", "benign", "x" * 10_000)
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == 9
    assert (folder / "labels.sqlite-journal").exists()
    assert final(folder) == {"p0": 1}


def test_a_newer_or_damaged_file_is_refused_and_left_alone(folder):
    path = draw(folder, posts(2)) / "labels.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match=r"format version 3.*Upgrade modaudit"):
        read_labels(folder)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="restore it from a copy"):
        read_labels(folder)
    assert path.read_bytes() == b"not a database" * 100


def test_the_final_label_is_the_settled_one_or_the_majority_of_the_sure(folder, give):
    draw(folder, posts(6))
    give("ana", {"p0": 1, "p1": 1, "p2": "?", "p3": "?", "p4": 1, "p5": 1})
    give("ben", {"p0": 1, "p1": 0, "p2": 0, "p4": 1, "p5": 1})
    give("eva", {"p0": 0, "p4": 0, "p5": 0})
    give("ana", {"p4": 0, "p5": "unsure"}, "--reconcile")
    assert final(folder) == {"p0": 1, "p2": 0, "p4": 0}


def votes(*raters, settled=()):
    words = {"h": "hateful", "b": "benign", "u": "unsure"}
    rows = [
        ("week", item, rater, "label", words[letter])
        for rater, letters in enumerate(raters)
        for item, letter in enumerate(letters)
        if letter != "-"
    ]
    rows += [("week", item, 0, "consensus", "benign") for item in settled]
    return pl.DataFrame(rows, ["dataset", "item", "rater", "kind", "label"], orient="row")


def test_two_raters_get_cohens_kappa_of_their_sure_labels():
    table = agreement(votes("hhhbbbbbhb" + "uhu", "hhbbbbhbbb" + "h--", settled=[2]).reverse())
    row = LABEL_AGREEMENT.checked(table).row(0, named=True)

    assert row["kappa"] == pytest.approx(cohen_kappa_score([*"hhhbbbbbhb"], [*"hhbbbbhbbb"]))
    assert row["low"] < row["kappa"] < row["high"]
    assert table["statistic", "n", "raters", "disputed", "unsure"].row(0) == (
        ("cohen_kappa", 10, 2, 2, 1)
    )


def test_more_raters_get_krippendorffs_alpha():
    raters = "hhhbbbb-h", "hhbbb-bbh", "h-hbbhbb-"
    data = [[{"h": 1, "b": 0, "-": np.nan}[letter] for letter in rater] for rater in raters]
    expected = krippendorff.alpha(data, level_of_measurement="nominal")
    assert agreement(votes(*raters))["kappa"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("raters", "reason"),
    [(["hb-", "--b"], "no text has sure labels"), (["bb", "bb"], "same label")],
)
def test_an_undefined_agreement_says_why(raters, reason):
    row = agreement(votes(*raters)).row(0, named=True)
    assert row["kappa"] is None
    assert reason in row["note"]
