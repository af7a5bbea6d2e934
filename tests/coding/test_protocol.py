"""Rounds, coders, what coders may see, and what survives a rerun or an edit."""

import json
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest

from modaudit.coding.project import CodingProject
from modaudit.coding.workbench.session import Change, CoderSession
from modaudit.errors import InputError
from tests.coding.audits import (
    MODERATORS,
    audit,
    code_everything,
    edit_codebook,
    exported,
    imported,
    sentences,
    stored,
    tables,
)

TEXTS = sentences(600)


@pytest.fixture
def folder(tmp_path):
    return audit(tmp_path / "results", TEXTS, min_items=40)


def rounds(rows):
    return {row["item"]: row["round"] for row in rows}


def test_rounds_have_the_papers_shares_in_each_stratum(tmp_path):
    folder = audit(tmp_path / "results", TEXTS, moderators=MODERATORS, min_items=100)
    ana, ben = code_everything(folder, "ana"), code_everything(folder, "ben")
    shared = {item for item, round_ in rounds(ana).items() if round_ != "4"}
    assert rounds(ana).keys() & rounds(ben).keys() == shared
    codings = tables(folder)["codings"]
    for (*_, coder), stratum in codings.group_by("moderator", "error", "coder"):
        assert Counter(stratum["round"]) == Counter({1: 10 * (coder == "ana"), 2: 10, 3: 10, 4: 35})
    # Both moderators err on many a text, but none comes up twice in the shared rounds.
    assert codings.filter(pl.col("round") < 4)["text_hash"].n_unique() == len(shared)
    assert codings["text_hash"].n_unique() < codings["item"].n_unique()


def test_a_mistyped_name_is_no_third_coder(folder):
    ana, _ = exported(folder, "ana"), exported(folder, "ben")
    assert exported(folder, " ANA ") == ana
    with pytest.raises(InputError, match='no place for "anna": the coders are "ana", "ben"'):
        exported(folder, "anna")


def test_a_mistyped_name_of_a_new_coder_is_announced_and_can_be_corrected(folder, cli):
    code_everything(folder, "ana")
    status, output = cli("code", "export", folder, folder.parent / "x.csv", "--coder", "anna")
    assert (status, "anna is new here, and is coder 2 of 2" in output) == (0, True)
    items = rounds(exported(folder, "anna"))
    assert "is a coder already" in cli("code", "rename", folder, "anna", "Ana")[1]
    assert cli("code", "rename", folder, "anna", "ben")[0] == 0
    assert rounds(exported(folder, "ben")) == items


def test_named_coders_are_the_only_ones_and_are_numbered_in_the_order_given(tmp_path):
    one, other = (audit(tmp_path / name, TEXTS, coders=["ana", "ben"]) for name in "ab")
    with pytest.raises(InputError, match='Did you mean "ana"'):
        exported(one, "anna")
    exported(one, "ana")
    assert exported(one, "ben") == exported(other, "ben")


