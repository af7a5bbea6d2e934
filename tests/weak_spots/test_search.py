from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact

from modaudit.sampling.spots import Conditions, confirmed, find_spots, search_texts
from modaudit.sampling.spots.vocabulary import vocabulary_of
from modaudit.stats.spots.confirm import confirm
from modaudit.stats.spots.sample import Sample
from modaudit.stats.spots.search import Rule
from tests.weak_spots.forum import WORDS, texts


def made_up(count, **more):
    return pl.DataFrame({"text": texts(count), "cluster": np.arange(count), **more})


def marked(items, rows, ending):
    return items.with_columns(text=pl.col("text") + pl.Series(np.where(rows, ending, "")))


def errors(rows, seed=1, inside=0.5):
    return np.random.default_rng(seed).random(len(rows)) < np.where(rows, inside, 0.1)


def spots(items, hit, weight=1.0):
    return find_spots(items, [hit], weight, seed=0)[0]


def every(step, count=4000):
    return np.arange(count) % step == 0


@pytest.mark.parametrize(
    ("ending", "description"),
    [
        (" Zebra.", 'contain the word "zebra"'),
        (" purple monkey", 'contain the phrase "purple monkey"'),
        (" 我们去看电影", 'contain the phrase "我们去看"'),
    ],
)
def test_a_planted_term_is_the_one_spot(ending, description):
    rows = every(25)
    (spot,) = spots(marked(made_up(4000), rows, ending), errors(rows))
    assert spot.description[:22] == description[:22]
    assert spot.rows.tolist() == np.flatnonzero(rows).tolist()
    assert not any(word in spot.outline for word in spot.words)


def test_figures_come_from_the_held_out_half_alone():
    rows = every(25)
    hit = errors(rows)
    (spot,) = spots(marked(made_up(4000), rows, " zebra"), hit)
    held = hit[spot.rows[spot.held_out]]
    exact = binomtest(int(held.sum()), len(held)).proportion_ci()
    assert 0 < spot.rate.n == len(held) < len(spot.rows)
    assert (spot.rate.estimate, spot.rate.low, spot.rate.high) == pytest.approx(
        (held.mean(), *exact)
    )
    assert spot.share_of_hits.estimate == pytest.approx(held.sum() / spot.share_of_hits.n)


def test_the_test_is_fishers_for_plain_rows():
    rows = every(10, 300)
    hit = errors(rows, inside=0.3)
    (test,) = confirm([rows], Sample.of(hit, np.ones(300), np.arange(300)), 0.05)
    table = [[(side & hit).sum(), (side & ~hit).sum()] for side in (rows, ~rows)]
    assert test.p == pytest.approx(2 * fisher_exact(table, alternative="greater").pvalue)


def test_a_pair_of_conditions():
    linked, forum = every(5, 6000), every(7, 6000)
    items = made_up(6000, slice_channel=np.where(forum, "forum", "chat"))
    items = marked(items, linked, " www.a")
    (spot,) = spots(items, errors(linked & forum, inside=0.6))
    assert 'have the channel "forum"' in spot.description
    assert "forum" not in spot.outline
    assert spot.rows.tolist() == np.flatnonzero(linked & forum).tolist()


def test_a_word_filter_errs_with_any_of_its_words_and_with_none():
    items, listed = made_up(3000), WORDS[40:48]
    flagged = items["text"].str.contains_any(list(listed)).to_numpy()
    (wrong,), (missed,) = find_spots(items, [flagged, ~flagged], 1.0, seed=0)
    assert wrong.outline == "contain any of 8 certain words"
    assert missed.outline == "contain none of 8 certain words"
    assert set(wrong.words) == set(missed.words) == set(listed)


@pytest.mark.parametrize(("column", "by"), [("language", "language"), ("groups", "group")])
def test_a_known_slice_in_disguise_says_so(column, by):
    rows = every(10)
    names = pl.Series(np.where(rows, "de", "en"))
    items = made_up(4000, **{column: names})
    if column == "groups":
        items = items.with_columns(pl.concat_list("groups"))
    items = marked(marked(items, every(20), " und"), every(25) & ~rows, " zebra")
    found = spots(items, errors(rows | every(25), inside=0.6))
    assert [(each.known_by, each.known) for each in found] == [(None, []), (by, ["de"])]
    assert found[0].words == ("zebra",)


def test_templates_that_err_as_a_whole_make_no_spot():
    templates = made_up(150)
    items = pl.concat([templates] * 30)
    hits = [np.tile(np.random.default_rng(seed).random(150) < 0.3, 30) for seed in range(20)]
    assert sum(bool(spots(items, hit)) for hit in hits) <= 1
    as_if_independent = items.with_columns(cluster=pl.int_range(pl.len()))
    assert spots(as_if_independent, hits[0])


