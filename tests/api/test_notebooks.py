"""What Python users get back: it displays itself, and agrees with the tables and the commands."""

import re
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import modaudit
from modaudit import InputError
from modaudit.report.export import markdown
from modaudit.report.export.paper import paper_of
from tests.audits import write_audit

ROOT = Path(__file__).parents[2]
HOSTILE = "<script>$x$</script>"
NUMBER = pl.int_range(400)
ROWS = pl.select(
    text=pl.format("private words {}", NUMBER),
    label=NUMBER % 2,
    group=pl.when(NUMBER < 200).then(pl.lit("A")).otherwise(pl.lit(HOSTILE)),
    old=(NUMBER * 37 % 101 / 140 + 0.25 * (NUMBER % 2)),
).with_columns(harsh=pl.when(group="A").then("old").otherwise(0.99), squared=pl.col("old") ** 2)


def scoring(column):
    scores = dict(ROWS["text", column].rows())
    return lambda texts: [scores[text] for text in texts]


def settings(datasets=None, **columns):
    return {
        "experiments": ["performance"],
        "store": None,
        "moderators": {name: scoring(column) for name, column in columns.items()},
        "datasets": datasets or {"d": ROWS["text", "label", "group"]},
    }


@pytest.fixture(scope="module")
def before():
    return modaudit.run(settings(m="old"))


@pytest.fixture(scope="module")
def after():
    return modaudit.run(settings(m="harsh"))


@pytest.fixture(scope="module")
def both():
    return modaudit.run(settings(m="old", n="squared"))


def test_displays_hold_no_text_and_names_stay_text(before, after):
    verdict = modaudit.check(after, rules={"max": {"fpr": 0.1}})
    migration = modaudit.migrate(settings(m="old", n="harsh"), "m", "n")
    for shown in (after, verdict, modaudit.compare(before, after), migration):
        html = shown._repr_html_()
        assert "&lt;script&gt;" in html and "<script" not in html and "private words" not in html


def test_results_display_their_summary_and_rates(before):
    html = unescape(before._repr_html_())
    assert all(sentence in html for sentence in before.summary["sentence"])
    fpr = (ROWS.filter(label=0)["old"] > 0.5).mean()
    assert f">{100 * fpr:.1f} [" in html


def test_a_folder_of_the_first_release_displays_and_plots():
    results = modaudit.Results.read(ROOT / "tests/formats/v1/results")
    assert "FPR" in results._repr_html_() and "not the vendor" in results._repr_html_()
    assert results.plot().axes and results.errors().height == 11


def test_public_and_unlabelled_results_display():
    unlabelled = modaudit.run(settings({"d": ROWS.select("text")}, m="old"), public=True)
    assert "Flagged (%)" in unlabelled._repr_html_()
    with pytest.raises(InputError, match="Public results leave out"):
        unlabelled.errors()


def test_errors_are_the_wrong_decisions_the_surest_first(both):
    wrong = ROWS.filter((pl.col("old") > 0.5) != (pl.col("label") == 1))
    assert set(both.errors(moderator="m")["text"]) == set(wrong["text"])
    found = both.errors(moderator="m", group="A", error="fp")
    expected = wrong.filter(group="A", label=0)["old"].sort(descending=True)
    assert found["score"].to_list() == pytest.approx(expected.to_list())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.errors(group="a"), 'Did you mean "A"'),
        (lambda r: r.errors(error="FP"), 'Did you mean "fp"'),
        (lambda r: r.errors(moderator="x"), 'no moderator "x"'),
        (lambda r: r.plot("group"), 'Did you mean "groups"'),
        (lambda r: r.plot("counterfactual"), "nothing to draw"),
        (lambda r: modaudit.migrate(r, "m", "x"), 'no moderator "x"'),
        (lambda r: modaudit.migrate(r, "m", "m"), "other than"),
        (lambda r: modaudit.migrate(r, "m", "n", keep="recall"), "no rate"),
    ],
)
def test_a_wrong_name_is_refused(both, call, message):
    with pytest.raises(InputError, match=message):
        call(both)


