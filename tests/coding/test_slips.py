"""Slips and crossed edits in real Chromium, on the coding page and the labelling page alike."""

import pytest

from modaudit.coding.project import CodingProject
from tests.coding.audits import (
    audit,
    code_everything,
    edit_codebook,
    exported,
    filled,
    imported,
    sentences,
    stored,
    tables,
)
from tests.coding.workbench import READING_MS, Keyboard, Workbench
from tests.labels.samples import draw, posts, ratings

TEXTS = sentences(200)


@pytest.fixture(scope="module", params=["code", "label"])
def served(request, tmp_path_factory):
    """The link, and a function that gives the stored answers or notes."""
    folder, noun = tmp_path_factory.mktemp("slips") / "results", request.param
    if noun == "code":
        audit(folder, TEXTS, coders=1)
    else:
        draw(folder, posts(30))

    def saved(field=noun):
        own = (
            stored(folder, "ana", field) if noun == "code" else ratings(folder, "ana", column=field)
        )
        return {item: value for item, value in own.items() if value != "SKIP"}

    with Workbench(folder, "ana", group=noun) as workbench:
        yield workbench.link, saved


@pytest.fixture
def tab(browser, served):
    tabs = []

    def new():
        tabs.append(keyboard := Keyboard(browser, "ana", served[0]))
        keyboard.go("Enter")
        keyboard.go("v")
        return keyboard

    yield new
    for keyboard in tabs:
        assert not keyboard.faults
        keyboard.page.close()


def test_a_note_being_typed_survives_a_reload(tab, served):
    ana = tab()
    ana.page.keyboard.type("nhalf a thou")
    ana.page.reload()
    ana.page.wait_for_selector("[data-view=welcome]")
    ana.go("Enter")
    assert ana.page.input_value("#note") == "half a thou"
    assert "half a thou" in served[1]("note").values()


@pytest.mark.parametrize("key", ["1", "s", "click"])
def test_a_key_pressed_twice_leaves_the_next_text_alone(tab, served, key):
    ana = tab()
    first, before = ana.item, served[1]()
    # The second press comes once the next text is there, which is when it could do harm.
    ana.page.evaluate(
        """key => {
            const press = () => key === "click" ? document.querySelector(".code").click()
                : document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
            const watcher = new MutationObserver(() => (watcher.disconnect(), press()));
            watcher.observe(main, {childList: true});
            press();
        }""",
        key,
    )
    ana.page.get_by_text("That key came twice").wait_for()
    assert len(served[1]()) == len(before) + (key != "s")
    ana.go("ArrowLeft")
    assert ana.item == first


def test_the_same_key_counts_again_after_time_to_read(tab, served):
    ana, before = tab(), served[1]()
    ana.go("1")
    ana.page.wait_for_timeout(READING_MS)
    ana.go("1")
    assert len(served[1]()) == len(before) + 2


def test_skip_removes_the_answer_and_undo_goes_back_step_by_step(tab, served):
    ana, before = tab(), served[1]()
    ana.go("1")
    given = served[1]()
    ana.go("ArrowLeft")
    ana.go("s")
    assert served[1]() == before != given
    ana.go("z")
    assert served[1]() == given
    ana.go("z")
    assert served[1]() == before


def test_a_second_tab_keeps_the_first_ones_answer_and_note_until_it_has_shown_them(tab, served):
    one, other, before = tab(), tab(), served[1]()
    one.page.keyboard.type("nfrom one\n")
    one.go("1")
    given = served[1]()
    other.page.keyboard.type("nfrom the other\n")
    other.go("u")
    other.page.get_by_role("alert").filter(has_text="changed since you saw it").wait_for()
    assert served[1]() == given
    assert other.page.input_value("#note").endswith("from one\nfrom the other")
    other.go("u")
    assert [served[1]()[item].upper() for item in given.keys() - before.keys()] == ["UNSURE"]


def test_a_text_that_was_read_is_not_blurred_again_after_a_conflict(tab, served):
    one, other = tab(), tab()
    other.go("v")  # blurs again
    one.go("1")
    given = served[1]()
    other.show()
    other.go("u")
    other.page.get_by_role("alert").filter(has_text="choose again").wait_for()
    other.go("u")
    assert served[1]() != given


def test_picking_the_same_consensus_keeps_the_others_note(browser, tmp_path):
    folder = audit(tmp_path / "results", TEXTS, min_items=40)
    for coder in ("ana", "ben"):
        code_everything(folder, coder)
    with Workbench(folder, "ana") as first, Workbench(folder, "ben") as second:
        ana, ben = Keyboard(browser, "ana", first.link), Keyboard(browser, "ben", second.link)
        for coder in (ana, ben):
            coder.go("r")
            coder.go("Enter")
        item = ana.item
        assert ben.item == item
        ana.page.keyboard.type("nthe context is missing\n")
        ana.give("UNSURE")
        ben.give("UNSURE")
        assert ben.item == ana.item != item

        # R on a locked item leads to its consensus, also where the coders agreed.
        disputed = {row["item"] for row in exported(folder, "ana", "consensus")}
        for key in ("Escape", "Escape", "ArrowLeft"):
            ana.go(key)
        while ana.item in disputed or not ana.page.get_by_text("so yours stays").count():
            ana.go("ArrowLeft")
        agreed = ana.item
        ana.go("r")
        assert "Agreed item" in ana.page.inner_text(".place")
        ana.give("UNSURE")
    assert set(tables(folder)["codings"].filter(item=agreed)["consensus"]) == {"UNSURE"}
    assert not ana.faults + ben.faults
    rows = tables(folder)["codings"].filter(item=item)["consensus", "consensus_note"]
    assert rows.unique().rows() == [("UNSURE", "the context is missing")]


def test_quitting_in_the_middle_of_a_round_shows_nothing_of_it(browser, tmp_path):
    folder = audit(tmp_path / "results", TEXTS, min_items=40)
    imported(
        folder, "ana", [filled("ana", r) for r in exported(folder, "ana") if r["round"] in "12"]
    )
    with Workbench(folder, "ben") as workbench:
        ben = Keyboard(browser, "ben", workbench.link)
        ben.go("Enter")
        ben.go("Enter")
        ben.code(most=3)
        ben.go("q")
        ben.go("Enter")
        assert workbench.wait() == 0
    assert ("Kappa" in workbench.printed, "Round 2 is hidden" in workbench.printed) == (False, True)
    written = (folder / "tables/codings.csv").read_text(encoding="utf-8")
    assert not [item for item in ben.given if item in written]


def test_an_open_page_follows_the_codebook_and_a_rerun(browser, tmp_path):
    folder = audit(tmp_path / "results", TEXTS, coders=1, min_items=8)
    with Workbench(folder, "ana") as workbench:
        ana = Keyboard(browser, "ana", workbench.link)
        ana.go("Enter")
        ana.give("CS")
        edit_codebook(folder, 'code = "CS"', 'code = "QUOTE"')
        ana.go("ArrowRight")
        assert ana.page.locator(".code", has_text="QUOTE").count() == 1
        assert 'add was = ["CS"]' in ana.page.inner_text("#notices")

        audit(folder, TEXTS, coders=1, min_items=12, threshold=0.99)
        sample, item = CodingProject.open(folder).sample, ana.item
        assert item not in sample
        ana.give("NE")
        assert stored(folder, "ana")[item] == "NE"
        assert ana.item in sample
        assert "run again" in ana.page.inner_text("#status")
        assert f"/{len(sample)}" in ana.page.inner_text("header")
    assert not ana.faults
