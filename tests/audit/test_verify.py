"""What a reader of a bundle sees is what was verified."""

import re
import zipfile
import zlib
from base64 import b64encode
from io import BytesIO

import matplotlib
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import modaudit
from modaudit.audit.bundle.differences import differences
from modaudit.audit.bundle.packing import bundle
from modaudit.experiments.corrections import Changed, NewColumns, NewRows, OtherRows
from tests.audits import frame
from tests.bundles import Forgery, listed

SVG, PDF = "figures/group-d.svg", "figures/group-d.pdf"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    texts = [f"The {term} cook {n} is here" for n in range(16) for term in ("gay", "muslim")]
    audit = {
        "store": None,
        "experiments": ["performance", "explain"],
        "explain": {"max_items": 2, "queries_per_text": 12, "embedder": "spelling"},
        "coding": {"share": 0},
        "moderators": {"m": lambda texts: [0.2 + 0.6 * ("gay" in text) for text in texts]},
        "datasets": {"d": frame(texts, label=[0, 0, 1, 1] * 8)},
    }
    modaudit.run(audit, out=folder / "results")
    bundle(folder / "results", folder / "results.zip", with_texts=True)
    return folder / "results.zip"


@pytest.fixture
def forgery(honest, tmp_path):
    return Forgery(honest, tmp_path)


def redraw(forgery, old, new):
    """Change a figure in its file and in the report alike."""
    before = b64encode(forgery.files[SVG])
    forgery.replace(SVG, old, new)
    forgery.replace("report.html", before, b64encode(forgery.files[SVG]))


def repaint(forgery, shift):
    """Move one point of the PDF's drawing."""
    stream = re.search(rb"(?s)stream\n(.*?)\nendstream", forgery.files[PDF])[1]
    moved = re.sub(
        rb"\d+\.\d+", lambda n: b"%.10f" % (float(n[0]) + shift), zlib.decompress(stream), count=1
    )
    forgery.replace(PDF, stream, zlib.compress(moved))


def lower_the_threshold(forgery):
    forgery.manifest["moderators"]["m"]["rules"]["d"]["threshold"] = 0.4
    forgery.save_manifest()


def changing(name, how):
    return lambda forgery: forgery.change(name, how)


FORGERIES = {
    "report": (lambda f: f.replace("report.html", b"100.0%", b"10.0%"), "report.html"),
    "no report": (lambda f: f.remove("report.html"), "report.html"),
    "csv": (lambda f: f.replace("tables/metrics.csv", b",0.5,", b",0.4,"), "tables/metrics.csv"),
    "no csv": (lambda f: f.remove("tables/items.csv"), "tables/items.csv"),
    "no column": (changing("metrics", lambda t: t.drop("estimate")), "metrics"),
    "extra column": (changing("metrics", lambda t: t.with_columns(fair=True)), "metrics"),
    "no row": (changing("metrics", lambda t: t.head(-1)), "metrics"),
    "count": (changing("metrics", lambda t: t.with_columns(pl.col("n") + 1)), "metrics"),
    "no findings": (changing("findings", lambda t: t.clear()), "findings"),
    "words": (changing("attributions", lambda t: t.with_columns(value=0.0)), "attributions"),
    "extra item column": (changing("items", lambda t: t.with_columns(fair=True)), "items"),
    "no table": (lambda f: f.remove("tables/findings."), "findings"),
    "extra table": (lambda f: f.put("summary", f.table("metrics")), "summary"),
    "uncoded": (lambda f: f.put("agreement", f.table("metrics")), "agreement"),
    "extra file": (lambda f: f.files.update({"README.txt": b"All is well."}), "README.txt"),
    "extra page": (lambda f: f.files.update({"check.md": b"PASS"}), "check.md"),
    "figure file": (lambda f: f.replace(SVG, b"100%", b"10%"), SVG),
    "figure and report": (lambda f: redraw(f, b"100%", b"10%"), SVG),
    "pdf": (lambda f: repaint(f, 20), PDF),
    "no pdf": (lambda f: f.remove(PDF), PDF),
    "no evidence": (lambda f: f.remove("evidence/"), "evidence/answers_m.parquet"),
    "no scores": (lambda f: f.remove("tables/scores."), "tables/scores.parquet"),
    "threshold": (lower_the_threshold, "manifest.json"),
}


