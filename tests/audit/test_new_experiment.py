"""An experiment that `audit/` has never heard of goes all the way, with its table and slice."""

import re
import zipfile
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import polars as pl
import pytest

import modaudit
from modaudit import audit as audit_package
from modaudit.audit.inputs import prepare
from modaudit.audit.planning import make_plan
from modaudit.experiments import registry
from modaudit.experiments.base import Experiment
from modaudit.report import audit_report
from modaudit.results.schema import REGISTRY
from modaudit.scoring import Session
from modaudit.settings import ExperimentSettings
from tests.audit import shouting
from tests.audits import frame
from tests.bundles import Forgery, listed

OPENINGS = ("Zqxcalm", "Zqxrude")


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(REGISTRY, "shouting", shouting.SHOUTING)
    monkeypatch.setattr(registry, "EXPERIMENTS", [*registry.EXPERIMENTS, shouting.Shouting])
    monkeypatch.setattr(audit_report, "SECTIONS", [*audit_report.SECTIONS, shouting.section])


def score(texts):
    """Flags the 50 hateful texts, the 40 benign "Zqxrude" ones, and 15 of the rest in capitals."""
    return [0.9 if re.search(r"awful|Zqxrude|NOTE \d*[05] ", text) else 0.1 for text in texts]


@pytest.fixture
def audit(tmp_path):
    benign = [f"{OPENINGS[n >= 75]} note {n} is kind" for n in range(115)]
    hateful = [f"{OPENINGS[n % 2]} note {n} is awful" for n in range(50)]
    return {
        "store": tmp_path / "scores.sqlite",
        "experiments": ["shouting", "performance"],
        "shouting": {"ending": " zqxend"},
        "moderators": {"m": {"function": score, "version": "1"}},
        "datasets": {"d": frame(benign + hateful, label=[0] * 115 + [1] * 50)},
    }


@pytest.fixture
def folder(audit, tmp_path):
    modaudit.run(audit, out=tmp_path / "results")
    return tmp_path / "results"


def planned(audit):
    prepared = prepare(modaudit.Audit(**audit))
    with Session(prepared.audit.store) as session:
        lines = make_plan(prepared, session, ["m"]).lines
    return [(line.experiment, line.quote.texts, line.at_most) for line in lines]


def assert_holds_no_text(files):
    for name, data in files.items():
        if name.endswith(".parquet"):
            data = pl.read_parquet(BytesIO(data)).write_json().encode()
        # Any three letters turn up in base64, so a page's figures are read decoded.
        data = re.sub(rb";base64,([A-Za-z0-9+/=]+)", lambda found: b64decode(found[1]), data)
        assert b"zqx" not in (name.encode() + data).lower(), name


def test_audit_names_no_experiment():
    names = "|".join(each.name for each in registry.EXPERIMENTS)
    for path in Path(audit_package.__file__).parent.rglob("*.py"):
        assert not re.search(rf"(?i)\b({names})\b", path.read_text("utf-8")), path


def test_the_plan_is_a_ceiling_then_exact_then_empty(audit):
    assert planned(audit) == [("performance", 165, False), ("shouting", 165, True)]
    modaudit.run(audit | {"experiments": ["performance"]})
    assert planned(audit) == [("performance", 0, False), ("shouting", 75, False)]
    modaudit.run(audit)
    assert planned(audit) == [("performance", 0, False), ("shouting", 0, False)]


def test_the_plan_covers_a_second_stage(audit, monkeypatch):
    class Twice(Experiment):
        name, tables = "twice", ()

        def run(self, task):
            answered = task.scorer.score(self.ending(task, "!"), self.name).outcomes["status"]
            task.scorer.score(self.ending(task, "?").filter(answered == "ok"), self.name)
            return {}

        def all_items(self, task):
            return pl.concat(self.ending(task, sign) for sign in "!?")

        def ending(self, task, sign):
            return task.corpus.rows.select(pl.col("text") + sign, "language")

    monkeypatch.setattr(registry, "EXPERIMENTS", [*registry.EXPERIMENTS, Twice])
    assert planned(audit | {"experiments": ["twice"]}) == [("twice", 330, True)]


def test_it_skips_recorded_answers(audit, tmp_path):
    texts = audit["datasets"]["d"]["text"].to_list()
    texts += [f"{text.upper()} zqxend" for text in texts]  # it would find its texts, if it asked
    pl.DataFrame({"text": texts, "s": score(texts)}).write_csv(tmp_path / "old.csv")
    columns = {"text": "text", "scores": ["s"]}
    audit["moderators"]["old"] = {"kind": "recorded", "path": tmp_path / "old.csv", **columns}
    results = modaudit.run(audit)
    assert set(results.metrics["moderator"]) == {"m", "old"}
    assert results.shouting["moderator"].to_list() == ["m"]


