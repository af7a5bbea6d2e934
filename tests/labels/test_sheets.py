"""Sheets out and in, as spreadsheets and people treat them."""

import openpyxl
import polars as pl
import pytest

from modaudit.errors import InputError
from tests.labels.samples import draw, final, posts, ratings, read, write

FULL = ("item_id", "text", "label", "note")
AWKWARD = {
    "007": "=1+1",
    "-4": "@you, two\r\nlines ",
    "1234567890123456789": "<r><t>markup</t></r>",
    "1234567890123456790": "مرحبا 🙂",
    "long": "word " * 8000,
}


def test_a_csv_sheet_has_four_columns_in_the_drawn_order_and_comes_back(folder, label, new_path):
    draw(folder, AWKWARD)
    label("export", sheet := new_path(), "--rater", "ana")
    rows = read(sheet)
    assert tuple(rows[0]) == FULL
    assert [row["item_id"].lstrip("'") for row in rows] == list(AWKWARD)
    assert rows[0]["text"] == "'=1+1"

    write(sheet, [(row["item_id"], row["text"], 1, "'=why") for row in rows], FULL)
    assert "5 new" in label("import", sheet, "--rater", "ana")
    assert ratings(folder, "ana", column="note") == dict.fromkeys(AWKWARD, "=why")
    content = (folder / "labels.sqlite").read_bytes()
    assert "5 stored already" in label("import", sheet, "--rater", "ANA")
    assert (folder / "labels.sqlite").read_bytes() == content
    assert "Nothing is left" in label("export", sheet, "--rater", "ana")


def test_a_workbook_keeps_texts_as_text_and_holds_the_policy(folder, label, tmp_path):
    draw(folder, AWKWARD)
    (policy := tmp_path / "policy.md").write_text("=Rule one\nRule two")
    printed = label("export", sheet := tmp_path / "ana.xlsx", "--rater", "ana", "--policy", policy)
    assert "Too long for a cell in Excel: 1 text" in printed

    book = openpyxl.load_workbook(sheet)
    page = book.worksheets[0]
    assert tuple(cell.value for cell in page[1]) == FULL
    assert {cell.data_type for cell in (*page["A"], *page["B"])} == {"s"}
    assert page["B4"].value.strip() == "<r><t>markup</t></r>"
    assert [cell.value for cell in book["Guide"]["A"]][-2:] == ["=Rule one", "Rule two"]
    for row, typed in enumerate([True, 0, "Hateful", 0.0, 1], 2):
        page.cell(row, 3, typed)
    page["A2"], page["A4"] = 7, 1.23456789012345e18
    book.save(sheet)
    label("import", sheet, "--rater", "ana")
    assert list(final(folder).values()) == [1, 0, 1, 0, 1]


def test_labels_are_read_as_people_type_them(folder, give):
    typed = [
        "1",
        "Yes ",
        "HATEFUL",
        "TRUE",
        "1,0",
        "0",
        "no",
        "Benign",
        "not hateful",
        "?",
        "Unsure",
    ]
    draw(folder, posts(11))
    give("ana", dict(zip(posts(11), typed, strict=True)))
    expected = ["hateful"] * 5 + ["benign"] * 4 + ["unsure"] * 2
    assert list(ratings(folder, "ana").values()) == expected
    assert "no label: 11" in give("ana", dict.fromkeys(posts(11), ""))
    assert list(ratings(folder, "ana").values()) == expected


def test_a_sheet_that_was_tidied_sorted_and_saved_on_windows(folder, label, new_path):
    draw(folder, {"a": "café 🙂", "b": "-5 stars", "c": "1/2", "d": "привет", "3-4": "date"})
    rows = [
        [],
        ["Label", "mine", "Text", "Item ID"],
        ["0", "x", "??????", "d"],
        ["", "", "", ""],
        ["1", "", "02-Jan", "c"],
        ["0", "", "#NAME?", "b"],
        ["1", "", "café ??", "a"],
        ["1", "", "date", "04-Mar"],
        ["", "done on Monday", "", ""],
    ]
    sheet = write(new_path(), rows, ["Ana's labels"], "cp1252", delimiter=";")
    assert '--encoding "cp1252"' in label("import", sheet, "--rater", "ana", status=2)
    label("import", sheet, "--rater", "ana", "--encoding", "cp1252")
    assert final(folder) == {"a": 1, "b": 0, "c": 1, "d": 0, "3-4": 1}


@pytest.mark.parametrize(
    ("cell", "text", "meant"),
    [
        ("42", "", "00042"),
        ("42.0", "", "00042"),
        ("'00042", "", "00042"),
        ("9.87654E+17", "", "987654321098765432"),
        ("9.87654321098765E+017", "", "987654321098765432"),
        ("987654321098765000", "", "987654321098765432"),
        ("1,23457E+18", "text 2", "1234567890123456790"),
        ("1234567890123456768", "text 1", "1234567890123456789"),
        ("1.23457E+18", "", None),
        ("987654321098765433", "", None),
        ("43", "text 0", None),
    ],
)
def test_ids_that_a_spreadsheet_changed(folder, label, new_path, cell, text, meant):
    ids = ["00042", "1234567890123456789", "1234567890123456790", "987654321098765432"]
    draw(folder, {item: f"text {at}" for at, item in enumerate(ids)})
    sheet = write(new_path(), [(cell, text, 1, "")], FULL)
    label("import", sheet, "--rater", "ana", status=0 if meant else 2)
    assert final(folder) == ({meant: 1} if meant else {})


