"""Coding that is under way when the audit is run again, or a code or coder gets another name."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit.coding.project import CodingProject
from modaudit.coding.workbench.session import CoderSession
from modaudit.errors import InputError
from modaudit.seeding import seeded_uniform
from tests.coding.audits import (
    MODERATORS,
    audit,
    code_everything,
    edit_codebook,
    exported,
    filled,
    imported,
    sentences,
    stored,
    tables,
    write_rows,
)

TEXTS = sentences(600)


@pytest.fixture
def folder(tmp_path):
    return audit(tmp_path / "results", TEXTS, min_items=40)


def rename(folder, old, new):
    with CodingProject.open(folder).transaction(write=True) as codings:
        codings.coders.rename(old, new)


def test_coded_errors_stay_in_a_rerun_which_reopens_no_round_and_says_what_changed(tmp_path, cli):
    texts, folder = sentences(200), tmp_path / "results"
    score = dict(zip(texts, seeded_uniform(texts, 0, "m"), strict=True))
    frame = pl.DataFrame({"text": texts, "label": [n % 2 for n in range(200)]})

    def run(threshold):
        def moderate(asked):
            return [score.get(text, 0.0) for text in asked]

        settings = {
            "store": None,
            "experiments": ["performance", "explain"],
            "explain": {"max_items": 1, "queries_per_text": 12, "embedder": "spelling"},
            "coding": {"min_items": 12, "rounds": [0.2, 0.3, 0.3]},
            "moderators": {"m": {"kind": "python", "function": moderate, "threshold": threshold}},
            "datasets": {"d": {"kind": "table", "frame": frame, "label": "label"}},
        }
        return modaudit.run(settings, out=folder)

    run(0.5)
    coded = {r["item"]: r for coder in ("ana", "ben") for r in code_everything(folder, coder)}
    before = tables(folder)["agreement"]
    still = {item for item, r in coded.items() if (score[r["text"]] > 0.75) == (r["error"] == "fp")}
    with pytest.warns(UserWarning, match="New errors to code|Coded items that") as said:
        results = run(0.75)
    assert f"sample of errors: {len(coded) - len(still)}." in str(said[0].message)

    assert results.coding_sample["kept"].sum() > 0
    assert set(results.codings.filter("in_sample")["item"]) == still
    assert set(results.coding_sample["item_id"]) <= set(results.explanations["item_id"])
    new = [r for coder in ("ana", "ben") for r in exported(folder, coder) if not r["code"]]
    assert {row["round"] for row in new} == {"4"}
    assert tables(folder)["agreement"].equals(before)
    assert cli("bundle", folder)[0] == 0
    status, printed = cli("verify", tmp_path / "results.zip")
    assert (status, "Not confirmed" in printed) == (0, False), printed


def test_kept_items_do_not_tilt_the_shares_towards_the_earlier_errors(tmp_path):
    """The first run's errors have one cause, and those that a higher threshold adds another."""
    misses, unweighted = [], []
    for trial in range(8):
        texts = [f"{trial}: {text}" for text in sentences(400)]
        score = dict(zip(texts, seeded_uniform(texts, 0, MODERATORS[0]), strict=True))
        folder = tmp_path / str(trial) / "results"
        for threshold, code in ((0.3, "IMP"), (0.9, "NE-FN")):
            audit(folder, texts, threshold=threshold, coders=1, min_items=50, explained=False)
            rows = [r for r in exported(folder, "ana") if r["error"] == "fn" and not r["code"]]
            if code == "NE-FN":
                notes = tables(folder)["code_shares"].filter(error="fn")["note"]
                assert set(notes) == {"leaves out a part of the errors that has no code yet"}
            imported(folder, "ana", [row | {"code": code} for row in rows])
        truth = np.mean([score[text] <= 0.3 for text in texts[1::2] if score[text] <= 0.9])
        found = tables(folder)
        misses.append(found["code_shares"].filter(code="IMP")["estimate"][0] - truth)
        unweighted.append((found["codings"]["code"] == "IMP").mean() - truth)
    assert abs(np.mean(misses)) < 0.05
    assert np.mean(unweighted) > 0.2


def test_a_round_that_one_coder_has_finished_gets_no_new_items(folder):
    rows = exported(folder, "ana")
    imported(folder, "ana", [filled("ana", row) for row in rows if row["round"] in "12"])
    audit(folder, TEXTS, min_items=100)
    sizes = Counter(row["round"] for row in exported(folder, "ben"))
    assert (sizes["1"], sizes["2"], sizes["3"]) == (8, 8, 20)


@pytest.mark.parametrize(
    "edits",
    [
        [('code = "UNSURE"', 'code = "UNCLEAR"\nwas = ["UNSURE"]')],
        [('code = "UNSURE"', 'code = "UNCLEAR"')],
        [('code = "UNSURE"', 'code = "OTHER"'), ('code = "NE"', 'code = "NE"\nwas = ["UNSURE"]')],
    ],
    ids=["with was", "without was", "merged"],
)
def test_renaming_unsure_leaves_the_kappas(folder, edits):
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    before = tables(folder)["agreement"]
    assert before["unsure"].sum() > 0
    for old, new in edits:
        edit_codebook(folder, old, new, 2)
    assert tables(folder)["agreement"].equals(before)