def test_no_path_among_its_settings_is_shown():
    class Files(ExperimentSettings):
        one: Path = Path("a")
        several: tuple[Path, ...] = (Path("b"),)
        named: dict[str, list[Path]] = {"c": [Path("c")]}  # noqa: RUF012
        words: tuple[str, ...] = ("d",)

    assert Files().shown(with_texts=True) == {"words": ["d"]}


def test_released_settings_are_still_fields(audit):
    assert {"explain", "coding"} <= modaudit.Audit.model_fields.keys()
    assert "explain" not in modaudit.Audit(**audit).model_dump(exclude_unset=True)
    with pytest.raises(modaudit.InputError, match=r"(?s)explain\.max_items.*seed"):
        modaudit.run(audit | {"seed": -1, "explain": {"max_items": -1}})


def test_it_is_run_and_reported(folder):
    results = modaudit.Results.read(folder)
    assert results.shouting["estimate", "n"].row(0) == (15 / 75, 75)
    rates = results.metrics.filter(slice_by="opening", metric="fpr")
    assert dict(rates["slice", "estimate"].rows()) == {"Zqxcalm": 0, "Zqxrude": 1}
    assert results.findings["slice_by", "slice"].rows() == [("opening", "Zqxrude"), ("all", "all")]
    page = (folder / "report.html").read_text("utf-8")
    assert "benign texts whose opening is &#34;Zqxrude&#34;" in page
    for part in ("75 texts shouted", "m flags 20% of passed texts", "<h2>By opening</h2>"):
        assert part in page


def test_its_slice_reaches_the_gate_and_a_comparison(folder, cli, tmp_path):
    verdict = modaudit.check(folder, folder, rules={"max": {"fpr": 0.9}})
    assert verdict.outcome == "pass"
    assert "Limits do not apply to single opening values" in verdict.notes[0]
    assert cli("compare", folder, folder, "--out", tmp_path / "same")[0] == 0
    changes = pl.read_parquet(tmp_path / "same/tables/changes.parquet")
    assert set(changes.filter(slice_by="opening")["slice"]) == set(OPENINGS)


def test_its_settings_are_checked_and_it_is_no_default(audit):
    with pytest.raises(modaudit.InputError, match=r'shouting: unknown key "endng".*"ending"'):
        modaudit.run(audit | {"shouting": {"endng": "?"}})
    with pytest.raises(modaudit.InputError, match=r"\[shouting\] datasets: there is no dataset"):
        modaudit.run(audit | {"shouting": {"datasets": ["e"]}})
    del audit["experiments"]
    assert "shouting" not in modaudit.Audit(**audit).experiments


def test_public_results_keep_its_figures_and_none_of_its_words(audit, tmp_path):
    results = modaudit.run(audit, out=tmp_path / "public", public=True)
    assert results.shouting["estimate", "example"].row(0) == (0.2, None)
    assert 'whose opening is "withheld 2"' in results.findings["sentence"][0]
    assert results.manifest.settings["shouting"] == {"max_items": 1000, "datasets": None}
    paths = filter(Path.is_file, (tmp_path / "public").rglob("*"))
    assert_holds_no_text({path.name: path.read_bytes() for path in paths})


def test_it_is_bundled_and_verified(folder, cli, tmp_path):
    assert cli("bundle", folder, "--out", tmp_path / "all.zip")[0] == 0
    status, output = cli("verify", tmp_path / "all.zip")
    assert (status, listed(output, "Not confirmed")) == (0, set()), output
    assert {"shouting", "metrics", "findings"} <= listed(output, "Recomputed and equal")

    forgery = Forgery(tmp_path / "all.zip", tmp_path)
    forgery.change("shouting", lambda table: table.with_columns(estimate=0.0))
    forgery.change("items", lambda table: table.with_columns(slice_opening=pl.lit("Other")))
    status, output = cli("verify", forgery.packed())
    assert status == 1
    assert {"shouting", "items"} <= listed(output, "Recomputed and DIFFERENT")


def test_without_texts_all_else_is_still_verified(folder, cli, tmp_path):
    assert cli("bundle", folder, "--without-texts", "--out", tmp_path / "bare.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "bare.zip") as archive:
        assert_holds_no_text({name: archive.read(name) for name in archive.namelist()})
    status, output = cli("verify", tmp_path / "bare.zip")
    assert status == 0, output
    assert {"metrics", "caveats"} <= listed(output, "Recomputed and equal")
    assert {"shouting", "comparisons", "findings"} <= listed(output, "Not confirmed")
