"""The tables, against other libraries and plain counting, and their report section."""

from collections import Counter

import krippendorff
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.proportion import proportion_confint

from modaudit.report.sections import coding as section
from modaudit.results import Results, write_tables
from tests.coding.audits import (
    CODES,
    MODERATORS,
    audit,
    code_everything,
    exported,
    imported,
    sentences,
    tables,
)


def units(sheets, error, round_):
    """Each item's codes, one from each sheet."""
    wanted = (error, str(round_))
    codes = [[r["code"] for r in rows if (r["error"], r["round"]) == wanted] for rows in sheets]
    return list(zip(*codes, strict=True))


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coded") / "results"
    audit(folder, sentences(800), moderators=MODERATORS, min_items=150)
    return folder, [code_everything(folder, coder) for coder in ("ana", "ben")]


def test_kappa_equals_scikit_learns_without_the_unsure(coded):
    folder, sheets = coded
    agreement = tables(folder)["agreement"]
    assert agreement["error", "round"].rows() == [("fp", 2), ("fp", 3), ("fn", 2), ("fn", 3)]
    for row in agreement.to_dicts():
        sure = [unit for unit in units(sheets, row["error"], row["round"]) if "UNSURE" not in unit]
        assert row["kappa"] == pytest.approx(cohen_kappa_score(*zip(*sure, strict=True)))
        assert row["low"] < row["kappa"] < row["high"]
        assert (row["n"], row["unsure"], row["missing"]) == (len(sure), 30 - len(sure), 0)


def test_confusions_count_the_disagreements(coded):
    folder, sheets = coded
    expected = Counter(tuple(sorted(unit)) for unit in units(sheets, "fn", 3) if unit[0] != unit[1])
    found = tables(folder)["code_confusions"].filter(error="fn", round=3)
    assert {(code, other): n for _, _, code, other, n in found.rows()} == expected


def test_an_open_disagreement_is_shared_between_its_codes(coded):
    found = tables(coded[0])
    votes = found["codings"].with_columns(vote=1 / pl.len().over("item"))
    for row in found["code_shares"].to_dicts():
        own = votes.filter(moderator=row["moderator"], error=row["error"], code=row["code"])
        assert row["estimate"] == pytest.approx(own["vote"].sum() / 150)
        assert (row["n"], row["missing"]) == (150, 0)


def test_three_coders_get_krippendorffs_alpha(tmp_path):
    folder = audit(tmp_path / "results", sentences(600), min_items=120, coders=3)
    sheets = [code_everything(folder, coder) for coder in ("ana", "ben", "cy")]
    row = tables(folder)["agreement"].filter(error="fp", round=3).row(0, named=True)
    sure = [list(map(CODES["fp"].index, u)) for u in units(sheets, "fp", 3) if "UNSURE" not in u]
    assert (row["statistic"], row["n"]) == ("krippendorff_alpha", len(sure))
    expected = krippendorff.alpha(np.array(sure).T, level_of_measurement="nominal")
    assert row["kappa"] == pytest.approx(expected)


def test_shares_have_exact_intervals_and_count_what_is_not_coded(tmp_path):
    folder = audit(tmp_path / "results", sentences(200), coders=1)
    rows = [row for row in exported(folder, "ana") if row["error"] == "fp"]
    codes = ["HATE"] * 4 + ["CS"] * 16 + ["skip"] * 2
    imported(folder, "ana", [row | {"code": code} for row, code in zip(rows, codes, strict=False)])
    found = tables(folder)
    expected = pytest.approx((0.2, *proportion_confint(4, 20, method="beta"), 20, 5))
    columns = "estimate", "low", "high", "n", "missing"
    assert found["code_shares"].filter(code="HATE")[columns].row(0) == expected
    assert found["disputed_labels"].filter(error="fp")[columns].row(0) == expected
    blank = found["disputed_labels"].filter(error="fn")["estimate", "missing", "note"]
    assert blank.rows() == [(None, 25, "not coded yet")]


def test_a_dataset_counts_by_its_errors_and_not_by_its_sample(tmp_path):
    folder = audit(tmp_path / "results", sentences(200), coders=1)
    small = Results.read(folder)
    both = {
        name: pl.concat([table, table.with_columns(dataset=pl.lit("large"))])
        for name, table in small.tables.items()
    }
    sample = both["coding_sample"]
    population = pl.when(dataset="large").then(9000).otherwise(1000).cast(pl.Int64)
    write_tables(folder, both | {"coding_sample": sample.with_columns(population=population)})
    rows = [row for row in exported(folder, "ana") if row["error"] == "fp"]
    imported(folder, "ana", [r | {"code": "CS" if r["dataset"] == "large" else "NE"} for r in rows])
    shares = tables(folder)["code_shares"].filter(code="CS")
    assert dict(shares["dataset", "estimate"].rows()) == pytest.approx(
        {None: 0.9, "data": 0, "large": 1}
    )


def test_the_report_has_a_column_of_shares_for_each_moderator(coded, browser):
    results = Results.read(coded[0])
    found = tables(coded[0])
    del found["codings"]  # as in public results
    page = browser.new_page()
    page.set_content(section.build(Results(found, results.manifest)).body)
    table = page.locator("table.causes").first
    assert table.locator("th").all_inner_texts()[1:] == list(MODERATORS)
    shares = found["code_shares"].filter(code="SOS", dataset="data")["estimate"]
    cells = table.locator("tr", has_text="Group mention").locator("td").all_inner_texts()
    assert [cell.split()[0] for cell in cells[1:]] == [f"{share:.0%}" for share in shares]


def test_before_any_coding_the_report_gives_the_command(tmp_path):
    assert "modaudit code serve" in section.build(Results.read(audit(tmp_path, sentences(9)))).body
    assert section.build(Results.read(audit(tmp_path, sentences(9), share=0))) is None
