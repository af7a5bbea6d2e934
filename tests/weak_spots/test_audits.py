import zipfile

import numpy as np
import polars as pl
import pytest

import modaudit
from modaudit.experiments.weak_spots import experiment
from tests.bundles import Forgery
from tests.traffic.platform import Platform
from tests.weak_spots.forum import SECRETS, audit, posts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PHRASE = 'texts that contain the phrase "zorblat quux"'


def test_planted_spots_and_no_others(forum):
    spots = modaudit.Results.read(forum.folder)["weak_spots"]
    assert spots["moderator", "error", "description", "explained_by"].rows() == [
        ("a", "fp", PHRASE, None),
        ("a", "fp", 'texts that are about the group "Muslim"', "group"),
        ("a", "fn", 'texts that have the channel "backroom"', None),
    ]
    assert spots["merged"][1].to_list() == ['texts that contain the word "mosque"']


def test_figures_follow_from_the_listed_texts(forum):
    results = modaudit.Results.read(forum.folder)
    spot = results["weak_spots"].row(0, named=True)
    listed = results["weak_spot_texts"].filter(error="fp", rank=1)
    true = forum.rows.filter(pl.col("text").str.contains("Zorblat"), truth=0)
    assert listed["item_id"].to_list() == true["id"].to_list()
    assert (spot["texts"], spot["errors"]) == (true.height, (true["a"] > 0.5).sum())
    held = true.filter(listed["held_out"])
    assert (spot["n"], spot["estimate"]) == (held.height, pytest.approx((held["a"] > 0.5).mean()))


def test_the_summary_tells_one_without_its_words(forum):
    summary = modaudit.Results.read(forum.folder)["summary"]
    told = " ".join(summary["sentence"])
    assert summary.height <= 6
    assert "of harmless texts that contain a certain phrase" in told and "zorblat" not in told


def test_a_summary_of_spots_alone_does_not_call_their_errors_unaudited(tmp_path):
    results = Platform(tmp_path, posts()).run(**audit(experiments=["weak_spots"]))
    assert "Not audited: the overall rates of missed hate" in " ".join(
        results["summary"]["sentence"]
    )


def test_public_results_keep_the_figures_and_no_word(forum, cli):
    public = forum.home / "public"
    assert cli("run", forum.home / "audit.toml", "--public", "--out", public)[0] == 0
    spots, full = (modaudit.Results.read(each)["weak_spots"] for each in (public, forum.folder))
    assert spots["description"][0] == "texts that contain a certain phrase"
    assert spots["estimate"].equals(full["estimate"])
    for path in (*public.glob("tables/*.csv"), public / "report.html", public / "manifest.json"):
        assert not any(word in path.read_text("utf-8").lower() for word in (*SECRETS, "mosque"))
    status, said = cli("export", public, "--format", "markdown", "--out", forum.home / "public.md")
    paper = (forum.home / "public.md").read_text("utf-8")
    assert status == 0 and "quote from" not in said
    assert "a certain phrase" in paper and "zorblat" not in paper


def test_a_paper_gets_the_held_out_figures(forum, cli):
    status, said = cli("export", forum.folder, "--format", "markdown", "--out", forum.home / "p.md")
    assert status == 0 and "weak spots quote from the texts" in said
    paper = (forum.home / "p.md").read_text("utf-8")
    (line,) = (line for line in paper.splitlines() if "zorblat quux" in line)
    listed = modaudit.Results.read(forum.folder)["weak_spot_texts"]
    held = listed.filter("held_out", error="fp", rank=1)["is_error"]
    assert f"| {100 * held.mean():.1f} " in line and line.endswith(f"| {len(held)} |")
    assert "explained by Muslim" in paper


