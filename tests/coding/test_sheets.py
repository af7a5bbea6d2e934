import csv

import openpyxl
import pytest

from modaudit.coding.project import CodingProject
from modaudit.coding.sheets import export_sheet, import_sheet
from modaudit.errors import InputError
from modaudit.results import Results
from tests.coding.audits import (
    audit,
    exported,
    filled,
    imported,
    opinion,
    read_rows,
    sentences,
    stored,
    tables,
    write_rows,
)

LOOKALIKES = [
    '=HYPERLINK("x", "y")',
    "<script>alert(1)</script>",
    "+1 555",
    "@you - no",
    "{=A1}",
    "http://example.test/",
    'two\nlines; with "quotes", é and 😀',
    "007",
]


@pytest.fixture
def folder(tmp_path):
    return audit(tmp_path / "results", [f"Café n° {text}" for text in sentences(200)])


@pytest.fixture
def rows(folder):
    return [r | {"code": opinion("ana", r["item"], r["error"])} for r in exported(folder, "ana")]


def test_importing_refreshes_the_tables_and_the_report(folder, cli):
    for coder in ("ana", "ben"):
        sheet = folder.parent / f"{coder}.csv"
        assert cli("code", "export", folder, sheet, "--coder", coder)[0] == 0
        blank = sum(not row["code"] for row in read_rows(sheet))
        rows = [filled(coder, row) for row in read_rows(sheet)]
        status, output = cli("code", "import", folder, write_rows(sheet, rows), "--coder", coder)
        assert (status, f"Imported {blank} new codes" in output) == (0, True)
    assert Results.read(folder)["agreement"].equals(tables(folder)["agreement"])
    assert "Counter-speech" in (folder / "report.html").read_text(encoding="utf-8")


def test_texts_that_look_like_formulas_or_markup_stay_text(tmp_path):
    texts = [f"{text}{'}' * n}" for text in LOOKALIKES for n in range(8)]
    folder = audit(tmp_path / "results", texts, coders=1)
    rows = exported(folder, "=ana")
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    shown = {row["text"].removeprefix("'") for row in rows}
    assert shown <= set(texts)
    assert {text[0] for text in shown} == {text[0] for text in texts}

    export_sheet(CodingProject.open(folder), tmp_path / "ana.xlsx", "=ana")
    sheet = openpyxl.load_workbook(tmp_path / "ana.xlsx").active
    assert {cell.value for cell in sheet["D"][1:]} == shown
    assert not [c for row in sheet.iter_rows() for c in row if c.data_type == "f" or c.hyperlink]

    imported(folder, "=ana", [rows[0] | {"code": "CS", "note": "=odd"}])
    assert imported(folder, "=ana", exported(folder, "=ana"))["unchanged"] == 1
    assert tables(folder)["codings"]["note"].to_list() == ["=odd"]


def test_a_workbook_offers_each_row_its_own_codes_and_comes_back(folder):
    path = folder.parent / "ana.xlsx"
    export_sheet(CodingProject.open(folder), path, "ana")
    book = openpyxl.load_workbook(path)
    offered = {}
    for rule in book.active.data_validations.dataValidation:
        page, cells = rule.formula1.split("!")
        offered[str(rule.sqref)] = [cell.value for (cell,) in book[page][cells]]
    given = {}
    for item, error, _, _, code, *_ in book.active.iter_rows(min_row=2):
        choices = offered[code.coordinate]
        assert choices[0] == {"fp": "CS", "fn": "IMP"}[error.value]
        assert choices[-2:] == ["UNSURE", "SKIP"]
        code.value = given[item.value] = choices[code.row % len(choices)]
    book.save(path)
    import_sheet(CodingProject.open(folder), path, "ana")
    assert stored(folder, "ana") == given


def retitled(path, rows):
    write_rows(path, [{f" {name.title()} ": cell for name, cell in row.items()} for row in rows])
    lines = path.read_text(encoding="utf-8").split("\n")
    blank = "," * lines[0].count(",")
    lines = ["Ana's codes, March", "", *lines[:5], blank, *lines[5:]]
    path.write_text("\n".join(lines), encoding="utf-8")


