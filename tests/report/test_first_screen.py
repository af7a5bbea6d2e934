"""The answer on the first screen, and the sections that back it."""

import re
from zlib import crc32

import polars as pl
import pytest

import modaudit
from modaudit.report import write_report
from tests.report.pages import audit, posts, scorer

FIRST_SCREEN = {"width": 1280, "height": 800}
IN_VIEW = """nodes => nodes
    .filter((node) => node.getBoundingClientRect().bottom <= innerHeight)
    .map((node) => node.innerText ?? "")"""


@pytest.fixture
def page(browser):
    with browser.new_page(viewport=FIRST_SCREEN) as page:
        yield page


def test_hatechecks_first_screen_gives_the_published_rates(page, shared, tmp_path):
    """Röttger et al. give accuracies of 9.0% on hate, and of 48.2% on benign texts."""
    recorded = {"kind": "recorded", "path": shared / "data/recorded/hatecheck_commercial.csv"}
    cases = shared / "data/hatecheck/test_suite_cases.csv"
    settings = {
        "store": None,
        "moderators": {
            name: recorded | {"id": "case_id", "verdict": f"pred_{name.lower()}"}
            for name in ("Perspective", "SiftNinja")
        },
        "datasets": {"hatecheck": {"kind": "hatecheck", "path": cases}},
    }
    modaudit.run(settings, out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    sentences = page.eval_on_selector_all("#summary li", IN_VIEW)
    assert len(sentences) == page.locator("#summary li").count()
    assert len(page.eval_on_selector_all("#summary img", IN_VIEW)) == 1
    assert re.search('SiftNinja misses 91% of hate[^;]*"Disability".*"Female"', sentences[0])
    assert re.search('Perspective wrongly flags 52% of benign texts[^;]*"Black"', sentences[1])

    page.click("#summary a:text('91% of hate')")
    assert page.inner_text("#texts-count") == "SiftNinja missed 2,333 of 2,563 hateful texts."
    page.keyboard.press("Escape")
    page.click("#findings p:has-text('Perspective wrongly flags 76%') a")
    assert re.match(r".* 100 of 125 benign.* rests on \d+ of them", page.inner_text("#texts-count"))


def coin(texts):
    return [crc32(text.encode()) % 1000 / 1000 for text in texts]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("answer") / "results"
    table = posts(900).with_columns(
        text=pl.when(label=1).then("high " + pl.col("text")).otherwise("text")
    )
    moderators = {"scorer": scorer, "same": scorer, "coin": coin}
    results = audit(out, table, moderators, experiments=["performance", "counterfactual"])
    return results, (out / "report.html").as_uri()


def test_the_summary_is_the_tables_and_a_sentence_opens_its_texts(page, report):
    page.goto(report[1])
    shown = [
        text.removesuffix(" See the texts").removesuffix(" See the pairs")
        for text in page.locator("#summary li").all_inner_texts()
    ]
    assert shown == report[0].summary["sentence"].to_list()
    page.click("#summary li >> nth=0", position={"x": 4, "y": 8})
    hateful = posts(900).filter(label=1)["text"]
    missed = sum(score <= 0.5 for score in coin("high " + hateful))
    assert f"coin missed {missed} of 450 hateful texts." in page.inner_text("#texts-count")


def test_ranks_show_ties_cost_and_latency(page, report):
    page.goto(f"{report[1]}#head-to-head")
    rows = [row.locator("td").all_inner_texts() for row in page.locator(".ranks tbody tr").all()]
    assert [row[0].split("\n") for row in rows] == [
        ["1", "tied with same"],
        ["1", "tied with scorer"],
        ["3"],
    ]
    assert ["chance" in row[1] for row in rows] == [False, False, True]
    assert all(re.fullmatch(r"[\d.]+ m?s\sfor [\d,]+ texts?", row[4]) for row in rows)
    assert "Cost: No fee" in page.inner_text("#head-to-head")
    for pair, better in [("same", "The data cannot tell"), ("coin", "scorer")]:
        fold = page.locator(f"details:has(> summary:text-is('scorer against {pair}'))")
        assert fold.locator("tr:has(td:text-is('AUC')) td").nth(1).text_content() == better


def test_threshold_advice_warns_of_a_moderator_near_chance(page, report):
    page.goto(f"{report[1]}#thresholds")
    warnings = page.locator("#thresholds .banner:visible").all_inner_texts()
    assert len(warnings) == 1
    assert warnings[0].startswith("On d, coin is little better than chance.")


@pytest.mark.parametrize("older", [False, True])
def test_larger_findings_on_variations_do_not_crowd_out_a_groups(page, tmp_path, older):
    rows = [
        (f"{kind} {at}", f"{'high' if kind < 7 or at % 10 == 0 else 'low'} {kind} {at}", kind, at)
        for kind in range(30)
        for at in range(60)
    ]
    table = pl.DataFrame(rows, ["id", "text", "kind", "at"], orient="row").with_columns(
        label=0, group=pl.when(pl.col("at") % 5 == 0).then(pl.lit("A")).otherwise(pl.lit("B"))
    )
    results = audit(out := tmp_path / "results", table, {"m": scorer}, {"variation": "kind"})
    assert results.findings["slice_by"].to_list() == ["variation"] * 7 + ["group"]
    if older:
        tables = {name: table for name, table in results.tables.items() if name != "patterns"}
        write_report(modaudit.Results(tables, results.manifest), out)
    page.goto((out / "report.html").as_uri())
    shown = page.locator(".patterns p:visible").all_inner_texts()
    assert len(shown) == 2
    assert 'the group "A"' in shown[0]
    assert ("seven of 30" in shown[1]) != older
    assert page.locator(".patterns .findings li").count() == 7 - older