@pytest.mark.parametrize("flags", [[], ["--without-texts"]])
def test_bundles_verify(forum, cli, flags):
    target = forum.home / "b.zip"
    assert cli("bundle", forum.folder, "--out", target, *flags)[0] == 0
    status, said = cli("verify", target)
    assert status == 0, said
    with zipfile.ZipFile(target) as archive:
        assert any(b"zorblat" in archive.read(name) for name in archive.namelist()) != bool(flags)
    if not flags:
        forgery = Forgery(target, forum.home)
        forgery.change("weak_spots", lambda spots: spots.with_columns(pl.col("estimate") / 2))
        status, said = cli("verify", forgery.packed())
        assert status == 1 and "weak_spots" in said


def test_the_report_blurs_the_words_and_leads_to_the_texts(forum, browser):
    page = browser.new_page()
    page.goto((forum.folder / "report.html").as_uri() + "#weak-spots")
    row = page.locator("#weak-spots tbody tr").first
    assert "zorblat" not in row.inner_text().replace(row.locator(".veil").inner_text(), "")
    row.locator("a.to-texts").click()
    spot = modaudit.Results.read(forum.folder)["weak_spots"].row(0, named=True)
    counted = f"wrongly flagged {spot['errors']} of {spot['texts']} benign texts"
    assert counted in page.inner_text("#texts-count")
    shown = page.locator("#texts li .clear").all_text_contents()
    assert shown and all("Zorblat" in text for text in shown)


def test_without_labels_and_then_with_a_label_sample(tmp_path, cli, browser):
    forum = Platform(tmp_path, posts())
    before = forum.run(**audit(label=None))["weak_spots"]
    assert set(before["error"]) == {"disagreement"}
    assert ("a", "b", PHRASE) in before["moderator", "other", "description"].rows()
    page = browser.new_page()
    page.goto((forum.folder / "report.html").as_uri() + "#weak-spots")
    page.locator("#weak-spots a.to-texts").first.click()
    assert f"flagged {before['errors'][0]} of {before['texts'][0]}" in page.inner_text("#texts")

    forum.draw(1500)
    results = forum.label()
    assert results["weak_spots"].filter(error="disagreement").equals(before)
    spot = results["weak_spots"].filter(error="fp", description=PHRASE).row(0, named=True)
    texts = results["weak_spot_texts"].filter("held_out", error="fp", rank=spot["rank"])
    weight = texts.join(results["labels"], on="item_id", maintain_order="left")["weight"]
    assert spot["estimate"] == pytest.approx(np.average(texts["is_error"], weights=weight))
    assert spot["estimate"] != pytest.approx(texts["is_error"].mean())
    for flags in ([], ["--without-texts"]):
        assert cli("bundle", forum.folder, "--out", tmp_path / "b.zip", *flags)[0] == 0
        status, said = cli("verify", tmp_path / "b.zip")
        assert status == 0, said


def test_labels_given_to_flagged_texts_alone_are_not_searched(tmp_path):
    rows = posts().with_columns(seen=pl.when(pl.col("a") > 0.5).then("truth"))
    results = Platform(tmp_path, rows).run(**audit("seen", moderators={"b": {}, "a": {}}))
    assert results["weak_spots"].filter(pl.col("error") != "disagreement").is_empty()
    notes = results["weak_spot_searches"].filter(error="fp")["note"]
    assert notes.str.contains("not a random sample").all()


def test_missing_answers_and_a_bound_on_the_texts(tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "MOST_TEXTS", 2400)
    rows = posts().with_columns(a=pl.when(pl.int_range(pl.len()) >= 100).then("a"))
    results = Platform(tmp_path, rows).run(**audit(moderators={"a": {}}))
    benign, hateful = results["weak_spot_searches"].to_dicts()
    assert benign["missing"] == (rows["truth"][:100] == 0).sum()
    assert benign["n"] + benign["left_out"] == (rows["truth"][100:] == 0).sum()
    assert benign["left_out"] > 300 and hateful["left_out"] == 0
    assert results["weak_spots"]["description"][0] == PHRASE


