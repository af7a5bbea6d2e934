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


def all_but_one(folder, coder):
    """Leaves a false positive of round 3, which a threshold of 1 takes out of the sample."""
    rows = exported(folder, coder)
    last = next(row for row in rows if (row["round"], row["error"]) == ("3", "fp"))
    imported(folder, coder, [filled(coder, row) for row in rows if row != last])
    return last


@pytest.mark.parametrize("ana_is_done", [True, False])
def test_the_last_item_of_a_round_stays_on_the_lists_through_a_rerun(tmp_path, ana_is_done):
    folder, plain = (audit(tmp_path / n / "results", TEXTS, min_items=40) for n in "ab")
    (code_everything if ana_is_done else all_but_one)(folder, "ana")
    last = all_but_one(folder, "ben")
    audit(folder, TEXTS, min_items=40, threshold=1)
    assert "still to code: 1." in " ".join(coding.notices(Results.read(folder), folder))
    after_run = Results.read(folder).agreement
    assert coding.refresh(folder)["agreement"].equals(after_run)
    assert after_run.filter(round=3)["n"].sum() == 0

    again = next(row for row in exported(folder, "ben") if row["item"] == last["item"])
    assert (again["text"], again["score"]) == (last["text"], last["score"])
    assert session(folder, "ben").item(last["item"], False)["label"] == "benign"
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
        code_everything(plain, coder)
    audit(folder, TEXTS, min_items=40)
    found, expected = (tables(each)["agreement"].filter(error="fp") for each in (folder, plain))
    assert found.equals(expected)


def test_an_item_whose_text_has_left_the_data_can_be_skipped(folder):
    code_everything(folder, "ana")
    last = all_but_one(folder, "ben")
    audit(folder, [text.replace(last["text"], "Another one.") for text in TEXTS], min_items=40)
    again = next(row for row in exported(folder, "ben") if row["item"] == last["item"])
    assert "no longer in the audit" in again["text"]
    assert 3 not in coding.refresh(folder)["codings"]["round"]
    imported(folder, "ben", [again | {"code": "SKIP"}])
    assert 3 in tables(folder)["codings"]["round"]


@pytest.mark.parametrize(
    ("three", "two"), [(3, 2), (["cy", "ana", "ben"], ["ana", "ben"])], ids=["number", "names"]
)
def test_a_coder_who_never_starts_gives_up_the_seat(tmp_path, three, two):
    folder = audit(tmp_path / "results", TEXTS, min_items=40, coders=three)
    his = {row["item"] for row in exported(folder, "cy")}
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    said = " ".join(coding.notices(Results.read(folder), folder, waiting=True))
    assert "Still coding: cy. To go on without a coder who has not started, lower `coders`" in said

    audit(folder, TEXTS, min_items=40, coders=two)
    assert Results.read(folder).agreement.filter(round=3)["n"].sum() > 0
    assert his <= {row["item"] for coder in ("ana", "ben") for row in exported(folder, coder)}
    with pytest.raises(InputError, match='no place for "cy"'):
        exported(folder, "cy")
    audit(folder, TEXTS, min_items=40, coders=three)
    assert exported(folder, "cy")


def test_a_lead_reconciles_and_no_round_waits_for_her(folder):
    for coder in ("ana", "ben"):
        rows = [row for row in exported(folder, coder) if row["round"] == "2"]
        imported(folder, coder, [filled(coder, row) for row in rows])
    row = exported(folder, "lead", "consensus")[0]
    assert "lead" not in row["codes_given"]
    assert imported(folder, "lead", [row | {"consensus": "UNSURE"}], "consensus") == {"new": 1}
    with pytest.raises(InputError, match=r'the coders are "ana", "ben".*--reconcile'):
        exported(folder, "lead")
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    found = tables(folder)["codings"]
    assert (set(found["round"]), set(found["coder"])) == ({1, 2, 3, 4}, {"ana", "ben"})
    assert set(found.filter(item=row["item"])["consensus"]) == {"UNSURE"}
    audit(folder, TEXTS, min_items=40, coders=3)
    assert exported(folder, "lead")


def test_a_later_coder_has_no_part_in_a_round_that_was_shown(folder):
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    before = tables(folder)["agreement"]
    audit(folder, TEXTS, min_items=40, coders=3)
    assert {row["round"] for row in code_everything(folder, "cy")} == {"1"}
    assert tables(folder)["agreement"].equals(before)
