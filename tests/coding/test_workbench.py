"""The workbench in real Chromium, against `modaudit code serve` in its own process."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from modaudit.results import Results
from tests.coding.audits import audit, sentences, stored, tables
from tests.coding.workbench import Keyboard, Workbench

MARKUP = '<script>window.ran = 1</script> <img src=x onerror="window.ran = 1"> &amp; {nonce}'


def test_two_coders_go_through_all_rounds_by_keyboard_and_a_kill_loses_nothing(browser, tmp_path):
    folder = audit(tmp_path / "results", sentences(200), min_items=16, rounds=[0.1, 0.2, 0.45])
    with Workbench(folder, "ana") as first, Workbench(folder, "ben") as second:
        ana, ben = Keyboard(browser, "ana", first.link), Keyboard(browser, "ben", second.link)
        ana.go("Enter")
        ana.go("Enter")
        together = ana.code()
        ben.go("Enter")
        assert "Round 2" in ben.page.inner_text("h1")  # her codes of round 1 stand for both

        ana.go("Enter")
        practice = ana.code()
        ana.go("r")
        assert "Still coding: ben" in ana.page.inner_text("main")
        assert ana.page.locator("tbody tr").count() == 0
        ben.go("Enter")
        assert ben.code() == practice
        disputed = [item for item in practice if ana.given[item] != ben.given[item]]
        ana.go("r")
        assert ana.page.locator("tbody tr").count() == len(disputed) > 0
        ana.go("Enter")
        for item in disputed:
            assert ana.item == item
            assert f"ben: {ben.given[item]}" in ana.page.inner_text("main")
            ana.give(ben.given[item])
        ana.go("Escape")

        ana.go("Enter")
        measured = ana.code(most=5)
        stopped_at = ana.item
        first.process.kill()
        first.wait()
        ana.page.keyboard.press("s")
        ana.page.get_by_role("alert").filter(has_text="not saved").wait_for()
        assert ana.page.text_content("#status") == ""
        assert ana.item == stopped_at
        assert stored(folder, "ana") == ana.given

        with Workbench(folder, "Ana") as again:
            ben.go("Enter")
            ben.code()
            ana.open(again.link)
            ana.go("Enter")
            assert ana.item == stopped_at
            measured += ana.code()
            shares = []
            for coder in (ana, ben):
                coder.go("Enter")
                shares.append(coder.code())
                assert coder.view == "done"
            ana.go("q")
            ben.go("q")
            assert (again.wait(), second.wait()) == (0, 0)

    assert not ana.faults + ben.faults
    assert (stored(folder, "ana"), stored(folder, "ben")) == (ana.given, ben.given)
    assert len({*together, *practice, *measured, *shares[0], *shares[1]}) == 32
    assert not set(shares[0]) & set(shares[1])
    results = Results.read(folder)
    consensus = results["codings"].drop_nulls("consensus").select("item", "consensus")
    assert dict(consensus.rows()) == {item: ben.given[item] for item in disputed}
    for error in ("fp", "fn"):
        pairs = [(ana.given[i], ben.given[i]) for i in measured if i.startswith(error)]
        pairs = [pair for pair in pairs if "UNSURE" not in pair]
        row = results["agreement"].filter(error=error, round=3).row(0, named=True)
        assert row["n"] == len(pairs)
        assert row["kappa"] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert "Cohen&#39;s kappa" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    texts = [f"=1+{n} {MARKUP}" for n in range(60)]
    folder = audit(tmp_path_factory.mktemp("alone"), texts, coders=1, min_items=8)
    with Workbench(folder, "<b>ana</b>") as workbench:
        yield folder, workbench.link


@pytest.fixture
def ana(browser, alone):
    keyboard = Keyboard(browser, "<b>ana</b>", alone[1])
    keyboard.go("Enter")
    yield keyboard
    assert not keyboard.faults
    keyboard.page.close()


def test_markup_stays_text_and_nothing_else_is_fetched(ana, alone):
    ana.page.keyboard.press("Space")
    assert ana.page.inner_text("#text").endswith(MARKUP)
    assert ana.page.inner_text("header > b") == "<b>ana</b>"
    assert ana.page.evaluate("window.ran") is None
    assert ana.page.locator("main img, main script").count() == 0
    assert {urlsplit(url).netloc for url in ana.requests} == {urlsplit(alone[1]).netloc}


def test_words_are_coloured_by_their_attribution(ana):
    ana.page.keyboard.press("Space")
    words = ana.page.inner_text("#text").split()
    assert ana.page.locator("#text .raises").all_inner_texts() == [w for w in words if len(w) > 4]
    assert ana.page.locator("#text .lowers").all_inner_texts() == [w for w in words if len(w) < 4]


def test_a_stray_key_does_not_close_the_workbench(ana):
    item = ana.item
    ana.go("q")
    ana.go("Escape")
    ana.go("ArrowRight")
    ana.go("ArrowLeft")
    assert ana.item == item


def test_each_text_is_blurred_and_cannot_be_coded_unread(ana):
    def is_blurred():
        return "blur" in ana.page.evaluate("getComputedStyle(sensitive).filter")

    item = ana.item
    ana.page.keyboard.press("1")
    ana.page.get_by_text("Show the text first").wait_for()
    assert is_blurred()
    assert ana.item == item
    ana.page.keyboard.press("Space")
    assert not is_blurred()
    ana.go("1")
    assert is_blurred()
    ana.go("v")
    ana.go("1")
    assert not is_blurred()


def test_a_note_undo_and_skip(ana, alone):
    def entry(item):
        codings = tables(alone[0])["codings"].filter(pl.col("item") == item)
        return codings.select("code", "note").rows()

    item = ana.item
    ana.page.keyboard.type("nsarcasm? 1 of 2\n")
    ana.give("UNSURE")
    assert entry(item) == [("UNSURE", "sarcasm? 1 of 2")]
    ana.go("z")
    assert ana.item == item
    assert entry(item) == [(None, "sarcasm? 1 of 2")]
    ana.go("s")
    ana.code()
    assert "1 skipped" in ana.page.inner_text("main")
    ana.go("Enter")
    assert ana.item == item
    ana.go("ArrowLeft")
    ana.go("ArrowRight")
    assert ana.page.input_value("#note") == "sarcasm? 1 of 2"
    ana.give("UNSURE")
    ana.go("z")
    ana.go("z")  # leaves an item to do for whichever test comes next
    assert entry(item) == [("SKIP", "sarcasm? 1 of 2")]


def request(link, method="GET", path="/state", body=None, token=None, **headers):
    parts = urlsplit(link)
    connection = HTTPConnection(parts.netloc, timeout=60)
    query = parts.query if token is None else f"token={token}"
    connection.request(method, f"{path}?{query}", body, headers)
    reply = connection.getresponse()
    answer = reply.status, reply.read().decode()
    connection.close()
    return answer


def test_only_its_own_page_with_the_token_is_answered(alone):
    link = alone[1]
    own = urlsplit(link)
    assert own.hostname == "127.0.0.1"
    assert request(link, Origin=f"http://{own.netloc}")[0] == 200
    for path in ("/", "/state"):
        for token in ("", "wrong", "%C3%A9"):
            assert request(link, path=path, token=token)[0] == 403
        assert request(link, path=path, Host=f"example.test:{own.port}")[0] == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        assert request(link, "POST", "/close", Origin=origin)[0] == 403


def test_a_bad_request_is_explained_and_the_workbench_goes_on(alone):
    link = alone[1]
    state = json.loads(request(link)[1])
    change = {"item": state["queue"][0]["id"], "kind": "code", "code": "CS", "note": ""}
    for wrong, problem in [
        ({"code": "NOPE"}, "not a code"),
        ({"item": "fp-0"}, "not on your list"),
        ({"kind": "consensus"}, "not on your list"),
        ({"note": "x" * 10_001}, "over 10,000 characters"),
        ({"note": 7}, "not a code or a note"),
    ]:
        status, text = request(link, "POST", "/save", json.dumps(change | wrong))
        assert (status, problem in text) == (400, True), text
    assert json.loads(request(link)[1]) == state
