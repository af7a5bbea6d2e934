"""Sheets with rows that have no label."""

import pytest

from tests.labels.samples import draw, final, posts

CELLS = {"1": 1, "0": 0, "?": "?", "s": "skip", ".": ""}


def cells(pattern):
    return dict(zip(posts(len(pattern)), map(CELLS.get, pattern), strict=True))


@pytest.mark.parametrize(
    ("pattern", "meant"),
    [
        ("..1...11..1.1...", "benign"),
        ("..1...?..1.1...", "benign"),
        (".1........1..", "benign"),
        ("000.0000.00.000", "hateful"),
    ],
)
def test_a_sheet_with_one_kind_marked_needs_to_say_what_a_blank_is(folder, give, pattern, meant):
    draw(folder, posts(len(pattern)))
    assert f"--blank {meant}" in give("ana", cells(pattern), status=2)
    assert final(folder) == {}
    assert "no label: 0" in give("ana", cells(pattern), "--blank", meant)
    filled = pattern.replace(".", str(int(meant == "hateful")))
    assert final(folder) == {item: n for item, n in cells(filled).items() if n != "?"}


def test_a_blank_replaces_neither_a_stored_label_nor_a_skip(folder, give):
    draw(folder, posts(4))
    give("ana", {"p0": 1})
    give("ana", cells(".s1."), "--blank", "benign")
    assert final(folder) == {"p0": 1, "p2": 1, "p3": 0}


@pytest.mark.parametrize(
    "pattern",
    ["0" * 12 + "." * 30, "." * 30 + "1" * 12, "0000.00000....", "01.000.10.000...", "0s0s0s0"],
)
def test_a_sheet_that_stops_part_way_or_has_a_few_gaps_is_taken(folder, give, pattern):
    draw(folder, posts(len(pattern)))
    assert "bias" not in give("ana", cells(pattern))
    assert final(folder) == {item: n for item, n in cells(pattern).items() if n in (0, 1)}


@pytest.mark.parametrize(
    ("pattern", "options"), [("01.", []), ("01s", []), ("00.", ["--blank", "skip"])]
)
def test_many_gaps_get_a_warning(folder, give, pattern, options):
    draw(folder, posts(30))
    assert "rows: 9 texts. Skipping the hard" in give("ana", cells(pattern * 10), *options)
    assert len(final(folder)) == 20
    assert "20 stored already" in give("ana", cells(pattern * 10))


def test_rows_that_were_labelled_before_are_no_gaps(folder, give):
    draw(folder, posts(21))
    give("ana", cells("0" * 20))
    assert "bias" not in give("ana", cells("1..." * 5 + "1"))
    assert sum(final(folder).values()) == 6


@pytest.mark.parametrize("rows", [12, 36])
def test_picked_rows_are_noticed_when_the_blank_ones_are_moved_or_deleted(folder, give, rows):
    draw(folder, posts(36))
    by_label = sorted(cells("1.." * 12).items(), key=lambda row: not row[1])
    assert "Every sure label is hateful" in give("ana", dict(by_label[:rows]))