def test_a_merge_that_raises_a_finished_kappa_is_stated_beside_it(folder, cli):
    for coder, code in (("ana", "CS"), ("ben", "DE")):
        rows = [r for r in exported(folder, coder) if r["round"] == "3"]
        own = [r | {"code": code if r["error"] == "fp" else "IMP"} for r in rows]
        imported(folder, coder, [own[0] | {"code": "NE"}, *own[1:]])
    edit_codebook(folder, 'code = "DE"', 'code = "SPARE"')
    edit_codebook(folder, 'code = "CS"', 'code = "CS"\nwas = ["DE"]')
    printed = cli("code", "rename", folder, "ana", "Ana")[1]
    cli("export", folder, "--format", "markdown", "--out", folder / "paper.md")
    files = [(folder / name).read_text(encoding="utf-8") for name in ("report.html", "paper.md")]
    for said in (printed, *files):
        assert "counts as one code: CS and DE" in said


def test_unsure_under_its_new_name_is_left_out_too(folder):
    code_everything(folder, "ana")
    edit_codebook(folder, 'code = "UNSURE"', 'code = "UNCLEAR"\nwas = ["UNSURE"]', 2)
    imported(folder, "ben", [row | {"code": "unclear"} for row in exported(folder, "ben")])
    assert tables(folder)["agreement"]["n", "unsure"].unique().rows() == [(0, 4)]


def test_a_code_renamed_without_was_is_pointed_out(folder, cli):
    rows = code_everything(folder, "ana")
    edit_codebook(folder, 'code = "SOS"', 'code = "TERM"')
    sheet = write_rows(folder.parent / "ana.csv", rows)
    printed = [
        cli("code", verb, folder, sheet, "--coder", "ana")[1] for verb in ("import", "export")
    ]
    page = CoderSession(CodingProject.open(folder), "ana")
    for said in (*printed, *page.state()["notices"]):
        assert 'add was = ["SOS"]' in said
    edit_codebook(folder, 'code = "TERM"', 'code = "TERM"\nwas = ["SOS"]')
    assert page.state()["notices"] == []


def test_that_warning_gives_away_no_code_of_a_hidden_round(folder):
    row = next(row for row in exported(folder, "ana") if row["round"] == "2")
    imported(folder, "ana", [row | {"code": "DA"}])
    edit_codebook(folder, 'code = "DA"', 'code = "DIALECT"')
    (hers,), (his,) = (CoderSession(CodingProject.open(folder), c).notices for c in ("ana", "ben"))
    assert ('"DA"' in hers, '"DA"' in his, "no longer in" in his) == (True, False, True)


def test_a_sheet_from_before_a_renaming_goes_to_the_same_seat(folder):
    rows = [filled("anna", row) for row in exported(folder, "anna")]
    rename(folder, "anna", "ana")
    with pytest.raises(InputError, match=r'"anna" is now called "ana"\. Use --coder "ana"'):
        imported(folder, "anna", rows)
    with pytest.raises(InputError, match='Import it with --coder "ana"'):
        imported(folder, "ben", rows)
    assert imported(folder, "ana", rows) == {"new": len(rows)}
    assert stored(folder, "ana") == {row["item"]: row["code"] for row in rows}
    assert exported(folder, "ben")  # the second seat is still free
    rename(folder, "ben", "anna")  # and the name can go to someone else
    assert exported(folder, "anna")


def test_a_listed_coder_gets_her_name_back_from_someone_who_took_it_by_mistake(tmp_path):
    folder = audit(tmp_path / "results", TEXTS, coders=["ana", "ben"])
    exported(folder, "ana")
    rename(folder, "ana", "ben")
    assert exported(folder, "ana")


def test_round_1_has_one_code_which_every_sheet_shows(folder):
    ana, ben = ([r for r in exported(folder, c) if r["round"] == "1"] for c in ("ana", "ben"))
    ana, ben = ana[:2], ben[:2]
    imported(folder, "ana", [row | {"code": "CS"} for row in ana])
    assert imported(folder, "ben", [row | {"code": "NE"} for row in ben]) == {"conflict": 2}
    ben = exported(folder, "ben")[:2]
    assert [row["code"] for row in ben] == ["CS", "CS"]

    imported(folder, "ben", [ben[0] | {"code": "NE"}])
    imported(folder, "ana", [exported(folder, "ana")[0] | {"code": "", "note": "a remark"}])
    assert [row["code"] for row in exported(folder, "ana")[:2]] == ["NE", "CS"]
    imported(folder, "ana", [exported(folder, "ana")[1] | {"code": "NE"}])
    shares = tables(folder)["code_shares"].filter(pl.col("estimate") > 0, dataset="data")
    assert shares["code", "estimate", "n"].rows() == [("NE", 1, 2)]
