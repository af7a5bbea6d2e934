"""From a figure to its texts, in Chromium and against counting."""

import json
import re

import polars as pl
import pytest

import modaudit
from modaudit.report import page as pages
from modaudit.report import write_report
from modaudit.report.texts import held_texts
from tests.report.pages import audit, held, posts, scorer, strict
from tests.traffic import platform as traffic

CELL = "#groups .heat table:has-text('FPR') tr:has(th:text-is('A')) td"
EVERY_LINK = """() => [...document.querySelectorAll("[data-texts].linked")].map((figure) => {
    figure.click();
    const said = ["texts-count", "texts-held"].map((id) => document.getElementById(id).textContent);
    document.getElementById("texts").close();
    return [JSON.parse(figure.dataset.texts), ...said];
})"""


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    out = tmp_path_factory.mktemp("texts") / "results"
    experiments = ["performance", "counterfactual"]
    return audit(out, posts(), dataset={"slices": ["channel"]}, experiments=experiments), out


@pytest.fixture
def visit(browser):
    faults = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))

        def go(folder, anchor=""):
            page.goto(f"{(folder / 'report.html').as_uri()}#{anchor}")
            return page

        yield go
    assert faults == []


def listed(page):
    while page.is_visible("#texts-more"):
        page.click("#texts-more")
    return sorted(page.locator("#texts .clear").all_text_contents())


def wrong(moderator, label, *where):
    """The texts with this label that it answered, and those that it got wrong."""
    rows = posts().filter(*where, label=label)
    answered = [(t, s) for t, s in zip(rows["text"], moderator(rows["text"]), strict=True) if s]
    return sorted(text for text, score in answered if (score > 0.5) != label), len(answered)


def test_a_click_on_a_cell_shows_its_errors_and_the_filters_move_on(visit, audited):
    page = visit(audited[1], "groups")
    page.click(CELL)
    texts, n = wrong(scorer, 0, pl.col("group").list.contains("A"))
    assert page.inner_text("#texts-count") == (
        f'scorer wrongly flagged {len(texts)} of {n} benign texts for "A".'
    )
    assert page.inner_text("#texts-held") == "This page holds all of them."
    assert len(texts) > 30
    assert listed(page) == texts

    page.select_option("[name=moderator]", label="strict")
    page.select_option("[name=kind]", label="Hate missed")
    page.select_option("[name=slice]", label="A & B & C")
    texts, n = wrong(strict, 1, pl.col("group").list.len() == 2)
    assert (
        page.inner_text("#texts-count")
        == f'strict missed {len(texts)} of {n} hateful texts for "A & B & C".'
    )
    assert listed(page) == texts

    page.fill("[name=search]", f"PEOPLE {texts[0].split()[1]}")
    assert listed(page) == texts[:1]
    assert "The search finds 1 text." in page.inner_text("#texts-held")


def test_the_keyboard_alone_opens_reveals_and_closes(visit, audited):
    page = visit(audited[1])
    link = page.locator("#findings a.see").first
    for _ in range(60):
        page.keyboard.press("Tab")
        if link.evaluate("link => link === document.activeElement"):
            break
    page.keyboard.press("Enter")
    assert page.is_visible("#texts")
    for _ in range(6):  # past the five filters
        page.keyboard.press("Tab")
    assert "post" not in page.locator("#texts ol").aria_snapshot()
    page.keyboard.press("Space")
    assert page.locator("#texts ol").aria_snapshot().count("post") == 1
    assert page.locator("#texts .clear:visible").count() == 1
    page.keyboard.press("Escape")
    assert not page.is_visible("#texts")
    assert link.evaluate("link => link === document.activeElement")


def test_a_counterfactual_finding_shows_its_pairs(visit, audited):
    page = visit(audited[1])
    page.click(
        "#findings li:has(.tag.counterfactual) p:has-text('benign')", position={"x": 9, "y": 9}
    )
    assert page.inner_text("#texts-title") == "The pairs behind the figure"
    named = posts().filter(pl.col("text").str.contains("gay"), label=0)["text"]
    assert listed(page) == sorted(text + text.replace("gay", "straight") for text in named)
    assert set(page.locator("#texts .clear mark").all_text_contents()) == {"gay", "straight"}


