"""A results folder changes as one unit, and keeps what people added."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import modaudit
from modaudit import InputError, Results, coding
from modaudit.results import Manifest, locked, updating, write_files
from tests.audits import frame, write_audit
from tests.coding import audits as coded

SECRET = "zqtext"
ROWS = frame(
    [f"{SECRET} number {n}" for n in range(40)],
    label=[n % 2 for n in range(40)],
    group=["A", "A", "B", "B"] * 10,
    old=[n / 40 for n in range(40)],
    new=[n * 7 % 40 / 40 for n in range(40)],
)


@pytest.fixture
def audit(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")

    def write(dataset="d", threshold=0.5, labels=True):
        recorded = {"kind": "recorded", "path": "rows.csv", "text": "text", "threshold": threshold}
        table = {"kind": "table", "path": "rows.csv", "group": "group"}
        return write_audit(
            tmp_path,
            f"{dataset}-{threshold}.toml",
            experiments=["performance"],
            moderators={name: recorded | {"scores": [name]} for name in ("old", "new")},
            datasets={dataset: table | ({"label": "label"} if labels else {})},
        )

    return write


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in found}
    return {name: path.read_bytes() for name, path in named.items() if name != ".modaudit/lock"}


def visible(folder):
    return {name: data for name, data in files(folder).items() if not name.startswith(".modaudit")}


def with_texts(folder):
    return [
        name
        for name, data in files(folder).items()
        if SECRET.encode() in data
        or (name.endswith(".parquet") and SECRET in pl.read_parquet(data).write_json())
    ]


def numbered(number, public=False):
    """Results in which every file tells which run it is from."""
    tables = {name: pl.DataFrame({"run": [number]}) for name in ("a", "b", f"only_{number}")}
    return Results(tables, Manifest(seed=number, public=public))


def runs_in(results):
    return {results.manifest.seed, *(table["run"].item() for table in results.tables.values())}


@pytest.mark.parametrize("inventory", [True, False], ids=["today", "as 0.1.0 left it"])
def test_a_public_run_leaves_only_its_own_files_and_peoples(audit, cli, tmp_path, inventory):
    out, other = tmp_path / "out", tmp_path / "other"
    cli("run", audit("removed"), "--out", out)
    cli("run", audit("removed", threshold=0.3), "--out", other)
    assert cli("compare", other, out, "--out", out)[0] == 0
    assert cli("migrate", audit("removed"), "--from", "old", "--to", "new", "--out", out)[0] == 0
    cli("check", out)
    made = {"migration/report.html", "comparison/report.html", "tables/migration_flips.csv"}
    assert made <= set(with_texts(out))
    assert {"figures/group-removed.svg", "check.md"} <= files(out).keys()
    if not inventory:
        shutil.rmtree(out / ".modaudit")
    for name in ("tables/.items.71-1402.csv", ".report.71-1402.html", "migration/.report.7-1.html"):
        (out / name).write_text(SECRET)
    pl.DataFrame({"x": [1]}).write_parquet(out / "tables/mine.parquet")
    own = ["notes.txt", "tables/mine.csv", "figures/group-photo.svg", "figures/group-photo.pdf"]
    for name in [*own, "migration/notes.txt"]:
        (out / name).write_text("mine")
    mine = {name: data for name, data in files(out).items() if data == b"mine" or "mine" in name}

    status, output = cli("run", audit(), "--public", "--out", out)
    cli("run", audit(), "--public", "--out", tmp_path / "fresh")

    assert (status, with_texts(out)) == (0, [])
    assert files(out).keys() == files(tmp_path / "fresh").keys() | mine.keys()
    assert (len(mine), mine.items() <= files(out).items()) == (6, True)
    assert all(f'"{name}"' in output for name in [*own, "migration"])
    assert not (out / "comparison").exists()


@pytest.mark.parametrize("inventory", [True, False])
def test_a_run_replaces_a_folder_that_held_only_a_migration(audit, cli, tmp_path, inventory):
    cli("migrate", audit(), "--from", "old", "--to", "new", "--out", out := tmp_path / "out")
    if not inventory:
        shutil.rmtree(out / ".modaudit")
    assert cli("run", audit(), "--public", "--out", out)[0] == 0
    assert with_texts(out) == []
    assert not [name for name in files(out) if "migration" in name or "earlier" in name]


def test_a_comparison_replaces_a_migration_that_had_the_page(audit, cli, tmp_path):
    cli("run", audit(), "--out", results := tmp_path / "results")
    cli("migrate", audit(), "--from", "old", "--to", "new", "--out", out := tmp_path / "out")
    assert cli("compare", results, results, "--out", out)[0] == 0
    assert not [name for name in files(out) if "migration" in name]


def test_private_output_that_is_not_the_folders_own_bars_a_public_run(audit, cli, tmp_path):
    cli("run", audit(), "--out", results := tmp_path / "results")
    commands = {
        "migration": ("migrate", audit(), "--from", "old", "--to", "new"),
        "full": ("run", audit()),
        "evidence.zip": ("bundle", results),
    }
    for name, command in commands.items():
        out = tmp_path / f"with-{name}"
        assert cli(*command, "--out", out / name)[0] == 0
        before = files(out)
        status, output = cli("run", audit(), "--public", "--out", out)
        assert (status, f"{name} holds texts" in output, files(out)) == (2, True, before)
        assert cli("run", audit(), "--out", out)[0] == 0
        assert before.items() <= files(out).items()


def test_labels_put_into_the_migrations_sheet_are_kept(audit, cli, tmp_path):
    migrate = ("migrate", audit(labels=False), "--from", "old", "--to", "new")
    cli(*migrate, "--out", out := tmp_path / "out")
    sheet = out / "tables/to_label.csv"
    sheet.write_bytes(labelled := sheet.read_bytes().replace(b",\n", b",1\n", 1))
    assert cli("run", audit(), "--public", "--out", out)[0] == 2
    cli("run", audit(), "--out", out)
    assert sheet.read_bytes() == labelled
    cli(*migrate, "--out", out)
    assert (out / "tables/to_label.earlier-1.csv").read_bytes() == labelled != sheet.read_bytes()


def test_the_working_directory_keeps_its_own_files_whatever_their_names(audit, cli, monkeypatch):
    monkeypatch.chdir((path := audit()).parent)
    Path("tables").mkdir()
    for name in ("report.html", "check.md", "tables/changes.csv", "tables/items.csv"):
        Path(name).write_text(f"my {name}")
    before, place = set(files(Path()).values()), Path().stat().st_ino
    for _ in range(2):
        assert cli("run", path, "--out", ".")[0] == 0
    assert before <= set(files(Path()).values())
    assert Path("report.earlier-1.html").read_text() == "my report.html"
    assert not Path("report.earlier-2.html").exists()
    assert path.parent.stat().st_ino == place


@pytest.mark.parametrize("public", [True, False])
def test_ctrl_c_while_the_report_is_drawn_changes_nothing(
    audit, cli, tmp_path, monkeypatch, public
):
    flags = {True: ["--public"], False: []}
    cli("run", audit(), "--out", out := tmp_path / "out", *flags[not public])
    before, while_drawing = files(out), []

    def interrupt(*arguments):
        while_drawing.append(files(out))
        raise KeyboardInterrupt

    monkeypatch.setattr("modaudit.audit.saving.write_report", interrupt)
    assert cli("run", audit(threshold=0.3), "--out", out, *flags[public])[0] == 3
    assert files(out) == before
    if not public:  # a kill at that moment would have left nothing in the public folder either
        assert while_drawing == [before]


KILLED_WRITER = """
import os, sys
from tests.results.test_replacing import numbered