@pytest.mark.parametrize(
    "change",
    [
        {"threshold": 0.7},
        {"texts": sentences(900)},
        {"moderators": MODERATORS},
        {"moderators": MODERATORS[1:]},
        {"rounds": [0.3, 0.3, 0.3]},
        {"share": 0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_rerun_moves_no_item_and_loses_no_code(folder, change):
    sheets = {coder: code_everything(folder, coder) for coder in ("ana", "ben")}
    before = tables(folder)
    audit(folder, **{"texts": TEXTS, "min_items": 40} | change)
    if "share" not in change:
        earlier = {row["item"] for rows in sheets.values() for row in rows}
        for coder, rows in sheets.items():
            kept = [row for row in exported(folder, coder) if row["item"] in earlier]
            assert all(row in rows for row in kept)
            assert imported(folder, coder, rows) == {"unchanged": len(rows)}
    after = tables(folder)
    assert after["agreement"].drop("missing").equals(before["agreement"].drop("missing"))
    assert after["codings"]["item", "round", "code"].equals(
        before["codings"]["item", "round", "code"]
    )

    audit(folder, TEXTS, min_items=40)
    assert {coder: exported(folder, coder) for coder in sheets} == sheets
    assert tables(folder)["code_shares"].equals(before["code_shares"])


def test_new_errors_fill_up_the_rounds(folder):
    exported(folder, "ana")
    audit(folder, TEXTS, min_items=100)
    assert Counter(rounds(exported(folder, "ana")).values()) == {"1": 20, "2": 20, "3": 20, "4": 70}


def test_a_third_coder_takes_a_share_of_what_is_not_yet_coded(folder):
    ana, ben = exported(folder, "ana"), exported(folder, "ben")
    imported(folder, "ana", [ana[-1] | {"code": "IMP"}])
    audit(folder, TEXTS, min_items=40, coders=3)
    sheets = [exported(folder, coder) for coder in ("cy", "ana", "ben")]
    assert sorted(sum(row["round"] == "4" for row in rows) for rows in sheets) == [18, 19, 19]
    assert (ana[-1]["item"], "IMP") in [(row["item"], row["code"]) for row in sheets[1]]
    # His sheet from before is still good.
    assert imported(folder, "ben", [r | {"code": "UNSURE"} for r in ben]) == {"new": len(ben)}


def test_a_coder_left_alone_gets_all_the_items(folder):
    exported(folder, "ana")
    audit(folder, TEXTS, min_items=40, coders=1)
    assert len(code_everything(folder, "ana")) == 80
    assert set(tables(folder)["code_shares"]["missing"]) == {0}
    assert set(tables(folder)["agreement"]["note"]) == {"no item has two codes"}


def test_independent_rounds_hide_the_other_coder_and_the_moderator(folder):
    rows = [row | {"code": "UNSURE", "note": "her remark"} for row in exported(folder, "ana")]
    imported(folder, "ana", rows)
    session = CoderSession(CodingProject.open(folder), "ben")
    state = session.reveal()
    assert {item["code"] for item in state["queue"]} == {None}
    assert state["disagreements"] == []
    for item in state["queue"]:
        sent = json.dumps(session.item(item["id"], is_consensus=False))
        for secret in ("UNSURE", "her remark", MODERATORS[0]):
            assert (secret in sent) == (item["round"] == 1)
        with pytest.raises(InputError):
            session.item(item["id"], is_consensus=True)
    sheet = json.dumps([row for row in exported(folder, "ben") if row["round"] != "1"])
    assert not any(secret in sheet for secret in ("UNSURE", "her remark", MODERATORS[0]))


def test_codes_that_were_compared_stay_and_the_consensus_stands_beside_them(folder):
    ana = code_everything(folder, "ana")
    with pytest.raises(InputError, match="no disagreement to reconcile"):
        exported(folder, "ana", "consensus")
    ben = {row["item"]: row["code"] for row in code_everything(folder, "ben")}
    before = tables(folder)

    disputed = exported(folder, "ana", "consensus")
    differing = [row for row in ana if ben.get(row["item"], row["code"]) != row["code"]]
    assert [row["item"] for row in disputed] == [row["item"] for row in differing]
    with pytest.raises(InputError, match="Record a consensus instead"):
        imported(folder, "ana", [row | {"code": ben[row["item"]]} for row in differing])
    imported(folder, "ben", [row | {"consensus": "unsure"} for row in disputed], "consensus")

    after = tables(folder)
    assert after["agreement"].equals(before["agreement"])
    assert after["codings"]["code"].equals(before["codings"]["code"])
    assert after["codings"].filter(consensus="UNSURE").height == 2 * len(disputed)


def test_two_coders_can_save_at_once(folder):
    def work(coder):
        session = CoderSession(CodingProject.open(folder), coder)
        for item in session.state()["queue"][:20]:
            change = Change(item=item["id"], kind="code", code="UNSURE", note="")
            session.save(change.model_dump_json().encode())

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, ["ana", "ben"]))
    assert len(stored(folder, "ana")) + len(stored(folder, "ben")) == 40 - 8  # 8 are joint


def test_codes_survive_an_edit_of_the_codebook(folder):
    rows = code_everything(folder, "ana")
    shares = tables(folder)["code_shares"].filter(dataset="data")
    edit_codebook(folder, 'code = "CS"', 'code = "COUNTER"\nwas = ["CS"]')
    edit_codebook(folder, 'code = "SOS"', 'code = "TERM"')

    edited = tables(folder)["code_shares"].filter(dataset="data")
    for old, new in (("CS", "COUNTER"), ("SOS", "SOS")):
        assert edited.filter(code=new)["estimate"][0] == shares.filter(code=old)["estimate"][0] > 0
    assert edited.filter(code="SOS")["name"][0] == "No longer in the codebook"
    assert imported(folder, "ana", rows) == {"unchanged": len(rows)}
    with pytest.raises(InputError, match='"SOS" is not a code'):
        imported(folder, "ana", [row | {"code": "SOS"} for row in rows if row["code"] == "NE"])


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('code = "RE"', 'code = "cs"', 'the code "cs" is used twice'),
        ('key = "2"', "key = 1", 'the key "1" is used twice'),
        ('key = "2"', 'key = "Z"', "not the workbench's own"),
        ('code = "RE"', 'code = "Skip"', "marks a skipped item"),
        ('code = "RE"', 'code = "=RE"', "start it with a letter"),
        ("definition =", "defintion =", 'Did you mean "definition"'),
        ("version = 1", "version = 2", "Upgrade modaudit"),
    ],
)
def test_a_wrong_codebook_names_its_fault(folder, old, new, problem):
    CodingProject.open(folder)
    edit_codebook(folder, old, new)
    with pytest.raises(InputError, match=problem):
        exported(folder, "ana")


def test_a_code_without_a_key_gets_a_free_one(folder):
    session = CoderSession(CodingProject.open(folder), "ana")
    edit_codebook(folder, "[[fn]]", '[[fp]]\ncode = "QUOTE"\n[[fn]]')
    assert session.state()["codebook"]["fp"][-1]["key"] == "a"


def test_newer_or_damaged_codings_are_refused_and_left_alone(folder):
    exported(folder, "ana")
    path = folder / "codings.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match=r"format version 3.*Upgrade"):
        tables(folder)
    path.write_bytes(b"not a database" * 20)
    with pytest.raises(InputError, match="restore it from a copy"):
        exported(folder, "ana")
    assert path.read_bytes() == b"not a database" * 20


def test_a_folder_with_no_sample_says_how_to_get_one(tmp_path):
    with pytest.raises(InputError, match='runs the experiment "explain"'):
        CodingProject.open(audit(tmp_path, TEXTS, share=0))
    assert not list(tmp_path.glob("*cod*"))
