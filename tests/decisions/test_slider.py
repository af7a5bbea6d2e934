"""The report's slider in Chromium, against the tables and against counting."""

import polars as pl
import pytest

from modaudit.report import write_report

SHOWN = """rows => rows.map(row => [
    row.cells[0].textContent,
    ...[...row.querySelectorAll('.num.fpr, .num.fnr')].map(cell => cell.innerText),
])"""


@pytest.fixture(scope="module")
def report(audit, comments, tmp_path_factory):
    by_text = dict(comments["text", "score"].rows())
    moderators = {
        "plain": lambda texts: [by_text[text] for text in texts],
        "squared": {"function": lambda texts: [by_text[t] ** 2 for t in texts], "threshold": 0.333},
        "by category": {
            "function": lambda texts: [{"a": by_text[t], "b": by_text[t] ** 2} for t in texts],
            "categories": ["a", "b"],
            "threshold": {"a": 0.9, "b": 0.6},
        },
    }
    results = audit(moderators=moderators)
    return results, write_report(results, tmp_path_factory.mktemp("slider"))


@pytest.fixture
def page(browser, report):
    page = browser.new_page()
    page.goto(f"{report[1].as_uri()}#thresholds")
    yield page
    page.close()


def shown(page):
    rows = page.eval_on_selector_all("#slider tbody tr", SHOWN)
    return {name: ["".join(cell.split()) for cell in cells] for name, *cells in rows}


def as_shown(table):
    cells = {}
    for metric in ("fpr", "fnr"):
        for row in table.filter(metric=metric).iter_rows(named=True):
            estimate, low, high = (f"{100 * row[key]:.1f}" for key in ("estimate", "low", "high"))
            name = "All texts" if row["slice_by"] == "all" else row["slice"]
            cells.setdefault(name, []).append(f"{estimate}%{low}to{high}")
    return cells


@pytest.mark.parametrize(("moderator", "threshold"), [("plain", "0.5"), ("squared", "0.333")])
def test_it_starts_at_the_threshold_in_use_with_the_metrics(page, report, moderator, threshold):
    page.select_option("#slider select", f"{moderator} on d")
    assert page.inner_text("#slider output") == threshold
    metrics = report[0].metrics.filter(pl.col("slice_by").is_in(["all", "group"]))
    assert shown(page) == as_shown(metrics.filter(moderator=moderator))


def test_the_keyboard_moves_each_groups_rates(page, report, comments):
    page.focus("#slider input")
    seen = set()
    for key in ("ArrowRight", "PageUp", "PageUp", "End", "Home", "PageUp"):
        page.keyboard.press(key)
        seen.add(threshold := float(page.inner_text("#slider output")))
        curve = report[0].threshold_curve.filter(moderator="plain", threshold=threshold)
        assert shown(page) == as_shown(curve)
        counted = (comments.filter(group="B", label=0)["score"] > threshold).mean()
        assert float(shown(page)["B"][0].partition("%")[0]) == pytest.approx(
            100 * counted, abs=0.051
        )
    assert len(seen) == 6


def test_a_button_goes_to_the_advised_threshold(page, report):
    page.click("#slider-marks button:has-text('Both errors count alike')")
    advice = report[0].threshold_advice.filter(moderator="plain", goal="balanced")
    assert float(page.inner_text("#slider output")) == advice["threshold"][0]


def test_after_back_the_list_names_the_moderator_whose_rates_show(page, report):
    page.select_option("#slider select", "squared on d")
    page.goto((report[1].parent / "figures/summary-d.svg").as_uri())
    page.go_back()
    page.evaluate("new Promise(requestAnimationFrame)")
    page.click("nav a:text('Choosing a threshold')")
    moderator = page.input_value("#slider select").removesuffix(" on d")
    metrics = report[0].metrics.filter(pl.col("slice_by").is_in(["all", "group"]))
    assert shown(page) == as_shown(metrics.filter(moderator=moderator))


def test_the_rule_in_use_has_the_same_rates_in_the_slider_and_the_table(page):
    cells = page.locator("table.advice tr:has-text('In use now')").first.locator("td")
    in_table = ["".join(cell.split()) for cell in cells.all_inner_texts()]
    slider = shown(page)
    assert in_table[3:5] == slider.pop("All texts")
    worst = max(slider, key=lambda group: float(slider[group][0].partition("%")[0]))
    assert in_table[5] == slider[worst][0] + worst


def test_it_says_when_no_place_on_it_is_the_rule_in_use(page):
    assert not page.is_visible("#slider-note")
    page.select_option("#slider select", "by category on d")
    note = page.inner_text("#slider-note")
    assert "a > 0.9 or b > 0.6" in note
    assert f"opens at {page.inner_text('#slider output')} (Both errors count alike)" in note
