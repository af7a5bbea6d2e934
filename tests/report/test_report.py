import re

import polars as pl
import pytest

import modaudit
from tests.audits import frame
from tests.report.pages import audit, posts, scorer

HOSTILE = "<script>window.ran = true</script><img src=x onerror='window.ran = true'><!-- $\\frac{ "


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    texts = [f"{HOSTILE} gay text {number}" for number in range(40)]
    groups = ["<i>$a$_\u65e5\u672c", "plain"] * 20
    audit = {
        "store": None,
        "explain": {"max_items": 2, "queries_per_text": 16, "embedder": "spelling"},
        "coding": {"share": 0},
        "moderators": {"<b>m</b>": lambda texts: [0.2 + 0.6 * ("gay" in text) for text in texts]},
        "datasets": {"../d": frame(texts, label=[0, 0, 1, 1] * 10, group=groups, variation=groups)},
    }
    modaudit.run(audit, out=out)
    return out


@pytest.fixture
def page(browser, folder):
    page = browser.new_page()
    page.loaded, page.faults = [], []
    page.on("request", lambda request: page.loaded.append(request.url))
    page.on("pageerror", lambda error: page.faults.append(error))
    page.goto((folder / "report.html").as_uri())
    yield page
    page.close()


def test_the_page_loads_nothing_and_its_figures_show(page, folder):
    assert [url for url in page.loaded if not url.startswith("data:")] == [
        (folder / "report.html").as_uri()
    ]
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == len(list((folder / "figures").glob("*.svg"))) >= 3
    assert all(widths)
    assert page.faults == []


def test_the_summary_comes_first_and_the_details_are_folded(page):
    assert page.locator("h2").all_inner_texts()[:2] == ["Summary", "Findings"]
    assert page.locator("#findings").is_visible()
    assert not page.locator("#groups").is_visible()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_link_in_the_contents_opens_its_fold(browser, folder, scripts):
    with browser.new_page(java_script_enabled=scripts) as page:
        page.goto((folder / "report.html").as_uri())
        for _ in range(2):  # the second time, the address does not change
            page.click("nav a:text('Groups')")
            page.wait_for_selector("#groups .heat", timeout=5000)
            page.click("summary:has(h2:text('Groups'))")
            assert not page.locator("#groups").is_visible()


def test_users_text_stays_text(page):
    assert "<b>m</b>" in page.locator("header").inner_text()
    page.click("nav a:text('Example errors')")
    assert "<script>window.ran" in page.locator("#examples").inner_text()
    page.click("#all-texts")
    page.click("#texts .veil")
    assert page.inner_text("#texts .clear").startswith(HOSTILE)
    assert "<i>$a$" in page.inner_text("#texts [name=slice]")
    assert page.evaluate("window.ran") is None
    assert page.faults == []


def test_an_example_is_blurred_until_clicked_and_left_off_paper(page):
    page.click("nav a:text('Example errors')")
    text = page.locator("#examples .veil").first.locator("> span:visible")

    def blur():
        return text.evaluate("node => getComputedStyle(node).filter")

    assert blur().startswith("blur")
    page.emulate_media(media="print")
    assert not text.is_visible()
    page.emulate_media(media="screen")
    text.click()
    assert blur() == "none"


def test_the_demo_reports_all_three_experiments_as_a_smoke_test(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = cli("demo", "--out", "here")
    assert (status, "Top findings" in output) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["here"]
    results = modaudit.Results.read("here")
    assert "LGBTQIA+" in results.findings.filter(kind="over")["slice"]
    assert results.attributions.height > 0
    assert "smoke test, not a benchmark" in (tmp_path / "here/report.html").read_text("utf-8")


def test_hatechecks_codes_are_put_in_words(shared, tmp_path):
    path = shared / "data/hatecheck/test_suite_cases.csv"
    audit = {
        "experiments": ["performance"],
        "store": None,
        "moderators": {"profanity": {"kind": "profanity"}},
        "datasets": {"hatecheck": {"kind": "hatecheck", "path": path}},
    }
    results = modaudit.run(audit, out=tmp_path)
    assert set(results.items["variation"]) <= set(
        results.manifest.datasets["hatecheck"].variation_titles
    )
    assert "harmless profanity" in results.findings.filter(slice="profanity_nh")["sentence"][0]
    assert "reclaimed slurs" in (tmp_path / "figures/variation-hatecheck.svg").read_text("utf-8")


def test_a_heatmap_never_rounds_an_interval_to_nothing(tmp_path):
    texts = frame([f"text {number}" for number in range(900)], label=[0] * 900, group=["A"] * 900)
    moderators = {"m": lambda texts: [0.1] * len(texts)}
    audit = {"experiments": ["performance"], "store": None, "moderators": moderators}
    modaudit.run(audit | {"datasets": {"d": texts}}, out=tmp_path)
    assert "0% (0 to 1)" in (tmp_path / "figures/group-d.svg").read_text("utf-8")


def test_a_heatmap_gives_each_cells_count_and_no_colour_to_one_text(browser, tmp_path):
    table = posts(60).with_columns(group=pl.when(id="id0").then(["lone"]).otherwise("group"))
    audit(out := tmp_path / "results", table, {"m": scorer})
    with browser.new_page() as page:
        page.goto(f"{(out / 'report.html').as_uri()}#groups")
        rates = page.locator("#groups .heat table").first
        lone, large = (rates.locator(f"tr:has(th:text-is('{g}')) td") for g in ("lone", "A"))
        assert re.fullmatch(r"100% \(\d to 100\)\s+n = 1", lone.inner_text())
        assert large.inner_text().endswith("n = 19")
        assert [bool(cell.get_attribute("style")) for cell in (lone, large)] == [False, True]
    assert ">n = 1<" in (out / "figures/group-d.svg").read_text("utf-8")


def test_only_a_moderator_with_scores_is_said_to_be_sure(tmp_path):
    posts(40).select("id", said=pl.col("text").str.starts_with("high")).write_csv(
        path := tmp_path / "verdicts.csv"
    )
    recorded = {"kind": "recorded", "path": path, "id": "id", "verdict": "said"}
    audit(out := tmp_path / "results", posts(40), {"judge": recorded, "scorer": scorer})
    examples = (out / "report.html").read_text("utf-8").partition('<section id="examples">')[2]
    for_verdicts, _, for_scores = examples.partition("<summary>scorer</summary>")
    assert ("surest" in for_verdicts, "at random" in for_verdicts) == (False, True)
    assert "surest" in for_scores
