"""A write never undoes work that its writer did not see."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modaudit.coding.project import CodingProject
from modaudit.coding.versions import History, Revision, Write
from modaudit.coding.workbench.session import CoderSession
from tests.coding.audits import (
    audit,
    code_everything,
    exported,
    imported,
    importing,
    save,
    sentences,
    stored,
    tables,
    write_rows,
)


@pytest.fixture
def folder(tmp_path):
    return audit(tmp_path / "results", sentences(600), min_items=40)


@pytest.fixture
def row(folder):
    """One of Ana's own false positives."""
    return next(r for r in exported(folder, "ana") if (r["round"], r["error"]) == ("4", "fp"))


def session(folder, coder):
    return CoderSession(CodingProject.open(folder), coder)


@pytest.mark.parametrize("columns", [None, ("item", "code", "note", "coder")], ids=["new", "old"])
def test_the_same_sheet_again_keeps_a_newer_code_and_names_it(folder, row, cli, columns):
    item, row = row["item"], row | {"code": "CS", "note": "first"}
    sheet = write_rows(folder.parent / "ana.csv", [{name: row[name] for name in columns or row}])
    command = "code", "import", folder, sheet, "--coder", "ana"
    cli(*command)
    save(session(folder, "ana"), item, code="NE", note="second")
    status, printed = cli(*command)
    assert status == 0
    assert all(part in printed for part in (f"Row 2, {item}: Kept NE", "not CS", "--overwrite"))
    assert (stored(folder, "ana"), stored(folder, "ana", "note")) == (
        {item: "NE"},
        {item: "second"},
    )
    assert "1 changed" in cli(*command, "--overwrite")[1]
    assert stored(folder, "ana") == {item: "CS"}


def test_a_sheet_can_be_corrected_but_its_older_copy_undoes_nothing(folder, row):
    outcomes = [imported(folder, "ana", [row | {"code": code}]) for code in ("CS", "NE", "CS")]
    assert outcomes == [{"new": 1}, {"changed": 1}, {"conflict": 1}]


def test_a_sheet_changes_only_the_codes_that_it_showed(folder, row):
    save(session(folder, "ana"), row["item"], code="NE", note="on the page")
    assert imported(folder, "ana", [row | {"code": "CS", "note": "in the sheet"}]) == {
        "conflict": 1
    }
    assert stored(folder, "ana", "note") == {row["item"]: "on the page\nin the sheet"}
    fresh = next(each for each in exported(folder, "ana") if each["item"] == row["item"])
    assert imported(folder, "ana", [fresh | {"code": "CS", "note": "both"}]) == {"changed": 1}
    assert stored(folder, "ana", "note") == {row["item"]: "both"}


def test_two_sheets_of_disagreements_keep_the_first_consensus_and_both_notes(folder):
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    hers, his = (exported(folder, coder, "consensus")[0] for coder in ("ana", "ben"))
    imported(folder, "ana", [hers | {"consensus": "UNSURE", "note": "hers"}], "consensus")
    other = {"fp": "CS", "fn": "IMP"}[his["error"]]
    for _ in range(2):
        done = importing(folder, "ben", [his | {"consensus": other, "note": "his"}], "consensus")
        assert "Kept UNSURE (ana, by sheet" in done.conflicts[0]
    # A program that names no version may change the code, but removes nobody's note.
    save(session(folder, "ben"), his["item"], "consensus", code=other, note="")
    rows = tables(folder)["codings"].filter(item=his["item"])
    assert rows["consensus", "consensus_note"].unique().rows() == [(other, "hers\nhis")]


def test_a_sheet_of_the_other_kind_names_the_flag(folder, cli):
    own, _ = (code_everything(folder, coder) for coder in ("ana", "ben"))
    disputes = write_rows(folder.parent / "disputes.csv", exported(folder, "ana", "consensus"))
    status, printed = cli("code", "import", folder, disputes, "--coder", "ana")
    assert (status, "Import it with --reconcile" in printed) == (2, True)
    sheet = write_rows(folder.parent / "own.csv", own)
    assert (
        "without --reconcile"
        in cli("code", "import", folder, sheet, "--coder", "ana", "--reconcile")[1]
    )


WORDS = st.sampled_from("abcd")
WHO = st.sampled_from(["ana", "ben"])


@given(st.lists(st.tuples(WORDS, WHO, st.booleans()), max_size=6), st.data())
def test_only_a_writer_who_saw_the_stored_work_replaces_it(saved, data):
    revisions = [Revision(n, word, who, "", page) for n, (word, who, page) in enumerate(saved, 1)]
    seen, word = data.draw(st.integers(0, len(saved))), data.draw(WORDS)
    on_page, history = data.draw(st.booleans()), History(revisions, revisions)
    merged = history.merge(
        Write(author="ana", answer=word, note=word, replaces=seen, on_page=on_page)
    )
    changed = [
        now
        for before, now in zip([None, *revisions], revisions, strict=False)
        if now.version > seen and (before is None or before.value != now.value)
    ]
    if not changed:
        assert (merged.answer, merged.note, merged.conflict) == (word, word, None)
    elif on_page or any(each.on_page or each.author == "ben" for each in changed):
        assert merged.answer == history.answer
        assert history.note in merged.note.split("\n")
    # Nothing is dropped without a word.
    assert merged.conflict or (merged.answer == word and word in merged.note.split("\n"))
