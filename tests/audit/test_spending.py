import io
import re

import pytest

import modaudit
from modaudit.audit.inputs import prepare
from tests.audits import write_audit
from tests.standins import StandIn

NO_EXPLAIN = ["performance", "counterfactual"]


@pytest.fixture
def service(monkeypatch):
    with StandIn("http") as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def audit_file(tmp_path, comments, service):
    comments.write_csv(tmp_path / "comments.csv")

    def write(moderator=None, dataset=None, **settings):
        table = {"kind": "table", "path": "comments.csv", "label": "label", "group": "group"}
        return write_audit(
            tmp_path,
            **{"experiments": NO_EXPLAIN} | settings,
            moderators={
                "paid": service.settings(**{"price": 1.0, "rate": 2000} | (moderator or {}))
            },
            datasets={"mine": table | (dataset or {})},
        )

    return write


def planned_texts(output):
    return int(re.search(r"In all: (?:at most )?([\d,]+) texts", output)[1].replace(",", ""))


def test_the_plan_is_what_is_then_sent(cli, audit_file, service):
    path = audit_file()
    status, output = cli("plan", path)
    assert (status, service.calls) == (0, [])
    # 80 rows, and the twins "christian", "straight" and "abled" of 20 sentences.
    assert planned_texts(output) == 140
    assert "$0.14" in output and "127.0.0.1" in output

    assert cli("run", path, "--yes")[0] == 0
    assert len(service.answered) == 140
    assert planned_texts(cli("plan", path)[1]) == 0
    assert cli("run", audit_file({"threshold": 0.8}))[0] == 0
    assert len(service.answered) == 140


@pytest.mark.parametrize("precision", [{}, {"precision": 0.3}])
def test_an_open_ended_plan_is_a_ceiling_and_then_zero(cli, audit_file, service, precision):
    explain = {"max_items": 3, "queries_per_text": 12, "embedder": "spelling"}
    path = audit_file(
        experiments=[*NO_EXPLAIN, "explain"], explain=explain, coding={"share": 0}, **precision
    )
    ceiling = planned_texts(cli("plan", path)[1])
    assert cli("run", path, "--yes")[0] == 0
    assert 0 < len(service.answered) <= ceiling
    assert planned_texts(cli("plan", path)[1]) == 0


@pytest.mark.parametrize(("typed", "status", "sent"), [("", 2, 0), ("n\n", 3, 0), ("y\n", 0, 140)])
def test_a_run_that_costs_money_asks_first(
    cli, audit_file, service, monkeypatch, typed, status, sent
):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert (cli("run", audit_file())[0], len(service.answered)) == (status, sent)


def test_python_spends_only_when_told_to(audit_file, service):
    with pytest.raises(modaudit.InputError, match=r"\$0.14.*yes=True"):
        modaudit.run(audit_file())
    assert service.calls == []


def test_a_forgotten_label_is_pointed_out_before_any_money_is_spent(cli, audit_file, service):
    path = audit_file()
    path.write_text(path.read_text().replace('"label" = "label", ', ""))
    for command in ("plan", "run"):
        assert 'add label = "label"' in cli(command, path)[1]
    assert service.calls == []


def test_an_unknown_price_never_counts_as_zero(cli, audit_file, service):
    path = audit_file(budget={"max_cost": 5.0})
    path.write_text(re.sub(r',? ?"price" = 1.0', "", path.read_text()))
    status, output = cli("run", path, "--yes")
    assert (status, service.calls, "price" in output) == (2, [], True)


def test_a_proposed_sample_fits_the_budget(cli, audit_file, service):
    budget = {"max_cost": 0.08}
    size = int(re.search(r"sample = (\d+)", cli("plan", audit_file(budget=budget))[1])[1])
    assert cli("run", audit_file(dataset={"sample": size}, budget=budget))[0] == 0
    assert 70 <= len(service.answered) <= 80


def test_the_plan_shows_how_many_more_rows_fit_without_explanations(cli, audit_file, service):
    budget = {"max_cost": 0.12}
    every = ["performance", "counterfactual", "explain"]
    explain = {"max_items": 2, "queries_per_text": 16}
    path = audit_file(budget=budget, experiments=every, explain=explain, coding={"share": 0})
    output = cli("plan", path)[1]
    explained, unexplained = map(int, re.findall(r"sample = (\d+)", output))
    assert explained < unexplained
    assert 'experiments = ["performance", "counterfactual"]' in output
    assert cli("run", audit_file(dataset={"sample": unexplained}, budget=budget))[0] == 0


def test_the_budget_stops_a_run_and_a_larger_one_resumes_it(cli, audit_file, service, tmp_path):
    for _ in range(2):
        assert cli("run", audit_file(budget={"max_cost": 0.04}))[0] == 3
        assert len(service.answered) == 40
    assert modaudit.Results.read(tmp_path / "results").manifest.partial
    assert cli("run", audit_file(budget={"max_cost": 1.0}))[0] == 0
    assert len(service.answered) == len(set(service.answered)) == 140


def elsewhere(comments, **dataset):
    """Only ever prepared, never run."""
    return modaudit.Audit(
        moderators={
            "far": {"kind": "openai", "base_url": "https://moderation.invalid/v1"},
            "here": len,
        },
        datasets={
            "mine": {"frame": comments, **dataset},
            "probes": {"kind": "probes", "sample": 40},
        },
    )


def test_own_texts_need_send_to(comments):
    with pytest.raises(modaudit.InputError, match=r'moderation.invalid.*send_to = \["far"\]'):
        prepare(elsewhere(comments))
    assert prepare(elsewhere(comments, send_to=[])).data.assigned == {
        "far": ["probes"],
        "here": ["mine", "probes"],
    }
    assert prepare(elsewhere(comments, send_to=["far"])).data.assigned["far"] == ["mine", "probes"]


def test_own_texts_need_send_to_for_a_cluster_too(comments):
    audit = elsewhere(comments, send_to=["far"])
    assert prepare(audit, cluster="tcp://cluster.invalid:8786").data.assigned["here"] == ["probes"]
    assert prepare(audit, cluster="127.0.0.1:8786").data.assigned["here"] == ["mine", "probes"]


@pytest.mark.parametrize(
    ("kind", "day"), [("perspective", "2026-12-31"), ("azure-content-moderator", "2027-03-15")]
)
def test_the_end_of_a_service_is_announced(cli, tmp_path, monkeypatch, kind, day):
    with StandIn(kind) as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        path = write_audit(
            tmp_path,
            experiments=["performance"],
            moderators={"old": stand_in.settings(rate=1000)},
            datasets={"probes": {"kind": "probes", "sample": 20}},
        )
        assert day in cli("plan", path)[1]
        assert day in cli("run", path, "--yes")[1]


def test_a_function_with_a_price_is_asked_only_when_told_to(tmp_path):
    asked = []

    def paid(texts):
        asked.extend(texts)
        return [0.3] * len(texts)

    audit = {
        "experiments": ["performance"],
        "store": str(tmp_path / "scores.sqlite"),
        "moderators": {"paid": {"kind": "python", "function": paid, "price": 5.0, "version": "1"}},
        "datasets": {"probes": {"kind": "probes", "sample": 100}},
    }
    with pytest.raises(modaudit.InputError, match=r"\$0.50.*yes=True"):
        modaudit.run(audit)
    assert asked == []
    assert modaudit.run(audit, yes=True).manifest.moderators["paid"].cost == pytest.approx(0.5)