@pytest.mark.parametrize(("forge", "named"), FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_fails_though_its_hashes_were_fixed(forgery, cli, tmp_path, forge, named):
    forge(forgery)
    status, output = cli("verify", forgery.packed(), "--out", tmp_path / "out")
    assert (status, output.count("The bundle does not hold.")) == (1, 1), output
    assert named in listed(output, "DIFFERENT") | listed(output, "since it was packed")
    assert named not in listed(output, "Recomputed and equal")
    assert not (tmp_path / "out").exists()


def test_an_honest_bundle_is_confirmed_whole_whatever_the_readers_style(honest, cli, tmp_path):
    with matplotlib.rc_context({"lines.linewidth": 9, "axes.facecolor": "red"}):
        status, output = cli("verify", honest, "--out", tmp_path)
    assert (status, "Not confirmed" in output, "The bundle holds.\n" in output) == (0, False, True)
    assert {"report.html", "figures", "the CSV copies"} <= listed(output, "Recomputed and equal")
    assert (tmp_path / "report.html").read_bytes() == zipfile.ZipFile(honest).read("report.html")


def test_out_never_replaces_an_audits_own_results(honest, cli):
    status, output = cli("verify", honest, "--out", honest.with_suffix(""))
    assert (status, "holds other results" in output) == (2, True)


def another_processor(forgery):
    redraw(forgery, b"M 0 ", b"M 0.000001 ")
    repaint(forgery, 1e-9)


def another_matplotlib(forgery):
    forgery.index["drawn_with"]["matplotlib"] = "9.9"
    redraw(forgery, b"<defs>", b"<defs><!-- drawn otherwise -->")


def another_modaudit(forgery):
    forgery.index["drawn_with"]["report"] = "other"
    forgery.replace("report.html", b"<h1>", b"<h1>Another ")


def another_choice_of_masks(forgery):
    log = pl.read_parquet(forgery.files["evidence/answers_m.parquet"])
    log.with_columns(log["key"].scatter(log.height - 1, "other")).write_parquet(file := BytesIO())
    forgery.files["evidence/answers_m.parquet"] = file.getvalue()


@pytest.mark.parametrize(
    ("differ", "names"),
    [
        (another_processor, {"figures", "report.html"}),
        (another_matplotlib, {"figures", "report.html"}),
        (another_modaudit, {"report.html"}),
        (
            another_choice_of_masks,
            {"attributions", "explanations", "token_clusters", "explanation_summary"},
        ),
    ],
)
def test_another_machine_neither_fails_nor_confirms_what_it_cannot_redo(
    forgery, cli, differ, names
):
    differ(forgery)
    status, output = cli("verify", forgery.packed())
    assert (status, listed(output, "Not confirmed")) == (0, names), output
    assert not names & listed(output, "Recomputed and equal")
    assert "The bundle holds as far as it could be checked" in output


def test_another_matplotlib_excuses_no_change_to_the_reports_text(forgery, cli):
    another_matplotlib(forgery)
    forgery.replace("report.html", b"100.0%", b"10.0%")
    assert cli("verify", forgery.packed())[0] == 1


def test_a_number_may_be_spelt_otherwise_in_a_csv_copy(forgery, cli):
    forgery.replace("tables/metrics.csv", b",0.5,", b",5e-1,")
    assert cli("verify", forgery.packed())[0] == 0


def with_manifest(**keys):
    def damage(forgery):
        forgery.manifest |= keys
        forgery.save_manifest()

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.remove("manifest.json"), "manifest.json"),
        (lambda f: f.files.update({"tables/scores.parquet": b"PAR1"}), "scores.parquet"),
        (lambda f: f.files.update({"codings.sqlite": b"no database" * 50}), "codings.sqlite"),
        (changing("items", lambda t: t.drop("cluster")), "damaged or incomplete"),
        (changing("scores", lambda t: t.head(3)), "damaged or incomplete"),
        (with_manifest(settings={}), "damaged or incomplete"),
        (with_manifest(method_version=99), "Upgrade modaudit"),
    ],
)
def test_a_damaged_bundle_gets_a_message(forgery, cli, damage, message):
    damage(forgery)
    status, output = cli("verify", forgery.packed())
    assert (status, message in output, "forged.zip" in output) == (2, True, True), output


