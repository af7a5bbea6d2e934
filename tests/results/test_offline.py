"""An offline run never replaces answers by `not_asked`."""

import pytest

import modaudit
from tests.audits import frame

ROWS = frame([f"The gay baker number {n} is kind" for n in range(40)], label=[0, 1] * 20)


@pytest.fixture
def run(tmp_path):
    def run(store="a.sqlite", version="1", name="m", rows=ROWS, what="performance", **options):
        model = {"function": lambda texts: [0.2] * len(texts), "version": version}
        audit = {"experiments": [what], "store": tmp_path / store, "moderators": {name: model}}
        options = {"out": tmp_path / "out"} | options
        return modaudit.run(audit | {"datasets": {"d": rows}}, **options)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"store": "b.sqlite"}, r"40 answers.*store \S*a\.sqlite, and this run read \S*b\.sq"),
        ({}, {"snapshot": "june"}, r'40 answers.*snapshot "may", and this run read "june"'),
        ({}, {"version": "2", "snapshot": "may"}, r'40 answers.*a setting of "m"'),
        ({}, {"store": "b.sqlite", "name": "renamed"}, "40 answers"),
        ({"public": True}, {"snapshot": "june"}, "40 answers"),
        ({"what": "counterfactual"}, {"snapshot": "june"}, "answers that this offline run"),
    ],
    ids=["store", "snapshot", "setting", "renamed", "public", "twins"],
)
def test_a_run_that_would_lose_answers_is_refused(run, tmp_path, first, second, message):
    run(**first, snapshot="may")
    for store in ("a.sqlite", "b.sqlite"):  # each has a few answers, of another snapshot
        run(store, rows=ROWS.head(1), version="other", snapshot="june", out=None)
    before = contents(tmp_path / "out")
    with pytest.raises(modaudit.InputError, match=message):
        run(**first, **second, offline=True)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("public", [False, True])
def test_losing_a_part_is_refused_too(run, public):
    run(snapshot="may", public=public)
    run(rows=ROWS.head(15), snapshot="june", out=None)
    with pytest.raises(modaudit.InputError, match="holds 25 answers"):
        run(offline=True, public=public)


def test_new_rows_without_answers_lose_nothing(run, tmp_path):
    run(rows=ROWS.head(30))
    with pytest.warns(UserWarning, match="partial"):
        run(offline=True)
    statuses = modaudit.Results.read(tmp_path / "out").scores["status"]
    assert dict(statuses.value_counts().rows()) == {"ok": 30, "not_asked": 10}