left, results = int(sys.argv[2]), numbered(2)

def count_down(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and not (left := left - 1):
        os._exit(9)

sys.addaudithook(count_down)
results.write(sys.argv[1])
"""


def test_a_kill_while_files_are_swapped_is_fixed_by_the_next_reader(tmp_path):
    numbered(1).write(tmp_path)
    command = [sys.executable, "-c", KILLED_WRITER, tmp_path, "14"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 9
    assert not (tmp_path / "manifest.json").exists()
    assert runs_in(Results.read(tmp_path)) == {2}


@pytest.mark.parametrize("public", [False, True])
def test_at_no_moment_does_a_folder_hold_two_runs(tmp_path, monkeypatch, public):
    """A copy taken before each step is what a kill at that step would leave."""
    numbered(1, public).write(folder := tmp_path / "folder")
    old, copies, steps = visible(folder), [], count()

    def after_a_copy(step):
        def run(*arguments, **named):
            copies.append(shutil.copytree(folder, tmp_path / str(next(steps))))
            return step(*arguments, **named)

        return run

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        numbered(2).write(folder)
    new = visible(folder)

    assert len(copies) > len(old) + len(new)
    for copy in copies:
        seen = visible(copy)
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert "manifest.json" not in seen or seen in (old, new)
        if public and seen == old:
            assert not [name for name in files(copy) if "only_2" in name]
        with locked(copy):
            assert visible(copy) in ([old, new, {}] if public else [old, new])
        numbered(3).write(copy)
        assert not [name for name in files(copy) if "only_" in name and "only_3" not in name]


def test_writers_and_readers_at_once_never_mix_runs(tmp_path):
    numbered(0).write(tmp_path)

    def write_and_read(number):
        numbered(number).write(tmp_path)
        return runs_in(Results.read(tmp_path))

    with ThreadPoolExecutor(4) as pool:
        assert {len(runs) for runs in pool.map(write_and_read, range(1, 25))} == {1}


def test_opened_results_stay_those_of_their_run(tmp_path):
    numbered(1).write(tmp_path)
    opened = Results.read(tmp_path)
    numbered(2).write(tmp_path)
    assert runs_in(opened) == {1}


def test_a_reader_without_the_lock_is_told_of_a_change(tmp_path, monkeypatch):
    numbered(1).write(tmp_path)
    shutil.rmtree(tmp_path / ".modaudit")
    read = Path.read_bytes

    def replace_meanwhile(path):
        if path.name == "b.parquet":
            monkeypatch.undo()
            numbered(2).write(tmp_path)
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", replace_meanwhile)
    with pytest.raises(InputError, match="changed while it was being read"):
        Results.read(tmp_path)


@pytest.mark.parametrize("name", ["run", "check", "compare", "migrate", "bundle", "refresh"])
def test_every_command_waits_for_the_folders_lock(audit, cli, tmp_path, monkeypatch, name):
    cli("run", path := audit(), "--out", out := tmp_path / "out")
    commands = {
        "run": ("run", path, "--out", out),
        "check": ("check", out),
        "compare": ("compare", out, out, "--out", out),
        "migrate": ("migrate", path, "--from", "old", "--to", "new", "--out", out),
        "bundle": ("bundle", out),
    }
    arrived, lock = threading.Event(), modaudit.results.journal.FileLock

    def announce(*arguments, **named):
        arrived.set()
        return lock(*arguments, **named)

    with ThreadPoolExecutor(1) as pool:
        with locked(out):
            before = files(tmp_path)
            monkeypatch.setattr("modaudit.results.journal.FileLock", announce)
            work = (coding.refresh, out) if name == "refresh" else (cli, *commands[name])
            waiting = pool.submit(*work)
            waiting.add_done_callback(lambda _: arrived.set())
            arrived.wait()
            assert (waiting.done(), files(tmp_path)) == (False, before)
        assert waiting.result() == {} or waiting.result()[0] in (0, 4)


def test_writing_other_results_drops_the_report_and_adding_a_table_keeps_it(audit, tmp_path):
    results = modaudit.run(audit(), out=(out := tmp_path / "out"))
    Results({**results.tables, "mine": ROWS}, results.manifest, results.evidence).write(out)
    assert (out / "report.html").exists()
    Results({**results.tables, "metrics": results.metrics.head(1)}, results.manifest).write(out)
    assert not [name for name in files(out) if "report" in name or "figures/" in name]


def test_public_results_and_codings_never_share_a_folder(tmp_path):
    folder = coded.audit(tmp_path / "out", coded.sentences(20))
    coded.code_everything(folder, "ana")
    with pytest.raises(InputError, match="not for publication"):
        numbered(1, public=True).write(folder)
    with updating(public := tmp_path / "public", "audit", public=True) as draft:
        write_files(Results({}, Manifest(public=True)), draft)
    shutil.copy(folder / "codings.sqlite", public)
    with pytest.raises(InputError, match="for publication"):
        coding.refresh(public)


def test_a_journal_cannot_name_files_outside_the_results(tmp_path):
    numbered(1).write(folder := tmp_path / "folder")
    (outside := tmp_path / "outside.csv").write_text("mine")
    (folder / ".modaudit/outdated.json").write_text(
        '["../outside.csv", "tables/../../outside.csv"]'
    )
    (folder / ".modaudit/next.json").write_text('{"../outside.csv": "audit"}')
    numbered(2).write(folder)
    assert outside.read_text() == "mine"
