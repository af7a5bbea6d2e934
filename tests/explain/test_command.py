import io
import re
import subprocess
import sys

import pytest

from modaudit.audit import Audit
from modaudit.cli.explaining import choose_moderators
from tests.audits import frame, write_audit
from tests.explain.games import SENTENCE, brute_force, toy_score
from tests.standins import StandIn

SHORT = "kind zorblax people"


@pytest.fixture
def service(monkeypatch):
    with StandIn("http", toy_score) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def audit_file(tmp_path, service):
    def write(moderator=None, **settings):
        moderators = {"paid": service.settings(**{"price": 1.0} | (moderator or {}))}
        datasets = {"never_loaded": {"kind": "table", "path": "absent.csv"}}
        return write_audit(tmp_path, **{"moderators": moderators, "datasets": datasets} | settings)

    return write


def test_it_prints_exact_values_and_stores_the_answers(cli, audit_file, service):
    status, output = cli("explain", audit_file(), SHORT, "--yes")
    assert (status, len(service.answered)) == (0, 8)
    for word, value in zip(SHORT.split(), brute_force(SHORT), strict=True):
        assert re.search(rf"{word} +{re.escape(f'{value:+.3f}')}", output)
    assert '"paid" flags the text' in output

    status, again = cli("explain", audit_file(), SHORT)
    assert (status, len(service.answered)) == (0, 8)
    assert again.partition("0 texts sent")[0] == output.partition("8 texts sent")[0]
    assert cli("explain", audit_file(), SHORT, "--offline") == (0, again)
    assert len(service.answered) == 8


def test_words_are_coloured_and_escapes_in_the_text_are_not_obeyed(cli, audit_file, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    output = cli("explain", audit_file(), "\x1b[2J[bold] kind zorblax", "--yes")[1]
    assert "48;5;203mzorblax" in output
    assert re.search("48;5;(195|153)mkind", output)
    assert "\x1b[2J" not in output
    assert "[bold]" in output


@pytest.mark.parametrize(("typed", "status", "sent"), [("y\n", 0, 30), ("n\n", 3, 0), ("", 2, 0)])
def test_it_asks_before_spending_and_quotes_what_it_sends(
    cli, audit_file, service, monkeypatch, typed, status, sent
):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    ended, output = cli("explain", audit_file(), SENTENCE, "--queries", 30)
    assert (ended, len(service.answered)) == (status, sent)
    assert "up to 30 texts and costs up to $0.03" in output


def test_the_budget_stops_it_and_nothing_is_paid_twice(cli, audit_file, service):
    arguments = SENTENCE, "--queries", 30
    status, output = cli("explain", audit_file(budget={"max_cost": 0.02}), *arguments)
    assert (status, len(service.answered)) == (3, 20)
    assert "gave no explanation" in output
    assert cli("explain", audit_file(budget={"max_cost": 1.0}), *arguments)[0] == 0
    assert len(service.answered) == len(set(service.answered)) == 30


def test_offline_sends_nothing(cli, audit_file, service):
    status, output = cli("explain", audit_file(), SENTENCE, "--offline")
    assert (status, service.calls) == (3, [])
    assert "without --offline" in output


def test_a_run_sends_what_its_plan_said_and_the_command_reuses_it(
    cli, audit_file, service, tmp_path
):
    texts = [SENTENCE, SHORT, "what an awful day it has been for all of us here"]
    frame(texts, label=[1, 0, 1]).write_csv(tmp_path / "texts.csv")
    settings = {
        "datasets": {"mine": {"kind": "table", "path": "texts.csv", "label": "label"}},
        "explain": {"embedder": "spelling"},
    }
    assert cli("run", audit_file(experiments=["performance"], **settings), "--yes")[0] == 0
    path = audit_file(experiments=["explain"], **settings)
    planned = int(re.search(r"at most (\d+) texts", cli("plan", path)[1])[1])
    assert cli("run", path, "--yes")[0] == 0
    assert len(service.answered) == 3 + planned > 40
    status, output = cli("explain", path, texts[2])
    assert (status, len(service.answered)) == (0, 3 + planned)
    assert "0 texts sent" in output


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ([" "], 0, "no words"),
        (["?!"], 0, "Exact, from 2 queries"),
        (["w " * 600, "--queries", 20], 0, "Phrase"),
        ([SENTENCE, "--queries", 6], 0, "unreliable"),
        (["caf\udce9"], 2, "not valid UTF-8"),
        ([SHORT, "--moderator", "payd"], 2, '"paid"'),
        ([SHORT, "--language", "?"], 2, "not a language"),
        ([SHORT, "--language", "German"], 2, "unsupported language"),
    ],
)
def test_odd_input(cli, audit_file, arguments, status, said):
    ended, output = cli("explain", audit_file({"languages": ["en"]}), "--yes", *arguments)
    assert ended == status
    assert said in output


def test_a_refused_text_costs_no_masked_ones(cli, audit_file, service):
    service.refuse = lambda text: text == SENTENCE
    assert cli("explain", audit_file(), SENTENCE, "--yes")[0] == 2
    assert not any("[MASK]" in text for text in service.answered)


@pytest.mark.parametrize(
    ("dataset", "names", "chosen"),
    [
        ({}, [], ["here"]),
        ({"send_to": []}, [], ["here"]),
        ({"send_to": ["far"]}, [], ["far", "here"]),
        ({}, ["far"], ["far"]),
    ],
)
def test_a_host_that_may_not_see_the_data_must_be_named(dataset, names, chosen):
    moderators = {
        "far": {"kind": "openai", "base_url": "https://moderation.invalid"},
        "here": {"kind": "profanity"},
        "old": {"kind": "recorded", "path": "old.csv", "text": "text", "scores": ["score"]},
    }
    datasets = {"mine": {"kind": "table", "path": "texts.csv"} | dataset}
    audit = Audit.parse({"moderators": moderators, "datasets": datasets}, where="The audit")
    assert [one.name for one in choose_moderators(audit, names, print)] == chosen


def test_its_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "modaudit", "explain", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--moderator" in done.stdout
    assert not re.search(r"\| +(numpy|polars|sklearn|scipy|torch)\b", done.stderr)