def test_a_plot_is_of_one_dataset_and_can_be_saved(tmp_path):
    rows = ROWS.select("text", "label", variation="group")
    results = modaudit.run(settings({"d": rows.head(200), "e": rows}, m="old"))
    with pytest.raises(InputError, match="Name the dataset"):
        results.plot("roc")
    for kind in ("groups", "variations", "roc"):
        figure = results.plot(kind, dataset="e")
        figure.savefig(tmp_path / "figure.pdf")
        assert figure._repr_png_().startswith(b"\x89PNG")
    labels = results.plot("variations", dataset="e").axes[0].get_yticklabels()
    assert {label.get_text() for label in labels} == {"A", HOSTILE}


def test_compare_gives_the_commands_tables(before, after, cli, tmp_path):
    before.write(tmp_path / "a")
    after.write(tmp_path / "b")
    _, output = cli("compare", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "out")
    comparison = modaudit.compare(before, tmp_path / "b")
    for name, table in comparison.tables.items():
        assert_frame_equal(table, pl.read_parquet(tmp_path / f"out/tables/{name}.parquet"))
    assert comparison.flip_slices["slice"][0] == HOSTILE and comparison.report is None
    sentences = re.findall("<li>(.*?)</li>", comparison._repr_html_())
    assert sentences and all(unescape(sentence) in output for sentence in sentences)


def test_compare_takes_a_series(before, after, tmp_path):
    series = modaudit.compare(before, before, after, out=tmp_path)
    assert set(series["alarms"]["noticed"]) == {"audit 3"} and series.report.is_file()
    assert "audit 3" in series._repr_html_()


def test_migrate_takes_an_audit_results_or_a_folder(both, cli, tmp_path):
    ROWS.write_csv(tmp_path / "all.csv")
    source = {"kind": "recorded", "path": "all.csv", "text": "text"}
    path = write_audit(
        tmp_path,
        moderators={"m": source | {"scores": "old"}, "n": source | {"scores": "squared"}},
        datasets={"d": {"kind": "table", "path": "all.csv", "label": "label"}},
    )
    assert cli("migrate", path, "--from", "m", "--to", "n")[0] == 0
    written = pl.read_parquet(tmp_path / "migration/tables/migration.parquet")["new_threshold"]
    both.write(tmp_path / "results")
    for audit in (path, both, tmp_path / "results", settings(m="old", n="squared")):
        migration = modaudit.migrate(audit, "m", "n")
        assert migration["migration"]["new_threshold"].equals(written)
    assert written[0] == pytest.approx(0.25, abs=0.01) and "threshold =" in migration.settings["n"]


def test_migrate_can_leave_datasets_of_the_results_out():
    rows = ROWS["text", "label"]
    results = modaudit.run(settings({"d": rows.head(150), "e": rows.tail(250)}, m="old", n="harsh"))
    assert modaudit.migrate(results, "m", "n", datasets="d")["migration"]["n"][0] == 150


def test_the_example_notebook_runs_and_finds_its_planted_bias(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples/own-model.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    results, errors, plot, comparison, verdict, migration = shown
    assert "Muslim" in results["text/html"] and "Muslim" in errors["text/html"]
    assert "image/png" in plot
    assert 'The group "Muslim" holds' in unescape(comparison["text/html"])
    assert "FAIL" in verdict["text/html"] and "threshold = " in migration["text/html"]


def test_errors_take_lists_and_need_labels(both):
    assert_frame_equal(both.errors(group=["A", HOSTILE]), both.errors())
    assert set(both.errors(moderator=("m",), group=["A"])["moderator"]) == {"m"}
    with pytest.raises(InputError, match="a list of names"):
        both.errors(group=1)
    unlabelled = modaudit.run(settings({"d": ROWS.select("text")}, **{"m & n": "old"}))
    with pytest.raises(InputError, match="no error is known"):
        unlabelled.errors()
    shown = unlabelled._repr_html_()
    assert "<code>modaudit label draw</code>" in shown and "%26" not in shown


def test_the_roc_plot_says_why_a_marker_can_be_off_its_curve(before):
    given = settings(m="old")
    given["moderators"]["m"] = {"function": scoring("old"), "threshold": {"score": 0.4}}
    assert "off its curve" in modaudit.run(given).plot("roc").get_supxlabel()
    assert not before.plot("roc").get_supxlabel()


def test_a_variation_keeps_its_name():
    results = modaudit.run(
        settings({"d": ROWS.select("text", variation=pl.format("x_{}", NUMBER % 2))}, m="old")
    )
    assert b"| x_0 |" in markdown.content(paper_of(results))
