"""A label sample in bundles, public results, the gate, comparisons and the DSA's template."""

import zipfile
from io import BytesIO

import polars as pl
import pytest

import modaudit
from tests.bundles import Forgery
from tests.traffic.platform import Platform, figures, missed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("flags", [[], ["--without-texts"]])
def test_a_bundle_recomputes_the_figures_and_names_no_rater(labelled, cli, flags):
    labelled.label(rater="benedikt")
    target = labelled.home / "b.zip"
    assert cli("bundle", labelled.folder, "--out", target, *flags)[0] == 0
    status, said = cli("verify", target, "--out", again := labelled.home / "again")
    assert status == 0, said
    stored = modaudit.Results.read(labelled.folder)
    assert figures(modaudit.Results.read(again))["tpr"] == pytest.approx(figures(stored)["tpr"])
    assert modaudit.Results.read(again).label_agreement.equals(stored.label_agreement)
    with zipfile.ZipFile(target) as archive:
        assert not [name for name in archive.namelist() if b"benedikt" in archive.read(name)]


def test_a_bundle_with_changed_chances_fails(labelled, cli):
    cli("bundle", labelled.folder, "--out", target := labelled.home / "b.zip")
    forgery, name = Forgery(target, labelled.home), "evidence/label_sample.parquet"
    sample = pl.read_parquet(forgery.files[name])
    sample.with_columns(chance=pl.col("chance").mean()).write_parquet(changed := BytesIO())
    forgery.files[name] = changed.getvalue()
    status, said = cli("verify", forgery.packed())
    assert status == 1 and "metrics" in said


def test_public_results_have_the_figures_and_nothing_private(labelled, cli):
    audit, public = labelled.audit_file(), labelled.home / "public"
    status, said = cli("run", audit, "--public", "--out", labelled.folder)
    assert status == 2 and "--labels" in said
    assert cli("run", audit, "--public", "--out", public, "--labels", labelled.folder)[0] == 0
    results = modaudit.Results.read(public)
    assert figures(results) == figures(modaudit.Results.read(labelled.folder))
    for path in (*public.glob("tables/*.csv"), public / "report.html"):
        assert not any(word in path.read_text("utf-8") for word in ("p0-1", "of week", "games"))
    assert cli("export", public, "--format", "dsa", "--out", labelled.home / "dsa.csv")[0] == 0


def test_new_labels_remove_a_verdict_that_they_outdate(labelled, cli):
    cli("check", labelled.folder)
    assert (labelled.folder / "check.md").exists()
    labelled.draw(10)
    labelled.label()
    assert not (labelled.folder / "check.md").exists()


def test_the_gate_holds_the_weighted_figures_to_its_limits(labelled):
    assert labelled.true()["fnr"] > 0.3
    outcomes = [
        modaudit.check(labelled.folder, rules={"max": limit}).outcome
        for limit in ({"fnr": 0.15}, {"prevalence": 0.3}, {"prevalence": 0.01})
    ]
    assert outcomes == ["fail", "pass", "fail"]


def test_a_new_threshold_in_a_new_folder_is_compared_on_the_earlier_labels(labelled, cli):
    later = Platform(labelled.home / "later", labelled.rows)
    later.run({"a": {"threshold": 0.8}})
    out = later.home / "comparison"
    assert cli("compare", labelled.folder, later.folder, "--out", out)[0] == 0
    changes = pl.read_parquet(out / "tables/changes.parquet").filter(slice="all")
    found = {row["metric"]: row for row in changes.to_dicts()}
    true = {m: later.true(threshold=0.8)[m] - labelled.true()[m] for m in ("fpr", "fnr")}
    assert missed(found, true) == []
    before = figures(modaudit.Results.read(labelled.folder))
    assert found["fnr"]["before"] == pytest.approx(before["fnr"]["estimate"])
    assert modaudit.check(later.folder, labelled.folder).outcome == "fail"
    assert modaudit.check(labelled.folder, labelled.folder).outcome == "pass"


def exported(platform, cli, *flags):
    status, said = cli("export", platform.folder, "--format", "dsa", "--out", platform.home, *flags)
    assert status == 0, said
    return pl.read_csv(platform.home / "dsa.csv"), said


def test_the_dsa_rows_hold_the_audits_figures(labelled, cli):
    rows, _ = exported(labelled, cli, "--service", "=Forum", "--period", "2026-01-01/2026-06-30")
    results = modaudit.Results.read(labelled.folder)
    assert rows["Scope"].to_list() == ["Total number"] * 3 + ["de"] * 3 + ["en"] * 3
    for at, name in enumerate(("all", "de", "en")):
        found = [figures(results, name)[metric] for metric in ("accuracy", "precision", "tpr")]
        own = rows.slice(3 * at, 3)
        assert own["Value"].to_list() == pytest.approx([f["estimate"] for f in found], abs=5e-5)
        assert (
            f"{found[2]['low']:.4f} to {found[2]['high']:.4f}" in own[2, "Contextual Information"]
        )
    assert rows[0, "Service"] == "'=Forum"


@pytest.mark.parametrize("scope", ["total", "own-initiative", "notices", "trusted-flaggers"])
def test_the_dsa_rows_have_the_templates_strings(labelled, cli, shared, scope):
    template = pl.read_csv(shared / "data/dsa/8_automated_means_template.csv")
    rows, _ = exported(labelled, cli, "--scope", scope)
    keys = ["Applicability", "Section", "Indicator", "Scope"]
    assert rows.columns == template.columns
    assert set(rows[keys].head(3).rows()) <= set(template[keys].rows())
    assert set(rows[keys[:3]].rows()) <= set(template[keys[:3]].rows())


def test_no_dsa_rows_come_from_no_labels_or_picked_ones(platform, cli):
    platform.rows = platform.rows.with_columns(known=pl.when(pl.col("a") > 0.3).then("truth"))
    for dataset, why in [({}, "label draw"), ({"label": "known"}, "not a random sample")]:
        platform.run(dataset=dataset)
        status, said = cli("export", platform.folder, "--format", "dsa", "--out", platform.home)
        assert status == 2 and why in said
    assert not (platform.home / "dsa.csv").exists()


def test_the_demo_finds_its_own_truth(tmp_path, cli):
    from modaudit.datasets.made_up_traffic import made_up_week

    status, said = cli("demo", "--traffic", "--out", tmp_path / "demo")
    assert status == 0 and "A change began in week_3" in said
    found = figures(modaudit.Results.read(tmp_path / "demo/week_3"), moderator="profanity")
    truth = made_up_week(3, 10_000, rude_in="games")["truth"].mean()
    assert missed(found, {"prevalence": truth}) == []
    assert pl.read_csv(tmp_path / "demo/dsa.csv").height == 6