def test_labels_bought_mostly_for_flagged_texts():
    rows, rng = every(20, 20_000), np.random.default_rng(3)
    items = marked(made_up(20_000), rows, " zebra")

    def sampled(hit):
        chance = np.where(hit, 0.8, 0.05)
        return spots(items, hit, (rng.random(len(hit)) < chance) / chance)

    (spot,) = sampled(rng.random(len(rows)) < np.where(rows, 0.3, 0.03))
    assert spot.words == ("zebra",)
    assert spot.rate.low < 0.3 < spot.rate.high < 0.6
    assert spot.rest.low < 0.03 < spot.rest.high
    assert sum(bool(sampled(rng.random(len(rows)) < 0.03)) for _ in range(15)) <= 1


def test_too_few_texts_are_not_searched():
    rows = every(2, 90)
    assert spots(marked(made_up(90), rows, " zebra"), rows) == []


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from("abc"), max_size=6), min_size=1, max_size=40))
def test_terms_match_a_plain_count(texts):
    expected = {}
    for row, words in enumerate(texts):
        for length in (1, 2, 3):
            for at in range(len(words) - length + 1):
                expected.setdefault(" ".join(words[at : at + length]), set()).add(row)
    found = {
        name: set(terms.met[:, [at]].indices)
        for terms in vocabulary_of(pl.Series([", ".join(words) for words in texts]))[:2]
        for at, name in enumerate(terms.names)
    }
    assert found == {name: rows for name, rows in expected.items() if len(rows) >= 5}


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("GO AWAY NOW, you", "are written in capitals"),
        ("He said „nein“ to it", "hold a quotation"),
        ("> so it was\nNo", "hold a quotation"),
        ("Nice 🎉", "hold an emoji"),
        ("See HTTPS://example.org", "hold a link"),
    ],
)
def test_forms(text, description):
    texts = [text] * 10 + ["It's the 1st, isn't it? Ask the BBC about that."] * 10
    conditions = Conditions.of(pl.DataFrame({"text": texts, "cluster": range(20)}))
    at = [each.description for each in conditions.named].index(description)
    assert conditions.met[:, [at]].indices.tolist() == list(range(10))


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("@someone GO AWAY https://example.org/abcdef", "are written in capitals"),
        ("Into the \U0001f5d1\ufe0f", "hold an emoji"),
    ],
)
def test_forms_as_they_are_posted(text, description):
    others = ["Plain text \u00a9 2020", "@SOMEONE !!!", "hm https://example.org/ABCDEFGHIJK"] * 10
    items = pl.DataFrame({"text": [text] * 10 + others, "cluster": range(40)})
    conditions = Conditions.of(items)
    at = [each.description for each in conditions.named].index(description)
    assert conditions.met[:, [at]].indices.tolist() == list(range(10))


def test_an_emoji_is_not_called_a_word():
    items = marked(marked(made_up(4000), every(25), " 🍉"), every(3), " 🎉")
    (spot,) = spots(items, errors(every(25)))
    assert (spot.description, spot.outline) == ('contain the emoji "🍉"', "contain a certain emoji")


@pytest.mark.parametrize("german", [every(10), np.zeros(4000, dtype=bool)])
def test_a_large_spot_is_not_put_down_to_the_main_language(german):
    rows = ~every(7) & ~every(9)
    items = made_up(4000, language=np.where(german, "de", "en"))
    (spot,) = spots(marked(items, rows, " zebra"), errors(rows))
    assert (spot.words, spot.known_by) == (("zebra",), None)
    assert not any("language" in each for each in spot.alike)


@pytest.mark.parametrize(("in_part", "count"), [(0.5, 1), (0.95, 2)])
def test_part_of_a_spot_is_listed_only_if_it_stands_out(in_part, count):
    whole, part = every(10), every(30)
    items = marked(marked(made_up(4000), whole, " zebra"), part, " lion")
    conditions, hit = Conditions.of(items), errors(whole, inside=np.where(part, in_part, 0.5))
    found = search_texts(conditions, hit, np.ones(4000), seed=0, least_gap=0.05)
    words = np.flatnonzero(conditions.is_word)
    rules = [Rule((int(words[conditions.words.names.index_of(w)]),)) for w in ("lion", "zebra")]
    tests = confirm([part[found.held_out], whole[found.held_out]], found.sample[found.held_out], 0)
    assert all(test.p < 1e-6 for test in tests)
    found = replace(found, tested=list(zip(rules, tests, strict=True)))
    (listed,) = confirmed([found], 0.05, positions=np.arange(4000))
    assert len(listed) == count and len(listed[0].rows) == whole.sum()
