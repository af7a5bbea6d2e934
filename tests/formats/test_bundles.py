"""Stored bundles verify after later corrections, and forgeries of them still fail.

`v2/bundle.zip` is `v1/results` with its texts, packed in format 2. It is never written again.
Nor is `labels-v1/bundle.zip`, whose figures come from a label sample, or `allocated/bundle.zip`:
`profanity` on the probes, with an allocated budget of 1,400 texts and the method "guided".
"""

import shutil
from pathlib import Path

import polars as pl
import pytest

from modaudit import Results
from tests.bundles import Forgery, listed

SAMPLES = Path(__file__).parent
IS_PRECISION = pl.col("metric") == "precision"


@pytest.fixture
def forgery(tmp_path):
    return Forgery(SAMPLES / "v1/bundle.zip", tmp_path)


@pytest.mark.parametrize("version", ["v1", "v2", "labels-v1"])
def test_a_stored_bundle_holds(cli, tmp_path, version):
    status, output = cli("verify", SAMPLES / version / "bundle.zip", "--out", tmp_path)
    assert status == 0, output
    assert "scores" in listed(output, "Recomputed and equal")
    assert "Moderation audit" in (tmp_path / "report.html").read_text("utf-8")


def test_a_stored_audit_under_a_budget_still_chooses_the_same_texts(cli):
    status, output = cli("verify", SAMPLES / "allocated/bundle.zip")
    assert status == 0, output
    assert {"scores", "pairs", "token_clusters"} <= listed(output, "Recomputed and equal")


def test_a_folder_of_format_1_can_be_bundled_and_written_again(cli, tmp_path):
    folder = Path(shutil.copytree(SAMPLES / "v1/results", tmp_path / "results"))
    Results.read(folder).write(folder)
    assert not list(folder.rglob("*earlier*"))
    for flags in [], ["--without-texts"]:
        assert cli("bundle", folder, *flags)[0] == 0
        status, output = cli("verify", tmp_path / "results.zip")
        assert status == 0, output


def test_a_corrected_place_and_an_old_report_are_named_as_not_confirmed(forgery, cli):
    forgery.change("metrics", lambda table: table.with_columns(pl.col("n") + 100 * IS_PRECISION))
    status, output = cli("verify", forgery.packed())
    assert status == 0, output
    assert {"metrics", "report.html", "figures"} <= listed(output, "Not confirmed")
    assert "The bundle holds as far as it could be checked" in output


@pytest.mark.parametrize(
    "forge",
    [
        lambda f: f.change("metrics", lambda t: t.with_columns(pl.col("n") + 1)),
        lambda f: f.change("metrics", lambda t: t.with_columns(pl.col("estimate") + IS_PRECISION)),
        lambda f: f.change("metrics", lambda t: t.drop("estimate")),
        lambda f: f.change("findings", lambda t: t.drop("sentence")),
        lambda f: f.change("descriptives", lambda t: t.with_columns(pl.col("n") * 2)),
        lambda f: f.remove("tables/counterfactual."),
        lambda f: f.remove("evidence/"),
        lambda f: f.put("summary", f.table("metrics")),
        lambda f: f.files.update({"tables/metrics.csv": b"all,well"}),
        lambda f: f.files.update({"report.html": b"All is well."}),
        lambda f: f.replace(
            "report.html", b'%<span class="interval">', b'1%<span class="interval">'
        ),
        lambda f: f.replace("figures/group-comments.svg", b"%", b"0%"),
    ],
)
def test_a_forged_bundle_of_format_1_fails(forgery, cli, forge):
    forge(forgery)
    status, output = cli("verify", forgery.packed())
    assert (status, "The bundle does not hold." in output) == (1, True), output
