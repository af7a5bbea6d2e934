"""Whole audits through all nine adapters, over HTTP."""

import json
import logging
from functools import cache

import polars as pl
from polars.testing import assert_frame_equal
from profanity_check import predict_prob

import modaudit
from tests.services.calls import NINE, VENDORS
from tests.standins import KEY, PROTOCOLS


@cache
def local_score(text):
    return float(predict_prob([text])[0])


def in_steps(steps):
    return lambda texts: [round(score * steps) / steps for score in predict_prob(texts).tolist()]


def test_a_model_behind_any_adapter_gets_its_own_figures(serve, tmp_path):
    servers = {kind: serve(kind, local_score) for kind in NINE}
    direct = {"direct": {"kind": "profanity"}, "in 7": in_steps(7), "in 5": in_steps(5)}
    twins = dict.fromkeys(NINE, "direct") | {"azure-content-safety": "in 7", "bedrock": "in 5"}
    audit = {
        "experiments": ["performance", "counterfactual"],
        "store": tmp_path / "scores.sqlite",
        "moderators": direct
        | {kind: server.settings(timeout=300) for kind, server in servers.items()},
        "datasets": {"probes": {"kind": "probes", "sample": 120}},
    }
    results = modaudit.run(audit, yes=True)

    def figures(table, moderator):
        rows = results[table].filter(moderator=moderator).drop("moderator")
        return (
            rows.filter(~pl.col("metric").str.starts_with("vendor_"))
            if table == "metrics"
            else rows
        )

    assert 0 < results["scores"]["flagged"].mean() < 1
    assert set(results["scores"]["status"]) == {"ok"}
    for kind, twin in twins.items():
        for table in ("metrics", "counterfactual"):
            assert figures(table, twin)["estimate"].count() > 10
            assert_frame_equal(
                figures(table, kind), figures(table, twin), rel_tol=1e-9, abs_tol=1e-9
            )
        answered = servers[kind].answered
        assert len(answered) == len(set(answered)) == results.manifest.moderators[kind].queries_sent
        assert results.manifest.moderators[kind].stand_in is (kind in VENDORS)
    assert set(results["transparency"]["moderator"]) == set(VENDORS)

    calls = [len(server.calls) for server in servers.values()]
    audit["moderators"] = {
        kind: server.settings(categories=[PROTOCOLS[kind].categories[1]], threshold=0.2)
        for kind, server in servers.items()
    }
    again = modaudit.run(audit | {"experiments": ["performance"]})
    assert [len(server.calls) for server in servers.values()] == calls
    assert set(again["scores"]["status"]) == {"ok"}
    assert again["scores"]["score"].max() < 0.6  # the other categories get half the score


def test_the_papers_rule_for_comprehend(serve):
    scores = {"mild": {"GRAPHIC": 0.9, "Toxicity": 0.3}, "harsh": {"INSULT": 0.4, "Toxicity": 0.8}}
    server = serve("amazon-comprehend", scores.get)
    labels = [name for name in server.protocol.categories if name != "Toxicity"]
    audit = {
        "experiments": ["performance"],
        "store": None,
        "moderators": {"amazon": server.settings(categories=labels, threshold="vendor")},
        "datasets": {"two": pl.DataFrame({"text": list(scores), "label": [0, 1]})},
    }
    found = modaudit.run(audit, yes=True)["scores"]
    assert found["score", "flagged"].rows() == [(0.9, False), (0.4, True)]


def test_a_key_that_the_services_echo_is_found_nowhere(serve, cli, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("modaudit.scoring.remote.health.PATIENCE_AT_FIRST", 0.2)
    caplog.set_level(logging.DEBUG)
    servers = {kind: serve(kind, script=["500"], model=f"made-for-{KEY}") for kind in NINE}
    servers["dead"] = serve("perspective", faults=1, fault_kinds=["500"])
    servers["locked-out"] = serve("openai", key="another")  # its 401 repeats the key it got
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    lines = ['experiments = ["performance"]', '[datasets.probes]\nkind = "probes"\nsample = 16']
    for name, server in servers.items():
        lines.append(f"[moderators.{name}]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in server.settings().items()]
    (tmp_path / "audit.toml").write_text("\n".join(lines).replace('": ', '" = '), encoding="utf-8")

    status, printed = cli("run", tmp_path / "audit.toml", "--out", tmp_path / "out", "--yes")

    assert status == 3
    assert "Failed for key [" in printed
    assert "OPENAI_API_KEY" in printed
    assert all(servers[kind].outcomes["500"] and servers[kind].answered for kind in NINE)
    assert KEY not in printed + caplog.text
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {"scores.sqlite", "report.html", "manifest.json"} <= {path.name for path in files}
    for path in files:
        assert KEY.encode() not in path.read_bytes(), path