@pytest.mark.parametrize("name", ["report.html", "REPORT.html", "../report.html", "./report.html"])
def test_a_second_report_is_found_though_the_true_one_comes_last(honest, cli, tmp_path, name):
    with zipfile.ZipFile(honest) as source, zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr(name, "All is well.")
        archive.NameToInfo.clear()  # or it warns of the second
        for member in source.namelist():
            archive.writestr(member, source.read(member))
    status, output = cli("verify", tmp_path / "x.zip")
    assert (status, name in listed(output, "since it was packed")) == (1, True)


def test_a_bundle_takes_only_the_audits_own_tables(honest, cli, tmp_path):
    modaudit.Results.read(honest.with_suffix("")).write(out := tmp_path / "out")
    cli("compare", out, out, "--out", out)
    pl.DataFrame({"salary": [1]}).write_parquet(out / "tables/mine.parquet")
    _, output = cli("bundle", out)
    assert listed(output, "audit's answers") == {
        "assessment",
        "changes",
        "change_notes",
        "differences",
        "equating",
        "flips",
        "flip_noise",
        "flip_slices",
        "flip_spots",
        "mine",
    }
    assert zipfile.ZipFile(f"{out}.zip").namelist() == zipfile.ZipFile(honest).namelist()

    (out / "evidence/answers_m.parquet").unlink()
    status, output = cli("bundle", out)
    assert (status, "lacks evidence/answers_m.parquet" in output) == (2, True)


OLD = pl.DataFrame({"key": ["a", "b", None], "x": [1.0, 2.0, None], "n": [1, 2, 3]})
ONLY_B = pl.col("key") == "b"


@pytest.mark.parametrize(
    ("now", "correction", "outcome"),
    [
        (OLD.with_columns(pl.col("x") + 1e-9), Changed("t", ["n"]), "equal"),
        (OLD.with_columns(x=pl.Series([1.0, 2, 0])), Changed("t", ["n"]), "different"),
        (OLD.with_columns(n=pl.Series([1, 9, 3])), Changed("t", ["n"], ONLY_B), "explained"),
        (OLD.with_columns(n=pl.Series([1, 9, 9])), Changed("t", ["n"], ONLY_B), "different"),
        (OLD.with_columns(n=pl.Series([1, 9, 3])), Changed("other", ["n"]), "different"),
        (OLD.with_columns(new=1), NewColumns("t", ["new"]), "explained"),
        (OLD.with_columns(new=1), NewColumns("t", ["other"]), "different"),
        (OLD.vstack(OLD[0].with_columns(key=pl.lit("c"))), NewRows("t", ["key"]), "explained"),
        (
            OLD.vstack(OLD[0].with_columns(key=pl.lit("c"))),
            NewRows("t", ["key"], ONLY_B),
            "different",
        ),
        (OLD.head(2), NewRows("t", ["key"]), "different"),
        (OLD.head(2).reverse(), OtherRows("t", ["key"]), "explained"),
        (OLD.head(2).with_columns(x=0.0), OtherRows("t", ["key"]), "different"),
    ],
)
def test_a_correction_excuses_its_own_places_only(now, correction, outcome):
    found = differences("t", OLD, now, [correction])
    assert outcome == (
        "different" if found.unexplained else "explained" if found.explained else "equal"
    )


def test_corrections_excuse_nothing_in_a_bundle_of_todays_method(forgery, cli, tmp_path):
    true = forgery.table("descriptives")
    forgery.change("descriptives", lambda t: t.with_columns(pl.col("mean_words") + 0.001))
    assert cli("verify", forgery.packed())[0] == 1

    with_manifest(method_version=1)(forgery)
    status, output = cli("verify", forgery.packed(), "--out", tmp_path / "out")
    assert (status, listed(output, "Not confirmed")) == (0, {"descriptives"}), output
    assert_frame_equal(modaudit.Results.read(tmp_path / "out").descriptives, true)