SAVED_AS = {
    "semicolons and a BOM": lambda path, rows: write_rows(path, rows, "utf-8-sig", delimiter=";"),
    "tabs, all quoted": lambda p, rows: write_rows(p, rows, delimiter="\t", quoting=csv.QUOTE_ALL),
    "a title, empty rows and another header case": retitled,
    "sorted, with two columns left": lambda path, rows: write_rows(
        path, [{"code": row["code"], "item": row["item"]} for row in reversed(rows)]
    ),
    "typed loosely": lambda path, rows: write_rows(
        path,
        [
            row
            | {"item": row["item"].upper(), "coder": "Ana"}
            | {"code": f" {row['code'].lower().replace('-', ' ').replace('no ', 'no_')}\xa0"}
            for row in rows
        ],
    ),
    "a row twice": lambda path, rows: write_rows(path, [*rows, rows[0], rows[1] | {"code": ""}]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_sheet_as_people_save_it_gives_the_same_codes(folder, rows, form):
    SAVED_AS[form](path := folder.parent / "saved.csv", rows)
    import_sheet(CodingProject.open(folder), path, "ana")
    assert stored(folder, "ana") == {row["item"]: row["code"] for row in rows}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause_and_can_be_stated(folder, rows, cli, encoding):
    path = write_rows(
        folder.parent / "saved.csv", [r | {"note": "déjà vu"} for r in rows], encoding
    )
    status, output = cli("code", "import", folder, path, "--coder", "ana")
    assert (status, "--encoding" in output) == (2, True)
    assert cli("code", "import", folder, path, "--coder", "ana", "--encoding", encoding)[0] == 0
    assert set(tables(folder)["codings"]["note"]) == {"déjà vu"}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"code": "SOSS"}, 'row 5: "SOSS" is not a code for a false .*'),
        ({"code": "CS, NE"}, 'row 5: "CS, NE" is not a code'),
        ({"item": "fp-000000000000"}, 'row 5: "fp-000000000000" is not an item'),
        ({"item": ""}, "row 5: There is a code but no item"),
        ({"coder": "ben"}, 'exported for "ben", not for "ana"'),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_imported(folder, rows, change, problem):
    rows[3] |= change
    with pytest.raises(InputError, match=f"(?s){problem}.*Nothing was imported"):
        imported(folder, "ana", rows)
    assert stored(folder, "ana") == {}


def test_a_code_from_the_other_book_or_two_codes_for_an_item_are_refused(folder, rows):
    with pytest.raises(InputError, match='row 2: "IMP" is not a code for a false positive'):
        imported(folder, "ana", [rows[0] | {"code": "IMP"}])
    with pytest.raises(InputError, match="row 3: Row 2 gives the same item another code"):
        imported(folder, "ana", [rows[0] | {"code": "CS"}, rows[0] | {"code": "NE"}])


def test_her_sheet_under_another_name_adds_no_coder(folder, rows):
    with pytest.raises(InputError, match='exported for "ana"'):
        imported(folder, "anna", rows)
    with pytest.raises(InputError, match="another coder's item"):
        imported(folder, "anna", [{"item": row["item"], "code": row["code"]} for row in rows])
    assert exported(folder, "ben")


def test_a_blank_cell_leaves_the_stored_code_and_a_new_code_replaces_it(folder, rows):
    imported(folder, "ana", [row | {"note": "hard"} for row in rows[:2]])
    later = [rows[0] | {"code": ""}, rows[1] | {"code": "DA"}, rows[2]]
    assert imported(folder, "ana", later) == {"blank": 1, "changed": 1, "new": 1}
    again = [(row["code"], row["note"]) for row in exported(folder, "ana")[:2]]
    assert again == [(rows[0]["code"], "hard"), ("DA", "hard")]


def test_exporting_over_a_sheet_keeps_work_that_was_not_imported(folder, rows):
    path = write_rows(folder.parent / "ana.csv", rows)
    aside = export_sheet(CodingProject.open(folder), path, "ana").earlier_sheet
    assert read_rows(aside) == rows
    import_sheet(CodingProject.open(folder), aside, "ana")
    assert export_sheet(CodingProject.open(folder), aside, "ana").earlier_sheet is None


def test_a_row_has_the_words_that_moved_the_score_most(rows):
    assert rows[0]["raises_score"].startswith("neighbours, (+0.14); Sentence (+0.08); ")
    assert "is (-0.04)" in rows[0]["lowers_score"]


def test_errors_without_an_explanation_can_be_coded(tmp_path):
    folder = audit(tmp_path / "results", sentences(100), explained=False)
    row = exported(folder, "ana")[0]
    assert (row["text"] in sentences(100), row["raises_score"]) == (True, "")
    assert imported(folder, "ana", [row | {"code": "CS"}]) == {"new": 1}
