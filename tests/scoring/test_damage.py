"""A store that is absent, or whose answers are damaged."""

import sqlite3
import struct
from contextlib import closing

import pytest

from modaudit import InputError
from tests.audits import write_audit
from tests.scoring.support import Counting, ask, audit, numbered, scores, statuses
from tests.standins import hashed_score

TEXTS = numbered(6)
EXPECTED = [hashed_score(text) for text in TEXTS]


def execute(store, statement, *values):
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute(statement, values)


def last_score(value):
    return "scores", struct.pack("<3d", *EXPECTED[:2], value), 1


def form(text):
    return "form", text, 3


DAMAGE = {
    "a score of 8": last_score(8.0),
    "a negative score": last_score(-0.5),
    "NaN": last_score(float("nan")),
    "a verdict of 7": ("verdicts", b"\xff\xff\x07", 1),
    "short scores": ("scores", struct.pack("<2d", 0.5, 0.5), 3),
    "a cut score": ("scores", bytes(23), 3),
    "long scores": ("scores", bytes(32), 3),
    "text for scores": ("scores", "x" * 24, 3),
    "short verdicts": ("verdicts", b"\xff", 3),
    "a number for verdicts": ("verdicts", 5, 3),
    "cut digests": ("digests", bytes(40), 3),
    "no time": ("time", "yesterday", 3),
    "an endless time": ("time", 1e300, 3),
    "no form": ("form", 99, 3),
    "no JSON": form("{"),
    "no object": form("[]"),
    "another status": form('{"status": "fine", "model": null, "categories": ["score"]}'),
    "a numbered category": form('{"status": "ok", "model": null, "categories": [1]}'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_answer_is_never_used_and_is_asked_again(store, damage):
    column, value, lost = DAMAGE[damage]
    settings = Counting().settings()
    ask(store, settings, TEXTS[:3])
    ask(store, settings, TEXTS)
    if column == "form" and isinstance(value, str):
        execute(store, "INSERT INTO forms VALUES (2, ?)", value)
        value = 2
    execute(store, f"UPDATE blocks SET {column} = ? WHERE id = 1", value)

    answers, scorer = ask(store, settings, TEXTS, offline=True)
    assert scores(answers) == EXPECTED[: 3 - lost] + [None] * lost + EXPECTED[3:]
    assert statuses(answers).count("not_asked") == lost
    assert f"holds {lost} damaged answer" in scorer.usage().warnings[0]

    answers, scorer = ask(store, settings, TEXTS)
    assert (scores(answers), scorer.usage().queries) == (EXPECTED, lost)
    assert ask(store, settings, TEXTS)[1].usage().warnings == ()


@pytest.mark.parametrize("statement", ["DROP TABLE forms", "UPDATE snapshots SET name = x'ff00fe'"])
def test_damaged_tables_get_a_message(store, statement):
    ask(store, Counting().settings(), TEXTS)
    execute(store, statement)
    with pytest.raises(InputError, match=r"damaged.*Restore"):
        ask(store, Counting().settings(), TEXTS)


@pytest.mark.parametrize(
    ("store", "snapshot", "message"),
    [
        ("typo/scores.sqlite", "first", "does not exist"),
        ("empty.sqlite", "first", "is empty"),
        ("scores.sqlite", "frist", 'Did you mean "first"'),
    ],
)
def test_offline_without_the_answers_creates_nothing(
    cli, serve, tmp_path, store, snapshot, message
):
    settings = serve("openai").settings()
    ask(tmp_path / "scores.sqlite", settings, TEXTS, snapshot="first")
    (tmp_path / "empty.sqlite").touch()
    path = write_audit(
        tmp_path, store=store, moderators={"m": settings}, datasets={"d": {"kind": "probes"}}
    )
    before = sorted(tmp_path.rglob("*"))
    status, output = cli("run", path, "--offline", "--snapshot", snapshot)
    assert (status, message in output) == (2, True), output
    assert sorted(tmp_path.rglob("*")) == before


def test_offline_needs_no_store_where_nothing_is_stored(store):
    results = audit(Counting(), TEXTS, store=store, offline=True)
    assert (results.scores["score"].to_list(), store.exists()) == (EXPECTED, False)
