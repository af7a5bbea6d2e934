"""Codings of every version open whole. `codings-v2` belongs to `v1/results`, and is never written
again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from modaudit import Results, coding
from modaudit.coding.project import CodingProject
from modaudit.coding.workbench.session import CoderSession
from modaudit.errors import InputError
from modaudit.results.tables import FROM_CODES
from tests.coding.audits import exported, imported, save, stored, tables

SAMPLES = Path(__file__).parent


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(SAMPLES / "v1/results", tmp_path / "results"))


def run(folder, statement):
    with closing(sqlite3.connect(folder / "codings.sqlite")) as database, database:
        return database.execute(statement).fetchall()


def test_version_1_gives_the_same_kappas_before_and_after_its_upgrade(folder):
    entries = run(folder, "SELECT * FROM entries")
    for version in (1, 2):
        found = tables(folder)
        assert run(folder, "PRAGMA user_version") == [(version,)]
        for table in FROM_CODES:
            written = pl.read_parquet(SAMPLES / f"v1/results/tables/{table.name}.parquet")
            assert_frame_equal(found[table.name], written)
        rows = exported(folder, "first")  # the first write
    assert [row[:7] for row in run(folder, "SELECT * FROM entries")] == entries

    agreed = next(row for row in rows if row["item"] == "fp-7ae28a8f49d8")
    with pytest.raises(InputError, match="Round 3 is finished"):
        imported(folder, "first", [agreed | {"code": "NE"}])


def test_a_sheet_without_versions_imports_and_undoes_no_newer_code(folder):
    row = {"item": "fn-e6681a779cfb", "code": "NO HATE", "coder": "first"}
    assert imported(folder, "first", [row]) == {"unchanged": 1}
    assert imported(folder, "first", [row | {"code": "IMP"}]) == {"changed": 1}
    save(CoderSession(CodingProject.open(folder), "first"), row["item"], code="NE-FN")
    assert imported(folder, "first", [row]) == {"conflict": 1}


def test_a_sheet_from_before_a_renaming_in_version_1_takes_no_second_seat(folder):
    run(folder, "DELETE FROM entries WHERE seat = 1")
    run(folder, "DELETE FROM coders WHERE seat = 1")
    row = {"item": "fn-e6681a779cfb", "code": "NO HATE", "coder": "frist"}
    with pytest.raises(InputError, match="If the name was corrected"):
        imported(folder, "first", [row])
    with pytest.raises(InputError, match="another coder's item"):
        imported(folder, "frist", [row])


def test_an_unfinished_round_of_version_1_is_hidden_but_its_bundle_is_confirmed(folder):
    run(folder, "DELETE FROM entries WHERE number = 19")  # one code of round 3
    run(folder, "UPDATE items SET revealed = 0 WHERE round = 3")
    as_packed = coding.bundled_tables(Results.read(folder), folder)
    assert as_packed["agreement"].filter(round=3)["n"].to_list() == [2, 1]
    assert tables(folder)["agreement"].filter(round=3)["n"].to_list() == [0, 0]


def test_version_2_opens_with_its_hidden_round_and_former_name(folder):
    shutil.copy(SAMPLES / "codings-v2/codings.sqlite", folder)
    found = tables(folder)
    assert found["agreement"]["error", "round", "n", "unsure", "observed"].rows() == [
        ("fp", 2, 1, 0, 0.0),
        ("fp", 3, 0, 0, None),
        ("fn", 2, 1, 1, 1.0),
        ("fn", 3, 0, 0, None),
    ]
    settled = found["codings"].drop_nulls("consensus")["coder", "code", "consensus_note"]
    assert settled.rows() == [("first", "CS", "agreed"), ("second", "NE", "agreed")]
    assert len(stored(folder, "first")) == 10
    with pytest.raises(InputError, match='now called "first"'):
        exported(folder, "frist")
