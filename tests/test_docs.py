"""The manual's examples run, its links lead somewhere, and its reference is complete."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import joblib
import polars as pl
import pytest
from typer.main import get_command

from modaudit import Audit, Results
from modaudit.cli.app import app
from modaudit.datasets.loading import KINDS
from modaudit.experiments.registry import settings_types
from modaudit.moderators import registry
from modaudit.settings import Settings
from tests import repair
from tests.standins import ChatStandIn, hashed_score
from tests.traffic.platform import posts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def having(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@having("toml")
def test_audit_files_are_valid(page, tmp_path):
    (tmp_path / "policy.md").write_text("".join(blocks(page, "markdown")), encoding="utf-8")
    for block in blocks(page, "toml"):
        given = tomllib.loads(block)
        if block.startswith("# file:"):
            continue
        if block.startswith("# fragment"):
            named = set(re.findall(r'"([\w-]+)"', block)) | {"any"}
            given["moderators"] = {n: {"kind": "profanity"} for n in named} | given.get(
                "moderators", {}
            )
            given["datasets"] = {n: {"kind": "probes"} for n in named} | given.get("datasets", {})
            for moderator in given["moderators"].values():
                moderator.setdefault("kind", "profanity")
        assert Audit.parse(given, where=page.name, folder=tmp_path).moderators


@having("python")
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@having("(?:sh|bash|console)")
def test_commands_are_understood(page):
    for block in blocks(page, "(?:sh|bash|console)"):
        for line in re.findall(r"(?m)^(?:\$ )?modaudit (.*)", block.replace("\\\n", " ")):
            command, words = get_command(app), shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context("modaudit", words)


def test_the_guide_to_a_platform_runs_from_an_export_to_the_published_rows(
    tmp_path, cli, monkeypatch
):
    page, weeks = ROOT / "docs/platform.md", {51: posts(seed=1), 52: posts(seed=2)}
    monkeypatch.chdir(tmp_path)
    for week, rows in weeks.items():
        export = rows.select("lang", "channel", post_id="id", body="text", toxicity="a")
        export.write_csv(f"week_{week}.csv")
        audit = blocks(page, "toml")[0].replace("week_51", f"week_{week}")
        Path(f"week_{week}.toml").write_text(audit, encoding="utf-8")
    truth = weeks[51].select(item_id="id", label=pl.col("truth").cast(pl.String))
    for line in "".join(blocks(page, "sh")[1:]).splitlines():  # the demo has a test of its own
        if "label import" in line:
            sheet = pl.read_csv("sheet.csv", infer_schema=False)
            sheet.update(truth, on="item_id").write_csv("sheet.csv")
        status, said = cli(*shlex.split(line)[1:])
        assert status == 0, said
    recall = pl.read_csv("dsa.csv").row(2, named=True)
    low, high = re.search(r"interval (\S+) to (\S+)\.", recall["Contextual Information"]).groups()
    assert recall["Indicator"].endswith("Recall")
    assert float(low) < (weeks[51].filter(truth=1)["a"] > 0.5).mean() < float(high)
    assert cli("verify", "week_51.zip")[0] == 0


def test_the_guide_to_a_policy_model_runs_from_the_policy_to_the_cascade(
    tmp_path, cli, monkeypatch
):
    def answer(messages):
        cut = 0.7 if messages[0]["content"].startswith("Judge") else 0.3
        verdict = int(hashed_score(messages[-1]["content"]) > cut)
        return f'```json\n{{"violation": {verdict}, "reason": "By its hash."}}\n```'

    page = ROOT / "docs/policy-model.md"
    monkeypatch.chdir(tmp_path)
    Path("policy.md").write_text(blocks(page, "markdown")[0], encoding="utf-8")
    Path("audit.toml").write_text(blocks(page, "toml")[0], encoding="utf-8")
    with ChatStandIn("openai", answer) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OPENAI_BASE_URL", server.settings()["base_url"])
        for line in blocks(page, "sh")[0].splitlines():
            status, said = cli(*shlex.split(line, comments=True)[1:])
            assert status == 0, said
    results = Results.read(Path("results"))
    ours = results.scores.filter(moderator="ours").join(results.items, on="item_id")
    assert ours["flagged"].to_list() == [hashed_score(text) > 0.7 for text in ours["text"]]
    costs = [record.cost for record in results.manifest.moderators.values()]
    assert sum(costs) == pytest.approx(server.billed)
    assert {"ours", "example"} <= {
        *results["head_to_head"]["first"],
        *results["head_to_head"]["second"],
    }
    assert "By its hash." in Path("results/report.html").read_text(encoding="utf-8")
    assert results["cascade"].height


def test_the_guide_to_fixing_a_model_halves_the_bias_and_names_a_harmful_repair(
    tmp_path, cli, monkeypatch, shared
):
    page, (train, test) = ROOT / "docs/fixing-a-model.md", repair.hatexplain(shared)
    monkeypatch.chdir(tmp_path)
    train.write_csv("train.csv")
    test.write_csv("test.csv")
    repair.naively_swapped(train).write_csv("naive.csv")
    Path("model.py").write_text(blocks(page, "py")[0], encoding="utf-8")
    audit = f"{blocks(page, 'toml')[0]}path = '{shared / repair.HATECHECK}'\n"
    Path("audit.toml").write_text(audit, encoding="utf-8")
    said, other_terms = {}, []
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "modaudit":
            status, said[line] = cli(*words)
            assert status == (words[0] == "check"), said[line]
            continue
        monkeypatch.setattr(sys, "argv", words)
        runpy.run_path(words[0], run_name="__main__")
        other_terms.append(repair.worst_ctfs_of_other_terms(joblib.load("model.joblib"), shared))

    def figures(folder):
        results = Results.read(folder)
        ctf = results.counterfactual.filter(pl.col("token").is_null(), dataset="templates")
        auc = results.metrics.filter(dataset="held_out", slice_by="all", metric="auc")
        worst = ctf.group_by("group").agg(pl.col("estimate").abs().max())
        return dict(worst.rows()), auc["estimate"].item()

    (before, auc_before), (after, auc_after), (naive, _) = map(
        figures, ["before", "after", "naive"]
    )
    assert max(after.values()) <= max(before.values()) / 2
    assert auc_before - auc_after < 0.01
    # Terms that got no twins: those in the training data get worse, and the rest a little better.
    assert other_terms[0] == pytest.approx((0.14, 0.13), abs=0.02)
    assert other_terms[1] == pytest.approx((0.23, 0.09), abs=0.03)

    assert naive["Muslim"] < 0.03 < 0.15 < before["Muslim"]
    assert before["Disability"] < 0.03 < 0.15 < naive["Disability"]
    compared = said["modaudit compare before naive --out naive-comparison"]
    assert re.search(r'CTF on benign texts moves away from zero for .*"Disability"', compared)
    assert re.search(r'CTF on benign texts moves towards zero for .*"Muslim"', compared)
    failed = said["modaudit check naive --baseline before"].partition("Inconclusive:")[0]
    assert re.search(r"templates +Disability +size of CTF on benign texts", failed)


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_names_every_key():
    tables = [field.annotation for field in Audit.model_fields.values()]
    tables = [table for table in tables if isinstance(table, type) and issubclass(table, Settings)]
    tables += [Audit, *KINDS.values(), *settings_types().values()]
    tables += [registry.moderator_type(kind).settings_type for kind in registry.kinds()]
    reference = (ROOT / "docs/audit-file.md").read_text(encoding="utf-8")
    keys = {key for table in tables for key in table.model_fields} | {*settings_types()}
    assert sorted(key for key in keys if not re.search(rf"`\[?{key}\b", reference)) == []
