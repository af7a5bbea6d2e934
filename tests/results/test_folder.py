import errno
from pathlib import Path

import polars as pl
import pytest

from modaudit import InputError, Results
from modaudit.results import Manifest


def results(**values):
    return Results({name: pl.DataFrame({"x": [x]}) for name, x in values.items()}, Manifest())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name not in ("lock", "files.json")}


def test_a_rewrite_drops_old_tables_and_keeps_other_files(tmp_path):
    results(a=1, b=2).write(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    results(a=3).write(tmp_path)
    assert {path.name for path in contents(tmp_path)} == {
        "a.csv",
        "a.parquet",
        "manifest.json",
        "notes.txt",
    }
    assert Results.read(tmp_path).a["x"].item() == 3


def test_a_file_that_excel_holds_gets_a_message_and_nothing_changes(tmp_path, monkeypatch):
    results(a=1, b=2).write(tmp_path)
    before, unpatched = contents(tmp_path), Path.open

    def as_on_windows(path, mode="r", *more, **named):
        if path.name == "b.csv" and mode != "rb":
            raise PermissionError(errno.EACCES, "Permission denied")
        return unpatched(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", as_on_windows)
    with pytest.raises(InputError, match=r"b\.csv: it is open in another program, such as Excel"):
        results(a=3, b=4).write(tmp_path)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    results(a=1, b=2).write(tmp_path)
    before = contents(tmp_path)

    def fill_up(table, path):
        path.write_text("half")
        if table["x"].item() == 4:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("modaudit.results.folder.write_csv", fill_up)
    with pytest.raises(InputError, match="No space left"):
        results(a=3, b=4).write(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"format_version": 2}', "Upgrade modaudit"),
        ('{"name": "a web app"}', "not a modaudit manifest"),
    ],
)
def test_a_newer_or_foreign_folder_is_neither_read_nor_overwritten(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(manifest)
    for attempt in (Results.read, results(a=1).write):
        with pytest.raises(InputError, match=message):
            attempt(tmp_path)
    assert (tmp_path / "manifest.json").read_text() == manifest