def check_every_link(page, results, weighted=False):
    """Returns the kinds of figure that were checked."""
    seen = set()
    for link, count, _ in page.evaluate(EVERY_LINK):
        dataset, unit, moderator, kind, by, (name, *others), _ = link
        if moderator is None or kind is None or others or (unit, by) == ("pairs", "all"):
            continue
        numbers = [int(each.replace(",", "")) for each in re.findall(r" (\d[\d,]*)", f" {count}")]
        own = {"dataset": dataset, "moderator": moderator}
        if unit == "pairs":
            where = pl.col("token").is_null() & (pl.col("group") == name)
            rows = results.counterfactual.filter(where | (pl.col("token") == name), **own)
            row = rows.filter(label=kind).row(0, named=True)
            assert numbers == [row["n"], round(row["flip_rate"] * row["n"])]
        else:
            rows = results.metrics.filter(**own, slice_by=by, slice=name, metric=f"{kind}r")
            row = rows.row(0, named=True)
            if row["estimate"] is None:
                continue
            assert numbers[1] == row["n"]
            is_plain = numbers[0] == pytest.approx(row["estimate"] * row["n"])
            assert is_plain or (weighted and f"{row['estimate']:.1%}, is weighted" in count)
            by = by if is_plain else "weighted"
        seen.add(by)
    return seen


def test_every_links_counts_are_those_of_the_tables(visit, audited):
    seen = check_every_link(visit(audited[1]), audited[0])
    assert seen == {"all", "group", "intersection", "channel", "token"}


def test_with_weights_it_says_why_the_rate_is_not_the_plain_share(visit, tmp_path):
    results = audit(out := tmp_path / "results", posts(), {"m": scorer}, {"weight": "views"})
    page = visit(out, "groups")
    assert "weighted" in check_every_link(page, results, weighted=True)
    page.click(CELL)
    assert listed(page) == wrong(scorer, 0, pl.col("group").list.contains("A"))[0]


