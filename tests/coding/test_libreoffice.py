"""Coding sheets and label sheets come back whole from a real spreadsheet program."""

import shutil
import subprocess

import openpyxl
import pytest

from modaudit.coding.labels import sheets as label_sheets
from modaudit.coding.labels.reading import read_sheet
from modaudit.coding.project import CodingProject
from modaudit.coding.sheets import export_sheet, import_sheet
from modaudit.coding.workbench.session import CoderSession
from tests.coding.audits import audit, opinion, read_rows, save, sentences, stored, write_rows
from tests.labels.samples import draw, ratings

NOTES = ['two\nlines; with "quotes", é and 😀', "=1+1", "- a dash", "مرحبا", "@you", "plain"]
# In a CSV file nothing marks these as text, so a spreadsheet makes numbers of them.
NOTES_LIKE_NUMBERS = ["007", "1/2", "1.50"]
POSTS = {
    "007": "=1+1",
    "-4": "@you, two\nlines",
    "1234567890123456789": "one long id",
    "1234567890123456790": "another long id",
    "1e5": "مرحبا 🙂",
    "2024-03-04": "an id like a date",
    "3-4": "12.50",
    "a b": '"quoted"; and more',
    "t": "true",
}
CSV = "44,34,76"  # commas, double quotes and UTF-8
ROUTES = [("xlsx", "xlsx"), ("xlsx", "csv"), ("csv", "csv"), ("csv", "xlsx")]


@pytest.fixture(scope="module")
def resave(tmp_path_factory):
    """Opens a sheet in LibreOffice, and saves it in a format."""
    if (program := shutil.which("soffice")) is None:
        pytest.skip("no soffice on PATH; install LibreOffice Calc to run the spreadsheet tests")
    profile = tmp_path_factory.mktemp("profile").as_uri()

    def run(path, suffix):
        target = f"csv:Text - txt - csv (StarCalc):{CSV}" if suffix == "csv" else suffix
        command = [program, f"-env:UserInstallation={profile}", "--headless"]
        command += [f"--infilter=Text - txt - csv (StarCalc):{CSV}"] * (path.suffix == ".csv")
        command += ["--convert-to", target, "--outdir", path.parent / "saved", path]
        subprocess.run(command, check=True, capture_output=True, timeout=300)
        return path.parent / "saved" / f"{path.stem}.{suffix}"

    return run


def fill(path, key, cells):
    """`cells` are the values to type, by each row's `key` and by column."""
    if path.suffix == ".csv":
        rows = [row | cells[row[key].removeprefix("'")] for row in read_rows(path)]
        quoted = [r | {"note": "'" * (r["note"][0] in "=-@") + r["note"]} for r in rows]
        write_rows(path, quoted, "utf-8-sig")
        return
    book = openpyxl.load_workbook(path)
    header = [cell.value for cell in book.active[1]]
    for row in book.active.iter_rows(min_row=2):
        for column, value in cells[row[header.index(key)].value].items():
            cell = row[header.index(column)]
            cell.value, cell.data_type = value, "s"
    book.save(path)


def drop_downs(path):
    """The choices by cell."""
    book, offered = openpyxl.load_workbook(path), {}
    for rule in book.worksheets[0].data_validations.dataValidation:
        page, _, cells = rule.formula1.rpartition("!")
        choices = [c.value for (c,) in book[page][cells]] if page else cells.strip('"').split(",")
        offered |= {cell: choices for area in rule.sqref.ranges for cell in area.cells}
    return offered


def notes_for(keys, suffix):
    notes = NOTES + NOTES_LIKE_NUMBERS * (suffix == "xlsx")
    return {key: notes[at % len(notes)] for at, key in enumerate(keys)}


@pytest.mark.parametrize(("out", "back"), ROUTES)
def test_a_coding_sheet(tmp_path, resave, out, back):
    texts = [f"={n}, {text}\nCafé 😀" for n, text in enumerate(sentences(60))]
    project = CodingProject.open(audit(tmp_path / "results", texts, min_items=10))
    page = CoderSession(project, "ana")
    items = [item["id"] for item in page.state()["queue"]]
    # Only an intact column "version" lets the sheet change this code.
    save(page, items[0], code="DA")
    export_sheet(project, path := tmp_path / f"ana.{out}", "ana")
    offered = drop_downs(path) if out == "xlsx" else {}
    codes, notes = {item: opinion("ana", item, item[:2]) for item in items}, notes_for(items, out)
    fill(path, "item", {item: {"code": codes[item], "note": notes[item]} for item in items})

    saved = resave(path, back)
    assert import_sheet(project, saved, "ana").rows == {"changed": 1, "new": len(items) - 1}
    assert (stored(project.folder, "ana"), stored(project.folder, "ana", "note")) == (codes, notes)
    if out == back == "xlsx":
        assert drop_downs(saved) == offered
        assert [offered[at, 5][0] for at in range(2, len(items) + 2)] == [
            {"fp": "CS", "fn": "IMP"}[item[:2]] for item in items
        ]


@pytest.mark.parametrize(("out", "back"), ROUTES)
def test_a_label_sheet(tmp_path, resave, out, back):
    folder, choices = draw(tmp_path / "results", POSTS), ["hateful", "benign", "unsure"]
    label_sheets.export_sheet(folder, path := tmp_path / f"ana.{out}", "ana")
    labels, notes = {key: choices[at % 3] for at, key in enumerate(POSTS)}, notes_for(POSTS, out)
    fill(path, "item_id", {key: {"label": labels[key], "note": notes[key]} for key in POSTS})

    saved = resave(path, back)
    label_sheets.import_sheet(folder, read_sheet(saved), saved, "ana")
    assert (ratings(folder, "ana"), ratings(folder, "ana", column="note")) == (labels, notes)
    if out == back == "xlsx":
        assert drop_downs(saved) == {(at, 3): choices for at in range(2, len(POSTS) + 2)}
