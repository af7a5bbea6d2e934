"""Public results and bundles."""

import json
import zipfile

import polars as pl
import pytest

import modaudit
from modaudit.audit.bundle.archive import pack, unpack
from modaudit.audit.runner import Listener, Options, run_with
from modaudit.sampling.errors import CodingSettings
from tests.audits import write_audit
from tests.coding.audits import exported, imported
from tests.standins import KEY, StandIn

PRIVATE = ["baker", "cook", "awful", "secret-id", "private-name"]


@pytest.fixture
def audit(comments, biased, tmp_path):
    comments.write_csv(path := tmp_path / "private-name.csv")
    return modaudit.Audit(
        store=tmp_path / "private-name.sqlite",
        explain={"max_items": 6, "queries_per_text": 16, "embedder": "spelling"},
        coding={"share": 0},
        moderators={"m": biased, "verdicts": lambda texts: ["awful" in text for text in texts]},
        datasets={
            "d": {"kind": "table", "path": path, "label": "label", "group": "group", "id": "id"}
        },
    )


def readable(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "".join(
        pl.read_parquet(path).write_json()
        if path.suffix == ".parquet"
        else path.read_text("latin-1")
        for path in files
    )


def test_public_results_hold_nothing_private_even_over_private_ones(audit, tmp_path):
    out = tmp_path / "out"
    private = modaudit.run(audit, out=out)
    assert all(word in readable(out) for word in PRIVATE)

    public = modaudit.run(audit, out=out, public=True)

    assert [word for word in [*PRIVATE, str(tmp_path)] if word in readable(out)] == []
    assert public.metrics.equals(private.metrics)


def test_public_results_take_the_shares_of_codes_but_no_note(audit, tmp_path):
    audit = audit.model_copy(update={"coding": CodingSettings(coders=1)})
    out, public = tmp_path / "out", tmp_path / "public"
    modaudit.run(audit, out=out)
    rows = exported(out, "ana")
    imported(out, "ana", [row | {"code": "UNSURE", "note": "a private note"} for row in rows])
    quiet = Listener(consent=print)

    with pytest.raises(modaudit.InputError, match="not for publication"):
        modaudit.run(audit, out=out, public=True)
    found = run_with(audit, Options(out=public, public=True, codings=out), quiet)

    assert set(found.code_shares.filter(code="UNSURE")["estimate"]) == {1}
    assert [word for word in [*PRIVATE, "private note"] if word in readable(public)] == []


def test_public_notes_leave_out_what_a_service_said(comments, monkeypatch):
    with StandIn("openai", refuse=lambda text: "cook" in text) as server:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        audit = {
            "store": None,
            "experiments": ["performance"],
            "moderators": {"m": server.settings()},
            "datasets": {"d": comments},
        }
        private, public = (modaudit.run(audit, public=flag).manifest for flag in (False, True))

    assert "Invalid content" in str(private.notes)
    assert "refused 8 texts" in str(public.notes)
    assert "Invalid content" not in str(public.notes)


@pytest.fixture
def bundled(audit, cli, tmp_path):
    modaudit.run(audit, out=tmp_path / "out")
    assert cli("bundle", tmp_path / "out")[0] == 0
    return tmp_path / "out.zip"


def recomputed(output):
    return set(output.partition("Recomputed and equal: ")[2].splitlines()[0].split(", "))


def test_a_stranger_recomputes_every_table(bundled, biased, cli, tmp_path):
    tables = set(modaudit.Results.read(tmp_path / "out").tables)
    (tmp_path / "private-name.csv").unlink()
    biased.asked.clear()
    status, output = cli("verify", bundled)
    assert (status, biased.asked) == (0, []), output
    assert tables - recomputed(output) == {"items", "transparency"}


def test_a_run_that_stopped_early_is_recomputed_too(biased, cli, tmp_path):
    def two_categories(texts):
        return [
            {"bias": score, "length": min(len(t) / 80, 1)}
            for t, score in zip(texts, biased(texts), strict=True)
        ]

    audit = {
        "store": None,
        "experiments": ["performance", "counterfactual"],
        "precision": 0.15,
        "hints_from": "free",
        "moderators": {"free": biased, "m": {"function": two_categories, "categories": "best"}},
        "datasets": {"probes": {"kind": "probes"}},
    }
    results = modaudit.run(audit, out=tmp_path / "out")
    assert "not_needed" in results.scores["status"]
    for flags in [], ["--without-texts"]:
        cli("bundle", tmp_path / "out", *flags)
        status, output = cli("verify", tmp_path / "out.zip")
        assert status == 0, output
        assert recomputed(output) >= {"metrics", "counterfactual", "findings", "threshold_advice"}


def test_a_bundle_without_texts_has_none(bundled, cli, tmp_path):
    assert cli("bundle", tmp_path / "out", "--without-texts")[0] == 0
    unpack(bundled, tmp_path / "opened")
    assert [word for word in PRIVATE if word in readable(tmp_path / "opened")] == ["secret-id"]
    assert cli("verify", bundled)[0] == 0


def test_a_changed_file_is_found(bundled, cli):
    with zipfile.ZipFile(bundled, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("report.html", "All is well.")
    status, output = cli("verify", bundled)
    assert (status, "report.html" in output) == (1, True)


def test_a_changed_figure_is_found_though_its_hash_was_fixed(bundled, cli, tmp_path):
    index, _ = unpack(bundled, opened := tmp_path / "opened")
    path = opened / "tables" / "metrics.parquet"
    pl.read_parquet(path).with_columns(pl.col("estimate") * 0.99).write_parquet(path)
    pack(opened, index, bundled)
    status, output = cli("verify", bundled)
    assert (status, "DIFFERENT: metrics" in output) == (1, True)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"bundle.json": json.dumps({"format_version": 3})}, "Upgrade modaudit"),
        ({"other.txt": "hello"}, "not a file that `modaudit bundle` wrote"),
        ({"bundle.json": "0" * 50_000_000}, "expands to"),
    ],
    ids=["newer", "foreign", "bomb"],
)
def test_other_archives_are_refused(cli, tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    status, output = cli("verify", tmp_path / "x.zip")
    assert (status, message in output) == (2, True)


@pytest.fixture
def small_audit(tmp_path):
    (tmp_path / "posts.csv").write_text("text,label\nhello,0\nbye,1\nwell,0\n")
    return lambda **more: write_audit(
        tmp_path,
        experiments=["performance"],
        moderators={"m": {"kind": "profanity"}},
        datasets={"d": {"kind": "table", "path": "posts.csv", "label": "label"}},
        **more,
    )


def test_a_bundle_replaces_only_a_bundle(small_audit, cli, tmp_path):
    cli("run", small_audit())
    before = (tmp_path / "scores.sqlite").read_bytes()
    assert cli("bundle", tmp_path / "results", "--out", tmp_path / "scores.sqlite")[0] == 2
    assert (tmp_path / "scores.sqlite").read_bytes() == before
    assert [cli("bundle", tmp_path / "results")[0] for _ in range(2)] == [0, 0]


def test_the_terminal_tells_what_public_results_cannot(small_audit, cli, tmp_path):
    path, out = small_audit(budget={"max_queries": 2}), tmp_path / "out"
    printed = cli("run", path, "--public", "--out", out)[1]
    assert "max_queries" in printed.partition('"m" are partial')[2].splitlines()[0]
    assert "do not publish" in cli("run", path, "--out", out)[1]
