"""A round is in no output until everyone has finished it, and cannot change afterwards."""

import json
import zipfile

import polars as pl
import pytest

import modaudit
from modaudit import Results, coding
from modaudit.audit.runner import Listener, Options, run_with
from modaudit.coding.project import CodingProject
from modaudit.coding.workbench.session import CoderSession
from modaudit.errors import InputError
from modaudit.seeding import seeded_uniform
from tests.coding.audits import (
    audit,
    code_everything,
    exported,
    filled,
    imported,
    save,
    sentences,
    tables,
    write_rows,
)

TEXTS = sentences(600)
SECRET = {"fp": "DA", "fn": "SKIP"}  # no made-up coder gives DA


@pytest.fixture
def folder(tmp_path):
    return audit(tmp_path / "results", TEXTS, min_items=40)


def session(folder, coder):
    return CoderSession(CodingProject.open(folder), coder)


def test_an_unfinished_round_is_in_no_output(tmp_path, cli):
    texts = sentences(80)
    frame = pl.DataFrame({"text": texts, "label": [n % 2 for n in range(80)]})
    settings = modaudit.Audit(
        store=None,
        experiments=["performance", "explain"],
        explain={"max_items": 1, "queries_per_text": 12, "embedder": "spelling"},
        coding={"min_items": 10, "rounds": [0.2, 0.3, 0.3]},
        moderators={"m": lambda texts: seeded_uniform(texts, 0, "m").tolist()},
        datasets={"d": {"kind": "table", "frame": frame, "label": "label"}},
    )
    folder, public = tmp_path / "results", tmp_path / "public"
    modaudit.run(settings, out=folder)
    blind = [row for row in exported(folder, "ana") if row["round"] in "23"]
    hers = [row | {"code": SECRET[row["error"]], "note": "her remark"} for row in blind]
    imported(
        folder,
        "ana",
        [filled("ana", row) for row in exported(folder, "ana") if row not in blind] + hers,
    )
    sheet = write_rows(tmp_path / "ben.csv", [hers[0] | {"coder": "ben", "note": ""}])
    status, printed = cli("code", "import", folder, sheet, "--coder", "ben")
    assert (status, "Kappa" in printed) == (0, False)
    assert "Round 2 is hidden until everyone has finished it. Still coding: ben." in printed

    ben = session(folder, "ben")
    replies = [ben.reveal()["disagreements"], *(ben.item(row["item"], False) for row in blind[1:])]
    rows = [row for row in exported(folder, "ben") if row["item"] != blind[0]["item"]]
    assert not [word for word in ('"DA"', "her remark") if word in json.dumps([replies, rows])]
    with pytest.raises(InputError, match="no disagreement"):
        exported(folder, "ben", "consensus")

    run_with(settings, Options(out=public, public=True, codings=folder), Listener(consent=print))
    shown = [Results.read(folder), Results.read(public), modaudit.run(settings, out=folder)]
    for flags in [], ["--without-texts"]:
        assert cli("bundle", folder, *flags)[0] == cli("verify", tmp_path / "results.zip")[0] == 0
        with zipfile.ZipFile(tmp_path / "results.zip") as packed:
            assert not [name for name in packed.namelist() if b"her remark" in packed.read(name)]
            packed.extractall(opened := tmp_path / f"opened{len(flags)}")
        shown.append(Results.read(opened))
    for results in shown:
        assert results.agreement["kappa", "observed", "n", "unsure"].unique().rows() == [
            (None, None, 0, 0)
        ]
        assert set(results.code_shares.filter(code="DA")["estimate"]) == {0}
        assert results.code_confusions.is_empty()
        if "codings" in results.tables:
            assert set(results.codings["round"]) == {1, 4}
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert ("Rounds 2 and 3: not finished" in report, "Cohen" in report) == (True, False)


def test_each_round_appears_when_all_have_finished_it(folder):
    code_everything(folder, "ana")
    imported(
        folder, "ben", [filled("ben", r) for r in exported(folder, "ben") if r["round"] == "2"]
    )
    found = tables(folder)
    assert set(found["codings"]["round"]) == {1, 2, 4}
    assert found["agreement"].filter(pl.col("n") > 0)["round"].to_list() == [2, 2]


@pytest.mark.parametrize("reveal", [tables, coding.refresh, lambda f: session(f, "ana").reveal()])
def test_showing_a_round_locks_its_agreed_items_too(folder, reveal):
    ana = {row["item"]: row["code"] for row in code_everything(folder, "ana")}
    rows = [row for row in code_everything(folder, "ben") if row["round"] == "3"]
    agreed = next(row for row in rows if ana[row["item"]] == row["code"] and row["error"] == "fp")
    ben = session(folder, "ben")
    save(ben, agreed["item"], code="DA")  # nobody has seen anything yet
    save(ben, agreed["item"], code=agreed["code"])

    reveal(folder)
    for code in ("DA", "SKIP", None):
        with pytest.raises(InputError, match="Record a consensus instead"):
            save(ben, agreed["item"], code=code)
    before = tables(folder)["agreement"]
    with pytest.raises(InputError, match="Record a consensus instead"):
        imported(folder, "ben", [agreed | {"code": "DA"}], overwrite=True)
    save(ben, agreed["item"], note="a note may still be added")
    save(ben, agreed["item"], "consensus", code="DA")
    assert tables(folder)["agreement"].equals(before)
    assert set(tables(folder)["codings"].filter(item=agreed["item"])["consensus"]) == {"DA"}


def test_a_trial_run_does_not_end_a_round(folder):
    code_everything(folder, "ana")
    audit(folder, TEXTS, min_items=40, threshold=0.9)
    left = set(CodingProject.open(folder).sample)
    audit(folder, TEXTS, min_items=40)
    rows = [row for row in exported(folder, "ben") if row["round"] == "2"]
    assert [row for row in rows if row["item"] not in left]
    imported(folder, "ben", [filled("ben", row) for row in rows if row["item"] in left])
    for change in ({"threshold": 0.9}, {"share": 0}, {}):
        audit(folder, TEXTS, min_items=40, **change)
        assert set(Results.read(folder).codings["round"]) == {1, 4}


def test_a_later_coder_has_no_part_in_a_round_that_was_shown(folder):
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    before = tables(folder)["agreement"]
    audit(folder, TEXTS, min_items=40, coders=3)
    assert {row["round"] for row in code_everything(folder, "cy")} == {"1"}
    assert tables(folder)["agreement"].equals(before)
