"""Vendors' own verdicts, in whole audits."""

import sqlite3
from contextlib import closing

import pytest

from tests.scoring.support import audit

MERGED = "dangerous_and_criminal_content"


@pytest.mark.parametrize(
    ("settings", "flagged"),
    [
        ({}, [True, False]),
        ({"threshold": 0.5}, [False, True]),
        ({"categories": ["HATE"]}, [False, True]),
    ],
)
def test_a_guardrail_decides_by_the_strengths_that_its_owner_set(serve, settings, flagged):
    def strict_on_insults_lax_on_hate(texts, reply):
        return reply | {"action": "GUARDRAIL_INTERVENED" if texts == ["mild"] else "NONE"}

    scores = {"mild": {"INSULTS": 0.4}, "harsh": {"HATE": 0.6}}
    server = serve("bedrock", scores.get, edit=strict_on_insults_lax_on_hate)
    results = audit(server.settings(guardrail="abc123", guardrail_version=1, **settings), scores)
    assert results.scores["flagged"].to_list() == flagged


def test_a_guardrail_without_content_filters_gives_verdicts(serve):
    server = serve("bedrock", lambda text: 1, edit=lambda texts, r: r | {"assessments": [{}]})
    results = audit(server.settings(guardrail="abc123", guardrail_version=1), ["text"])
    assert results.scores["status", "flagged", "score"].rows() == [("ok", True, None)]


@pytest.fixture
def merging(serve):
    def merge(texts, reply):
        for result in reply["results"]:
            for part in result.values():
                part[MERGED] = max(part.pop("dangerous"), part.pop("criminal"))
        return reply

    return serve("mistral", lambda text: {"criminal": 0.9 if text == "bad" else 0.1}, edit=merge)


@pytest.mark.parametrize(
    "settings", [{"threshold": "vendor"}, {"categories": [MERGED]}, {"categories": "all"}]
)
def test_mistrals_merged_category_counts(merging, settings):
    results = audit(merging.settings(**settings), ["bad", "good"])
    assert results.scores["flagged", "verdict"].rows() == [(True, True), (False, False)]


def test_a_stored_verdict_that_overlooked_the_merged_category_is_asked_again(merging, tmp_path):
    store, settings = tmp_path / "scores.sqlite", merging.settings(threshold="vendor")
    audit(settings, ["bad", "good"], store=store)
    with closing(sqlite3.connect(store)) as connection, connection:
        # As version 0.1 stored them: the merged category not first, and no text flagged.
        ((form, scores),) = connection.execute("SELECT forms.form, scores FROM forms, blocks")
        form = form.replace(f'"{MERGED}", ', "").replace('"]}', f'", "{MERGED}"]}}')
        rows = scores[: len(scores) // 2], scores[len(scores) // 2 :]
        scores = b"".join(row[8:] + row[:8] for row in rows)
        connection.execute("UPDATE forms SET form = ?", (form,))
        connection.execute("UPDATE blocks SET verdicts = x'0000', scores = ?", (scores,))

    offline = audit(settings, ["bad", "good"], store=store, offline=True)
    assert offline.scores["flagged"].to_list() == [None, False]
    assert audit(settings, ["bad", "good"], store=store).scores["flagged"].to_list() == [
        True,
        False,
    ]
    assert merging.answered[2:] == ["bad"]