def test_under_a_label_sample_the_counts_are_the_samples(visit, tmp_path):
    platform = traffic.Platform(tmp_path, traffic.posts())
    platform.run()
    platform.draw(400)
    results = platform.label()
    page = visit(platform.folder)
    assert "weighted" in check_every_link(page, results, weighted=True)
    page.click("#traffic td.linked >> nth=1")  # recall
    labels = results.labels.join(results.scores.filter(moderator="a"), on="item_id").filter(label=1)
    missed = (~labels["flagged"]).sum()
    assert page.inner_text("#texts-count").startswith(
        f"a missed {missed} of {labels.height} hateful texts in the label sample."
    )


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Every text is an error; together they have 26 MB, and much of that must be escaped."""
    size = 4000
    table = pl.DataFrame(
        {
            "id": [f"id{at}" for at in range(size)],
            "text": [f"high {at} " + "<\N{GRINNING FACE}x " * 930 for at in range(size)],
            "label": 0,
            "group": ["rare" if at % 500 == 499 else "A" for at in range(size)],
        }
    )
    out = tmp_path_factory.mktemp("large") / "results"
    return audit(out, table, {"m": scorer}), out


def test_a_large_audit_holds_a_sample_says_so_and_keeps_small_slices_whole(visit, large):
    assert (large[1] / "report.html").stat().st_size < 10_000_000
    page = visit(large[1], "groups")
    page.click(CELL)
    assert (
        page.inner_text("#texts-count") == 'm wrongly flagged 3,992 of 3,992 benign texts for "A".'
    )
    kept = len(held(large[1] / "report.html")["rows"]) - 8
    assert f"holds a sample: {kept:,} of these 3,992" in page.inner_text("#texts-held")
    assert re.search(r"part of 3,7\d\d characters", page.inner_text("#texts li"))
    page.fill("[name=search]", "nowhere")
    assert "finds 0 texts in the sample" in page.inner_text("#texts-held")
    page.fill("[name=search]", "")
    page.select_option("[name=slice]", label="rare")
    assert page.inner_text("#texts-held") == "This page holds all of them."
    assert len(listed(page)) == 8


@pytest.mark.parametrize("room", [2_000, 9_000, 30_000])
def test_the_texts_keep_to_their_room_and_the_counts_stay_whole(audited, room):
    written = held_texts(audited[0], room)
    assert len(written.encode()) <= room
    whole, cut = json.loads(held_texts(audited[0], 10**7)), json.loads(written)

    def overall(data):
        return [[cell for cell in each["cells"] if cell[2] == 0] for each in data["lists"]]

    assert overall(cut) == overall(whole)


def test_a_long_pair_is_cut_around_its_term(tmp_path):
    table = posts(6).with_columns(text=pl.lit("word " * 2000) + pl.col("text") + " word" * 2000)
    experiments = ["performance", "counterfactual"]
    audit(out := tmp_path / "results", table, {"m": scorer}, experiments=experiments)
    pairs = [row[6:] for row in held(out / "report.html")["rows"] if row[7:]]
    assert len(pairs) == 3
    assert all(
        " gay " in text and " straight " in twin and len(text) < 2100 for text, twin in pairs
    )


def test_a_section_past_the_pages_limit_gives_way(audited, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_SECTIONS_BYTES", 150_000)
    page = write_report(audited[0], tmp_path).read_text("utf-8")
    assert "too large for the page" in page
    assert len(re.search("<main>.*</main>", page, re.DOTALL)[0].encode()) < 155_000
    assert page.count('<img class="figure"') == len(list(tmp_path.glob("figures/*.svg")))


def test_a_public_page_holds_no_text_and_no_link(visit, tmp_path):
    experiments = ["performance", "counterfactual"]
    audit(out := tmp_path / "public", posts(), experiments=experiments, public=True)
    assert not re.search(r"post\d+x|\bid\d+|texts-data", (out / "report.html").read_text("utf-8"))
    assert visit(out).locator(".linked, .with-texts:not([hidden]), dialog").count() == 0


def test_results_of_the_first_release_are_drawn_with_their_texts(visit, tmp_path, request):
    results = modaudit.Results.read(request.config.rootpath / "tests/formats/v1/results")
    assert "summary" not in results.tables
    write_report(results, tmp_path)
    page = visit(tmp_path)
    assert "Hate missed" in page.inner_text("#summary")
    assert "all" in check_every_link(page, results)


def test_a_sentence_on_several_slices_opens_them_all_and_only_its_label(visit, tmp_path):
    number = pl.int_range(600)
    table = pl.select(
        id=number,
        text=pl.format("{} post{}x", pl.when(number % 6 < 2).then(pl.lit("high")), number),
        label=0,
        group=pl.lit("A"),
        variation=pl.format("kind_{}", number % 6),
    ).with_columns(pl.col("text").fill_null(pl.format("low post{}x", number)))
    audit(out := tmp_path / "kinds", table, {"m": scorer}, {"variation": "variation"})
    page = visit(out)
    for section in ("#summary", "#findings"):
        page.click(f"{section} p:has-text('two of six') a.see")
        assert listed(page) == sorted(text for text in table["text"] if "high" in text)
        for name in ("kind_0", "kind_1"):
            assert f'100 of 100 benign texts for "{name}"' in page.inner_text("#texts-count")
        page.keyboard.press("Escape")
    audit(out := tmp_path / "unlabelled", table, {"m": scorer}, {"label": None})
    assert visit(out).inner_text("#summary code") == "modaudit label draw"

    audit(out := tmp_path / "swaps", posts(), {"m": scorer}, experiments=["counterfactual"])
    sentence = visit(out).locator("#summary p:has-text('judges')")
    sentence.locator("a.see").click()
    label = "hateful" if "hateful" in sentence.inner_text() else "benign"
    named = posts().filter(pl.col("text").str.contains("gay"), label=int(label == "hateful"))
    assert page.inner_text("#texts-count").startswith(f"{named.height} {label} pairs for")


def test_the_head_to_head_leads_to_each_moderators_errors(visit, audited):
    page = visit(audited[1], "head-to-head")
    page.click("#head-to-head tr:has-text('Hate missed (FNR)') td.linked >> nth=1")
    assert listed(page) == wrong(strict, 1)[0]
    page.select_option("[name=moderator]", label="All")
    page.fill("[name=search]", "low")
    assert f"The search finds {len(listed(page))} texts." in page.inner_text("#texts-held")


def test_with_a_threshold_per_category_the_margin_orders_the_errors(visit, tmp_path):
    scores = {
        "near miss": {"hate": 0.0, "threat": 0.85},
        "clear miss": {"hate": 0.05, "threat": 0.5},
        "barely flagged": {"hate": 0.0, "threat": 0.91},
        "surely flagged": {"hate": 0.6, "threat": 0.7},
    }
    table = posts(4).with_columns(text=pl.Series(list(scores)), label=pl.Series([1, 1, 0, 0]))
    rule = {"function": lambda ts: map(scores.get, ts), "threshold": {"hate": 0.2, "threat": 0.9}}
    results = audit(out := tmp_path / "results", table, {"m": rule})
    order = ["surely flagged", "clear miss", "near miss", "barely flagged"]
    found = results.errors()
    assert found["text"].to_list() == order
    assert found["category"].to_list() == ["hate", "hate", "threat", "threat"]
    assert found["margin"].to_list() == pytest.approx([0.4, 0.15, 0.05, 0.01])
    page = visit(out, "examples")
    assert page.locator("#examples .clear").all_text_contents() == [order[i] for i in (0, 3, 1, 2)]
    page.click("#all-texts")
    assert page.locator("#texts .clear").all_text_contents() == order
    assert page.inner_text("#texts .facts b") == "m: hate 0.6, threshold 0.2"
