"""Oversized files are refused before they fill the memory."""

import io
import json
import tracemalloc
import zipfile

import polars as pl
import pytest
import xlsxwriter

from modaudit import limits
from modaudit.errors import InputError
from modaudit.tabular.read import read_table


def refused(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path, ["text"])
        assert tracemalloc.get_traced_memory()[1] < 100 * limits.MIB
    finally:
        tracemalloc.stop()


def workbook(path, texts, change=lambda name, content: content):
    plain = io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        book.add_worksheet().write_column(0, 0, ["text", *texts])
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_text_length(tmp_path, name):
    path = tmp_path / name
    write = {".csv": "write_csv", ".jsonl": "write_ndjson", ".parquet": "write_parquet"}[
        path.suffix
    ]
    getattr(pl.DataFrame({"text": ["é" * limits.TEXT_CHARACTERS]}), write)(path)
    assert read_table(path, ["text"]).height == 1
    getattr(pl.DataFrame({"text": ["a" * (limits.TEXT_CHARACTERS + 1)]}), write)(path)
    refused(path, "over 1,000,000 characters")


def test_file_size(tmp_path):
    with (path := tmp_path / "a.csv").open("wb") as file:
        file.truncate(limits.DATA_FILE_BYTES + 1)
    refused(path, "over 4,096 MiB")
    path.unlink()


@pytest.mark.parametrize(
    ("piece", "times", "message"),
    [
        ("a", 9_000_000, "a row of over"),
        ('"' + "a" * 999 + '\n",', 9_000, "a row of over"),
        (",", 30_000, "20,000 columns"),
    ],
    ids=["one line", "many lines", "columns"],
)
def test_row_size(tmp_path, piece, times, message):
    (path := tmp_path / "a.csv").write_text("text\n" + piece * times, encoding="utf-8")
    refused(path, message)


@pytest.mark.parametrize("depth", [limits.JSON_NESTING, 1_000_000])
def test_json_nesting(tmp_path, depth):
    def write(depth):
        line = f'{{"text": {json.dumps("[{" * 99)}, "more": {"[" * depth}{"]" * depth}}}'
        (tmp_path / "a.jsonl").write_text(line, encoding="utf-8")
        return tmp_path / "a.jsonl"

    assert read_table(write(limits.JSON_NESTING - 1), ["text"]).height == 1
    refused(write(depth), "more than 64 levels")


def test_a_workbook_that_expands(tmp_path):
    def pad(name, content):
        return content + b" " * 20 * limits.MIB if "sheet1" in name else content

    refused(workbook(tmp_path / "a.xlsx", ["a"], pad), "expands past the limit")


def test_a_workbook_that_repeats_one_long_text(tmp_path):
    refused(workbook(tmp_path / "a.xlsx", ["ab" * 16_000] * 2_000), "expands past the limit")


def test_a_far_away_cell_costs_nothing(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a"])
        sheet.write(100_000, 16_383, "stray")
    assert read_table(path, ["text"])["text"].to_list() == ["a"]


def test_parquet_that_expands(tmp_path):
    pl.DataFrame({"text": ["a" * 20 * limits.MIB]}).write_parquet(
        tmp_path / "a.parquet", statistics=False
    )
    refused(tmp_path / "a.parquet", "expands past the limit")


def test_parquet_that_packs_too_many_rows(tmp_path):
    rows = pl.select(text=pl.repeat(True, limits.TABLE_ROWS + 1))
    rows.write_parquet(tmp_path / "a.parquet")
    refused(tmp_path / "a.parquet", "over 10,000,000 rows")