def test_ids_that_differ_by_zeros_need_to_be_intact(folder, give):
    draw(folder, {"7": "one", "007": "two"})
    assert "fits 2 drawn texts" in give("ana", {"7": 1}, status=2)
    give("ana", {"7": 1, "007": 0})
    assert final(folder) == {"7": 1, "007": 0}


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (("p1", "", "hatefull", ""), "is not a known label"),
        (("p1", "", "0.7", ""), "is not a known label"),
        (("undrawn", "", 1, ""), "would bias the estimates"),
        (("p1", "a post of another week", 1, ""), "from another folder"),
        (("", "post number 1", 1, ""), "no id"),
        (("p0", "", 0, ""), "Row 2 gives the same text another label"),
        (("p1", "", 1, "x" * 10_001), "over 10,000 characters"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_stored(folder, label, new_path, row, problem):
    content = (draw(folder, posts(2)) / "labels.sqlite").read_bytes()
    sheet = write(new_path(), [("p0", "post number 0", 1, ""), row], FULL)
    printed = label("import", sheet, "--rater", "ana", status=2)
    assert all(part in printed for part in ("row 3", problem, "Nothing was imported"))
    assert (folder / "labels.sqlite").read_bytes() == content


@pytest.mark.parametrize("row", [("p0", "", 1, ""), ("p0", "", "", "hm"), ("mine", "", "", "")])
def test_export_never_overwrites_work(folder, label, new_path, row):
    draw(folder, posts(2))
    label("export", sheet := new_path(), "--rater", "ana")
    label("export", sheet, "--rater", "ana")
    content = write(sheet, [row], FULL).read_bytes()
    assert "Import it first" in label("export", sheet, "--rater", "ana", status=2)
    assert sheet.read_bytes() == content


def test_export_keeps_a_copy_of_a_sheet_with_a_raters_own_column(folder, label, tmp_path):
    draw(folder, posts(2))
    text = write(tmp_path / "ana.csv", [("p0", "", "mine")], ("item_id", "label", "draft"))
    book = tmp_path / "ana.xlsx"
    for _ in range(2):
        assert "kept as" not in label("export", book, "--rater", "ana")
    edited = openpyxl.load_workbook(book)
    edited["Items"]["E2"] = "mine"
    edited.save(book)
    for sheet in (text, book):
        content = sheet.read_bytes()
        assert "kept as" in label("export", sheet, "--rater", "ana")
        assert sheet.with_stem("ana.earlier-1").read_bytes() == content


def test_shared_ids_are_told_apart_by_text_or_dataset(folder, label, give, to_do, new_path):
    draw(draw(folder, {"1": "a post"}), {"1": "a comment"}, "forum")
    assert '--dataset among "forum", "week"' in give("ana", {"1": 1}, status=2)
    assert 'Did you mean "forum"' in give("ana", {"1": 1}, "--dataset", "forums", status=2)
    give("ana", {"1": 1}, "--dataset", "forum")
    assert (to_do("ana", "--dataset", "forum"), to_do("ana")) == ([], ["1"])
    label("import", write(new_path(), [("1", "a post", 0, "")], FULL), "--rater", "ben")
    assert (ratings(folder, "ana", column="dataset"), ratings(folder, "ben", column="dataset")) == (
        {"1": "forum"},
        {"1": "week"},
    )


def test_texts_that_left_the_audit_leave_the_lists(folder, label, give, to_do, new_path):
    draw(draw(folder, {"1": "old", "2": "kept"}), {"1": "new"})
    (folder / "tables").mkdir()
    in_use = pl.DataFrame({"dataset": "week", "item_id": ["2"], "draw": [1]})
    in_use.write_parquet(folder / "tables/labels.parquet")
    assert to_do("ana") == ["2", "1"]  # the table is older than the second draw

    assert "fits 2 drawn texts" in give("ana", {"1": 1}, status=2)
    last_week = write(new_path(), [("1", "old", 1, "")], FULL)
    assert "No longer in the audit" in label("import", last_week, "--rater", "ana")
    assert ratings(folder, "ana", column="draw") == {"1": 1}


def test_a_failed_refresh_says_that_the_labels_are_saved(folder, give, monkeypatch):
    def refresh(folder):
        raise InputError("The disk is full.")

    monkeypatch.setattr("modaudit.audit.labels.refresh", refresh)
    draw(folder, posts(1))
    assert "The labels are saved" in give("ana", {"p0": 1}, status=2)
    assert final(folder) == {"p0": 1}


def test_missing_things_name_the_fix(folder, label, new_path, tmp_path):
    sheet = write(new_path(), [("p0", 1)])
    assert "not a results folder" in label("import", sheet, "--rater", "ana", status=2)
    folder.mkdir()
    (folder / "manifest.json").touch()
    assert "modaudit label draw" in label("export", new_path(), "--rater", "ana", status=2)
    draw(folder, posts(1))
    assert "--rater NAME" in label("import", sheet, status=2)
    (policy := tmp_path / "policy.pdf").write_bytes(b"%PDF\xff\x00")
    assert "plain text" in label("serve", "--rater", "ana", "--policy", policy, status=2)
