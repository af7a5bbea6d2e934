"""The example audits, on stand-ins and samples of the real files."""

import tomllib
from contextlib import ExitStack
from pathlib import Path

import polars as pl

import modaudit
from modaudit.audit.inputs import prepare
from modaudit.audit.planning import make_plan
from modaudit.scoring import Session
from tests.standins import StandIn

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = {
    "toxigen": "toxigen/annotated_train.csv",
    "civil-comments": "civil_comments/train.head.csv",
    "hatexplain": "hatexplain/dataset_val_test.json",
    "sbic": "sbic/SBIC.v2.agg.dev.csv",
    "templates": "dixon/en_sentence_templates.csv",
}


def example(name, shared, **changes):
    given = tomllib.loads((EXAMPLES / name).read_text(encoding="utf-8"))
    for dataset, table in given["datasets"].items():
        table |= {"path": shared / "data" / FILES[dataset], **changes}
    return given | {"store": None}


def test_the_papers_tables_and_figures_have_counterparts(shared, cli, tmp_path, monkeypatch):
    given = example("paper.toml", shared, sample=100)
    given["explain"] |= {"max_items": 4, "queries_per_text": 12, "embedder": "spelling"}
    given["coding"] |= {"min_items": 2, "rounds": [0, 0, 1]}
    with ExitStack() as servers:
        for table in given["moderators"].values():
            stand_in = servers.enter_context(StandIn(table["kind"]))
            table |= stand_in.settings(rate=2000) | ({"tier": 5} if "tier" in table else {})
            for name, value in stand_in.environment.items():
                monkeypatch.setenv(name, value)
        modaudit.run(given, out=(out := tmp_path / "out"), yes=True)

    for coder in ("first", "second"):
        sheet = tmp_path / f"{coder}.csv"
        assert cli("code", "export", out, sheet, "--coder", coder)[0] == 0
        codes = pl.col("error").replace({"fp": "SOS", "fn": "IMP"})
        pl.read_csv(sheet, infer_schema=False).with_columns(code=codes).write_csv(sheet)
        assert cli("code", "import", out, sheet, "--coder", coder)[0] == 0

    results, services = modaudit.Results.read(out), set(given["moderators"])
    known = results.metrics.drop_nulls("estimate")
    by_service = {
        "Table 2": known.filter(slice_by="all", metric="f1_weighted", dataset="sbic"),
        "Table 3": known.filter(slice="Jewish", metric="pinned_auc", dataset="toxigen"),
        "Table 4": results.token_clusters.filter(dataset="hatexplain"),
        "Table 5": results.code_shares.filter(pl.col("estimate") > 0).drop_nulls("moderator"),
        "Table 6": results.transparency,
        "Table 10": results.counterfactual.filter(dataset="templates").drop_nulls("mean_dominant"),
        "Figures 4 and 5": results.attributions,
    }
    for name, table in by_service.items():
        assert set(table["moderator"]) >= services, name
    for sizes in results.descriptives, results.pair_descriptives:  # Tables 8 and 9
        assert set(sizes["dataset"]) == set(FILES)
    assert set(results.attributions["dataset"]) == {"toxigen", "hatexplain"}
    assert (out / "figures/counterfactual-templates.pdf").exists()  # Figure 3
    assert "not the vendor" in (out / "report.html").read_text(encoding="utf-8")


def test_todays_audit_is_planned_under_its_budget(shared):
    given = example("paper-today.toml", shared)
    for table in given["moderators"].values():
        table["base_url"] = "http://127.0.0.1:9"  # a plan sends nothing
    prepared = prepare(modaudit.Audit(**given))
    with Session(None) as session:
        total = make_plan(prepared, session, prepared.moderators).total()
    assert 130_000 < total.texts <= 148_000
    assert 30 < total.cost <= 100