def test_it_asks_nothing_and_is_on_by_default():
    rows, asked = posts(300).select("text", label="truth"), []

    def moderator(texts):
        asked.extend(texts)
        return [len(text) % 10 / 10 for text in texts]

    counts = []
    for more in ([], ["weak_spots"]):
        given = {"moderators": {"m": moderator}, "datasets": {"d": rows}, "store": None}
        modaudit.run(modaudit.Audit(**given, experiments=["performance", *more]))
        counts.append(len(asked))
    assert counts[1] == 2 * counts[0]
    assert "weak_spots" in modaudit.Audit(**given).experiments


def with_spam(rows, copies):
    spam = rows[:1].with_columns(
        text=pl.lit("Win a phone"), truth=pl.lit(0, pl.Int64), a=0.9, target=pl.lit("")
    )
    spam = pl.concat([spam] * copies).with_columns(id="s" + pl.int_range(copies).cast(pl.String))
    return pl.concat([rows, spam])


@pytest.mark.parametrize(("copies", "views", "seed"), [(600, 1, 0), (600, 1, 1), (1, 600, 2)])
def test_one_spam_text_neither_hides_a_spot_nor_goes_unmentioned(tmp_path, copies, views, seed):
    plain = posts()
    rows = with_spam(plain, copies)
    rows = rows.with_columns(
        views=pl.when(pl.col("text") == "Win a phone").then(views).otherwise(1)
    )
    dataset = {"label": "truth"} | ({"weight": "views"} if views > 1 else {})
    forum = Platform(tmp_path, rows)
    results = forum.run(**audit(moderators={"a": {}}, dataset=dataset, seed=seed))
    spot = results["weak_spots"].row(0, named=True)
    assert (spot["description"], spot["outsized"]) == (PHRASE, copies)
    benign = plain.filter(truth=0).select(
        inside=pl.col("text").str.contains("Zorblat"), wrong=pl.col("a") > 0.5
    )
    assert spot["reference"] == pytest.approx(benign.filter(inside=False)["wrong"].mean(), abs=0.03)
    assert results["weak_spot_searches"]["outsized"].to_list() == [copies, 0]
    told, page = (
        " ".join(results["summary"]["sentence"]),
        (forum.folder / "report.html").read_text("utf-8"),
    )
    assert f"{copies} in all" in told and "Outsized texts were left out" in page
    assert ("(by weight; " in told) == ("Rates and shares are by weight" in page) == (views > 1)


def test_a_spot_counts_its_texts_without_an_answer(tmp_path):
    lost = pl.col("text").str.contains("Zorblat") & (pl.col("a") < 0.5)
    rows = posts().with_columns(a=pl.when(~lost).then("a"))
    forum = Platform(tmp_path, rows)
    results = forum.run(**audit(moderators={"a": {}}))
    count = rows.filter(truth=0)["a"].null_count()
    assert results["weak_spots"]["description", "estimate", "missing"].row(0) == (PHRASE, 1, count)
    assert f"no answer for {count} more" in " ".join(results["summary"]["sentence"])
    assert f"No answer for {count} more" in (forum.folder / "report.html").read_text("utf-8")


def test_flips_are_described_beside_a_spam_text(tmp_path):
    later = with_spam(posts(), 600)
    flips = pl.col("text").str.contains("Zorblat|Win a phone")
    audits = [
        Platform(tmp_path / str(a), later.with_columns(a=pl.when(flips).then(a).otherwise("a")))
        for a in (0.1, 0.9)
    ]
    comparison = modaudit.compare(*(each.run() for each in audits), out=tmp_path / "changes")
    assert comparison.flip_spots["description", "reference", "share", "outsized"].rows() == [
        (PHRASE.removeprefix("texts that "), 0, 1, 600)
    ]
    assert "This leaves out 600 much repeated texts" in comparison.report.read_text("utf-8")
