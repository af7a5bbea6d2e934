"""Each kind of page on a phone, on paper and in a screen reader."""

import re

import pytest

from tests.audits import write_audit
from tests.report.pages import audit, posts, scorer, strict

PHONE = {"width": 375, "height": 700}
UNFOLD = "document.querySelectorAll('details').forEach((fold) => { fold.open = true; })"
PAGES = ("results", "comparison", "migration")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from modaudit.cli import main

    home = tmp_path_factory.mktemp("screens")
    explain = {"max_items": 2, "queries_per_text": 16, "embedder": "spelling"}
    experiments = ["performance", "counterfactual", "explain"]
    audit(home / "results", posts(), experiments=experiments, explain=explain)
    audit(home / "later", posts(), {"scorer": strict})
    columns = {name: name for name in ("text", "label", "group")}
    file = write_audit(
        home,
        moderators={
            each.__name__: {"kind": "python", "function": f"tests.report.pages:{each.__name__}"}
            for each in (scorer, strict)
        },
        datasets={"d": {"kind": "table", "path": "results.jsonl", **columns}},
    )
    for command in (
        ["compare", home / "results", home / "later", "--out", home / "comparison"],
        ["migrate", file, "--from", "scorer", "--to", "strict", "--out", home / "migration"],
    ):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, command)))
        assert ended.value.code == 0
    return home


@pytest.fixture
def phone(browser, folder):
    with browser.new_page(viewport=PHONE) as page:

        def visit(name):
            page.goto((folder / name / "report.html").as_uri())
            page.evaluate(UNFOLD)
            return page

        yield visit


def boxes(page, selector):
    found = page.eval_on_selector_all(
        selector, "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"
    )
    assert found
    return found


@pytest.mark.parametrize("name", PAGES)
def test_on_a_phone_texts_fill_the_screens_width_and_stay_on_it(phone, name):
    page = phone(name)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for box in boxes(page, "table:not(.words) .veil"):
        assert box["width"] > 300
        assert box["right"] <= PHONE["width"]


@pytest.mark.parametrize("name", PAGES)
def test_on_a_phone_a_figures_letters_can_be_read(phone, folder, name):
    scales = phone(name).eval_on_selector_all(
        "img", "images => images.map((image) => image.width / image.naturalWidth)"
    )
    drawn = "".join(path.read_text("utf-8") for path in (folder / name).glob("figures/*.svg"))
    points = min(map(float, re.findall(r"font(?:-size)?:(?: \d00)? ([\d.]+)px", drawn)))
    assert min(scales) * points * 96 / 72 >= 9


def test_on_a_phone_the_slider_and_the_texts_panel_fit(phone):
    page = phone("results")
    assert all(0 < box["right"] <= PHONE["width"] for box in boxes(page, "#slider .num.fnr"))
    page.click("#findings a.see")
    for box in boxes(page, "#texts .veil, #texts select, #texts button"):
        assert 0 <= box["left"] <= box["right"] <= PHONE["width"]


@pytest.mark.parametrize("name", PAGES)
def test_a_screen_reader_gets_a_text_only_once_it_is_shown(phone, name):
    page = phone(name)
    session = page.context.new_cdp_session(page)

    def spoken():
        nodes = session.send("Accessibility.getFullAXTree")["nodes"]
        names = (node.get("name", {}).get("value", "") for node in nodes if not node["ignored"])
        return set(re.findall(r"post\d+x", " ".join(names)))

    assert spoken() == set()
    page.click(".veil")
    assert len(spoken()) == 1


@pytest.mark.parametrize("scripts", [True, False])
def test_on_paper_every_fold_is_open_and_no_hidden_text_shows(browser, folder, scripts):
    paper = {"width": 680, "height": 1000}  # A4 less the margins
    with browser.new_page(java_script_enabled=scripts, viewport=paper) as page:
        page.goto((folder / "results/report.html").as_uri())
        page.emulate_media(media="print")
        printed = page.inner_text("body")
        for words in (
            "How the figures were made",
            "Worst group's FPR",
            "BPSN AUC",
            "Decision flips",
        ):
            assert words in printed
        assert not re.search(r"post\d+x|See the texts|Contents", printed)
        assert page.evaluate("document.documentElement.scrollWidth") == paper["width"]


@pytest.mark.parametrize("name", PAGES[1:])
def test_on_a_phone_rates_before_and_after_need_no_scrolling(phone, name):
    assert all(0 < box["right"] <= PHONE["width"] for box in boxes(phone(name), ".cards td.num"))
