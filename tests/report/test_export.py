"""A paper's tables and methods: the right figures, and users' text that stays text."""

import re
import shutil
import subprocess
from html import escape
from io import BytesIO
from pathlib import Path
from unicodedata import normalize

import openpyxl
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline

import modaudit
from modaudit.escaping import printable
from modaudit.report.export import latex, markdown, workbook
from modaudit.report.export.document import Paper, PaperTable, Value
from modaudit.report.export.paper import paper_of

FIRST_RELEASE = Path(__file__).parent.parent / "formats/v1/results"
HOSTILE = [
    r"\input{/no/such} 100% #1 & $x^2_a$ ~",
    "[1cm]* a--b ``q'' <<b>> !` ,,",
    "=1+1 | <b>x</b> @me www.a.b",
    "^^5cend{document}",
    "Żydzi Röttger Việt",
    "женщины 穆斯林 مسلم 🙂",
    "a_very_long_name_" * 6,
]
TEXTS = st.lists(
    st.sampled_from([*"\\{}$&#%_^~<>|\"`'[]*-!=@:/ \n\t", "</r>", "<r>", "www.", "_x0041_", "a"])
    | st.characters(),
    min_size=1,
    max_size=12,
).map("".join)


def rows(groups=("A", "B"), each=100):
    """In each group, half are hateful. The text holds the moderators' score."""
    number = pl.int_range(each * len(groups), eager=True)
    score = (number * 37 % 101 / 100 + 0.3 * (number % 2)).clip(0, 1)
    return pl.DataFrame({"number": number, "label": number % 2, "score": score}).select(
        "label",
        text=pl.format("{} text {}", "score", "number"),
        group=pl.Series(groups).gather(number // each),
    )


def score(texts):
    return [float(text.split()[0]) for text in texts]


def audited(moderators=None, data=None, public=False, **settings):
    audit = {
        "experiments": ["performance"],
        "store": None,
        "moderators": moderators or {"m": score},
        "datasets": {"d": rows() if data is None else data},
    }
    return modaudit.run(audit | settings, public=public)


def methods(results):
    return " ".join(text for _, text in paper_of(results).paragraphs)


def cells(results, caption):
    (table,) = (table for table in paper_of(results).tables if caption in table.caption)
    return [dict(zip(table.headings, row, strict=True)) for row in table.rows]


def paper_with(text):
    table = PaperTable("t", f"On {text}.", ["Name", "n"], [[text, 1]], [f"Of {text}."])
    return Paper([("Data", f"In {text}.")], [table])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    audited().write(folder := tmp_path_factory.mktemp("results"))
    return folder


@pytest.mark.parametrize("form", ["latex", "markdown", "xlsx"])
def test_each_format_has_the_exact_interval(form, folder, cli, tmp_path):
    benign = score(rows().filter(label=0)["text"])
    test = stats.binomtest(sum(each > 0.5 for each in benign), len(benign))
    expected = [test.statistic, *test.proportion_ci()]
    assert cli("export", folder, "--format", form, "--out", tmp_path)[0] == 0
    (file,) = tmp_path.iterdir()
    if form == "xlsx":
        _, headings, line, *_ = openpyxl.load_workbook(file)["2 performance"].values
        assert line[(at := headings.index("FPR")) : at + 3] == pytest.approx(expected)
    else:
        pattern = r"{:.1f} [^&|]*\[{:.1f}, {:.1f}\]".format(*(100 * x for x in expected))
        assert re.search(pattern, file.read_text("utf-8"))


def test_a_rare_error_does_not_read_as_none():
    assert Value(0.0003, 0.0001, 0.0007).texts() == ("0.030", "[0.010, 0.070]")
    assert Value(0.9997, 0.999, 1.0).texts()[0] == "99.970"


def test_moderators_with_different_answers_are_compared_on_shared_texts():
    def lacking(texts):
        return [None if each < 0.2 else each for each in score(texts)]

    results = audited({"m": score, "n": lacking})
    first, second = cells(results, "texts that all moderators answered")
    assert first["FPR (%)"] == second["FPR (%)"] != cells(results, "its own texts")[0]["FPR (%)"]
    lost = sum(each < 0.2 for each in score(rows()["text"]))
    assert f"{lost} more have no answer" in methods(results)


def test_head_to_head_has_the_paired_difference_and_the_ranks():
    results = audited({"m": score, "n": {"function": score, "threshold": 0.8}})
    benign = pl.Series(score(rows().filter(label=0)["text"]))
    fpr = next(row for row in cells(results, "n (second).") if row["Figure"] == "FPR (%)")
    assert fpr["Difference"].estimate == pytest.approx(benign.is_between(0.5, 0.8, "right").mean())
    assert [row["Rank"] for row in cells(results, "Ranks")] == ["1 (tied)"] * 2
    assert "compared in pairs" in methods(results)


def test_the_methods_claim_only_what_was_done():
    said = methods(audited({"m": lambda texts: [each > 0.5 for each in score(texts)]}))
    assert "by its own verdict" in said and "Clopper-Pearson" in said
    assert not re.search("AUC|CTF|Shapley|coded|template|sample of|in pairs|stopped", said)
    unlabelled = audited(data=rows().drop("label"), public=True)
    assert "Flag rates have" in methods(unlabelled) and "Holm" not in methods(unlabelled)
    assert "FPR (%)" not in cells(unlabelled, "Performance")[0]


def test_an_early_stop_is_told_only_where_it_happened():
    assert "not asked about" not in methods(audited(precision=0.01))
    assert "not asked about" in methods(audited(data=rows(each=1500), precision=0.1))


def test_a_folder_of_the_first_release_gives_every_table_with_its_warning():
    results = modaudit.Results.read(FIRST_RELEASE)
    tables = {table.name: table for table in paper_of(results).tables}
    assert {"performance", "groups", "auc", "ctf", "words", "causes", "transparency"} <= {*tables}
    for name in ("performance", "groups", "ctf", "words"):
        assert any("not the vendor's" in note for note in tables[name].notes)
    assert all(word in methods(results) for word in ("modaudit 0.1.0", "CTF", "Shapley", "coded"))


def test_a_benchmark_is_credited():
    results = audited({"m": {"kind": "profanity"}}, {"kind": "probes"})
    assert (
        results.manifest.datasets["d"].credit in dict(paper_of(results).paragraphs)["Data credits"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--out", "a.docx"], "Name the file a.tex"), (["--moderator", "m"], "go with --format dsa")],
)
def test_wrong_flags_are_refused(arguments, message, folder, cli):
    status, output = cli("export", folder, "--format", "latex", *arguments)
    assert (status, message in output) == (2, True)


@given(TEXTS)
@example("__a__")
def test_text_stays_text_in_markdown(text):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html, usual = (page.render(markdown.content(paper_with(t)).decode()) for t in (text, "x"))
    assert re.findall("<[^>]*>", html) == re.findall("<[^>]*>", usual)
    shown = escape(printable(text), quote=False).replace('"', "&quot;")
    assert f"<td>{shown.strip()}</td>" in html.replace("\N{WORD JOINER}", "")


@given(TEXTS)
@example("<r><t>x</t></r>")
@example("=1+1")
def test_text_stays_text_in_a_workbook(text):
    cell = openpyxl.load_workbook(BytesIO(workbook.content(paper_with(text))))["1 t"]["A3"]
    assert (cell.data_type, cell.hyperlink) == ("s", None)
    assert cell.value.strip() == printable(text).strip()


@given(TEXTS)
def test_text_stays_text_in_latex(text):
    names = "backslash asciicircum asciitilde less greater bar quotedbl asciigrave"
    signs = dict(zip(names.split(), '\\^~<>|"`', strict=True))
    token = r"\\text(\w+)\{\}|\\allowbreak\{\}|\\([{}$&#%_])|\{([][*])\}|([^][*\\{}$&#%_^~\n])"
    found = list(re.finditer(token, written := latex.escaped(text)))
    assert "".join(each[0] for each in found) == written
    read = (signs[each[1]] if each[1] else "".join(each.groups("")) for each in found)
    assert "".join(read) == normalize("NFC", printable(text))


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext: texlive-latex-recommended and poppler-utils",
)
def test_latex_compiles_with_hostile_names_and_stays_on_the_page(cli, tmp_path):
    groups = [*HOSTILE, *(f"group {number}" for number in range(12))]
    results = audited(dict.fromkeys(HOSTILE[1:4], score), rows(groups, each=20))
    results.write(tmp_path / "results")
    _, output = cli("export", tmp_path / "results", "--format", "latex", "--out", tmp_path)
    assert "print as codes" in output
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|Float too large", done.stdout)
    subprocess.run(["pdftotext", "tables.pdf"], cwd=tmp_path, check=True)
    printed = "".join((tmp_path / "tables.txt").read_text("utf-8").split())
    assert all(part in printed for part in ("[U+7A46]", "/no/such", "5cend", "a--b", "Continued"))


@pytest.mark.parametrize("public", [False, True])
def test_the_methods_tell_the_users_clusters_and_the_held_out_texts(public):
    def several(texts):
        return [{"hate": each, "spam": 1 - each} for each in score(texts)]

    moderators = {"m": score, "chooser": {"function": several, "categories": "best"}}
    threads = rows().with_columns(cluster=pl.int_range(200) // 4)
    results = audited(moderators, threads, public=public)
    assert re.search("share a value of .*column.* count as one cluster", methods(results))
    left = results.metrics.filter(moderator="chooser", slice_by="all", metric="flag_rate")["n"][0]
    told = f"chooser were chosen on {200 - left} of the 200 texts"
    (table,) = (each for each in paper_of(results).tables if each.name == "performance")
    assert told in methods(results) and told in " ".join(table.notes)
    assert "The moderators' figures cover different texts." in table.notes
    assert not re.search("share a value|chosen on", methods(audited(public=public)))


def test_the_methods_keep_the_label_rule_and_give_no_advice():
    high = pl.Series(score(rows(each=500)["text"])) > 0.5
    kept = high | (pl.int_range(1000) % 7 == 0)
    part = rows(each=500).with_columns(label=pl.when(kept).then("label"))
    strata = {"frame": part, "label": "label", "label_strata": "m"}
    assert 'Labels: From the column "label"' in methods(audited(data=strata))
    with pytest.warns(UserWarning, match="Label a random sample"):
        picked = audited(data=part)
    with pytest.warns(UserWarning, match="Check that"):
        backwards = audited(data=rows().with_columns(label=1 - pl.col("label")))
    for results, fact in ((picked, "not a random sample"), (backwards, "may be reversed")):
        paper = markdown.content(paper_of(results)).decode()
        assert fact in methods(results) and not re.search("label draw|strata|Check that", paper)


def test_the_methods_tell_the_raters_votes():
    dissent = rows().with_columns((pl.col("label") + (pl.int_range(200) < 30)) % 2)
    votes = {"frame": pl.concat([rows(), rows(), dissent]), "label": "label", "raters": "majority"}
    results = audited(data=votes)
    alpha = results.manifest.datasets["d"].raters.alpha
    for words in ("600 votes", "differ on 30 of the 200 texts", f"alpha is {alpha:.3f} ["):
        assert words in methods(results)


def test_average_precision_is_exported():
    expected = average_precision_score(rows()["label"], score(rows()["text"]))
    (line,) = cells(audited(), "Average precision")
    assert line["Average precision"].estimate == pytest.approx(expected)


def test_tables_have_no_rows_without_a_figure():
    gay = rows().select("group", text=pl.col("text") + " about gay people")
    both = ["performance", "counterfactual"]
    results = audited({"m": score, "n": score}, gay, experiments=both)
    assert all(row["Texts"] for row in cells(results, "n (second)."))
    assert all(row["Pairs"] for row in cells(results, "token fairness"))
    assert "for lack of pairs: A, B" in markdown.content(paper_of(results)).decode()


def test_the_classes_0_and_1_do_not_read_as_scores():
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(*rows()["text", "label"])
    with pytest.warns(UserWarning, match='Its class "1" is taken as harmful, and not "0"'):
        results = audited({"m": score, "sk": model})
    assert "the score is that of class 1." in methods(results)
    assert "class 1 &gt; 0." in modaudit.migrate(results, "m", "sk")._repr_html_()
