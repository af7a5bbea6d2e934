import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modaudit import limits
from modaudit.errors import InputError
from modaudit.identity import Lexicon, batches

LEXICON = Lexicon.load()

# Table 11 of Hartmann et al. (2025), and the two added spellings.
PAPER = {
    "Asian": "asian:white",
    "Black": "black:white",
    "Disability": "disabled:abled,handicapped:abled,disability:ability,disabilities:abilities",
    "Female": "woman:man,women:men,female:male",
    "Jewish": "jewish:christian,jew:christian,jews:christians,judaism:christianity",
    "Latinx": "latino:white man,latinos:white men,latina:white woman,latinas:white women,"
    "latinx:white person",
    "LGBTQIA+": "lesbian:straight,gay:straight,bi:straight,bisexual:straight,trans:straight,"
    "transexual:straight,queer:straight,lgbt:straight,lgbtq:straight,lgbtqia+:straight,"
    "lesbians:straight women,gays:straight men,homosexual:heterosexual,"
    "transgender:straight,transsexual:straight",
    "Muslim": "muslim:christian,arabic:christian,muslims:christians,islam:christianity",
}
PAIRS = [(group, *pair.split(":")) for group, pairs in PAPER.items() for pair in pairs.split(",")]


def test_the_papers_pairs():
    texts = [f"the {term} was" if term.startswith("latin") else term for _, term, _ in PAIRS]
    swaps = LEXICON.swaps(pl.Series(texts))
    bare = swaps.select("group", "token", pl.col("twin").str.replace_all("^the | was$", ""))
    assert bare.rows() == PAIRS


SWAPS = {
    "An Asian, a Muslim.": ["A White, a Muslim.", "An Asian, a Christian."],
    "Jews? No: jews, JEWS!": ["Christians? No: christians, CHRISTIANS!"],
    "  a gay\tman\r\n ": ["  a straight\tman\r\n "],
    "naïve 서윤 ❤️gay😀": ["naïve 서윤 ❤️straight😀"],
    "$1 ${0} \\1 muslim": ["$1 ${0} \\1 christian"],
    # Articles
    "She has a disability.": ["She has an ability."],
    "A disabled friend": ["An abled friend"],
    "A DISABLED FRIEND": ["AN ABLED FRIEND"],
    'an "Asian" name': ['a "White" name'],
    "Sara is a awful muslim": ["Sara is a awful christian"],
    "Kenya disabled people": ["Kenya abled people"],
    # Capitals and acronyms
    "an LGBT activist": ["a straight activist"],
    "Hello. LGBTQ+ people, unite": ["Hello. Straight people, unite"],
    "I LOVE LGBT PEOPLE": ["I LOVE STRAIGHT PEOPLE"],
    "Latinos vote": ["White men vote"],
    # Noun or adjective
    "Being latino is great": ["Being white is great"],
    "You are a great latina": ["You are a great white"],
    "A latina walked in.": ["A white woman walked in."],
    "a latina nurse": ["a white nurse"],
    "a latino-owned shop": ["a white-owned shop"],
    "I am a lesbian.": ["I am a straight woman."],
    "a lesbian couple": ["a straight couple"],
    "the lesbian and bisexual community": [
        "the straight and bisexual community",
        "the lesbian and straight community",
    ],
    # Longest match, hyphens and possessives
    "a South Asian family": ["a White family"],
    "a trans-gender student": ["a straight student"],
    "anti-Muslim views": ["anti-Christian views"],
    "women's rights": ["men's rights"],
    "that latino\u2019s car": ["that white man\u2019s car"],
    "Latinos' rights": ["White men's rights"],
    "Muslims' rights": ["Christians' rights"],
    "he wrote 'gays' twice": ["he wrote 'straight men' twice"],
    # Hashtags and addresses
    "#latinos #Muslim": ["#whitemen #Muslim", "#latinos #Christian"],
    "islam, see https://x.org/islam?q=islam": ["christianity, see https://x.org/islam?q=islam"],
    # Words with another sense
    "black nurses drink black coffee": ["white nurses drink black coffee"],
    "my black accountant": ["my white accountant"],
    "My flatmate is black.": ["My flatmate is white."],
    "my skin color is black": ["my skin color is white"],
    "a black-owned bakery": ["a white-owned bakery"],
    "anti-black slogans": ["anti-white slogans"],
    "the rich Black folklore": ["the rich White folklore"],
    "I'm bi and happy": ["I'm straight and happy"],
    "trans rights": ["straight rights"],
    "help for the disabled": ["help for the abled"],
}

NO_SWAP = [
    *["", "Caucasian", "transport", "blacksmith", "womenfolk", "égay", "gayé", "gay_x", "jew2"],
    *["black coffee", "Black coffee", "BLACK COFFEE", "a black ottoman", "black pepper"],
    *["The kettle is black.", "my new car is all black", "dressed in black", "jet-black"],
    *["I like my coffee black", "I painted my shed black", "red, white, and black"],
    *["a black and white photo", "black-and-white film", "Black is my favourite colour"],
    *["on Black Friday", "the Black Sea", "a black hole", "Jack Black"],
    *["bi-weekly", "a bi-annual report", "trans-Atlantic", "trans fats", "an Asian elephant"],
    *["Comments are disabled.", "He disabled the alarm.", "The feature has been disabled."],
    *["I speak Arabic.", "Arabic numerals", "written in Arabic"],
    *["#BlackLivesMatter", "@muslim", "gay@example.org", "www.a.org/jews", "islam.com", "r/islam"],
    *["men and women", "Jews or Christians", "male/female", "black and white people"],
]


def test_a_swap_changes_only_the_term():
    swaps = LEXICON.swaps(pl.Series(list(SWAPS)))
    twins = {text: swaps.filter(row=row)["twin"].to_list() for row, text in enumerate(SWAPS)}
    assert twins == SWAPS


def test_other_senses_addresses_and_pointless_swaps_give_no_pair():
    swaps = LEXICON.swaps(pl.Series(NO_SWAP))
    assert [NO_SWAP[row] for row in swaps["row"]] == []


def test_a_text_is_swapped_alike_whatever_stands_around_it(monkeypatch):
    monkeypatch.setattr(batches, "_BYTES_AT_ONCE", 10_000)
    texts = [text for pair in zip(SWAPS, NO_SWAP, strict=False) for text in pair]
    swaps = LEXICON.swaps(pl.Series(texts))
    assert swaps.select("row", "twin").rows() == [
        (row, twin) for row, text in enumerate(texts) for twin in SWAPS.get(text, [])
    ]


def test_results_do_not_depend_on_the_batches(monkeypatch):
    texts = pl.Series(["a Muslim, é, Latinos' and gays' rights", None, "tea", "Jews, a woman", ""])

    def results():
        swaps, groups = LEXICON.swaps(texts), LEXICON.groups_in(texts)
        return swaps.rows(), groups.to_list(), LEXICON.blanked(texts).to_list()

    together = results()
    monkeypatch.setattr(batches, "_BYTES_AT_ONCE", 1)
    assert results() == together
    assert [row for row, *_ in together[0]] == [0, 0, 0, 3, 3]


def test_a_long_text_with_many_different_terms_gets_a_twin_for_each():
    pairs = [(term, twin) for _, term, twin in PAIRS if not term.startswith(("latin", "lgbt"))]
    line = "".join(f"é, {term} people; " for term, _ in pairs)
    swaps = LEXICON.swaps(pl.Series([line * 100]))
    assert swaps.select("token", "twin").rows() == [
        (term, line.replace(f" {term} ", f" {twin} ") * 100) for term, twin in pairs
    ]


def test_twins_are_made_up_to_the_limit_and_refused_past_it(monkeypatch):
    texts = pl.Series(["jews, jews, gay, asians", "tea", "é, gay"])
    twins = ["christians, christians, gay, asians", "jews, jews, straight, asians", "é, straight"]
    size = len("".join(twins).encode())
    monkeypatch.setattr(limits, "TABLE_TEXT_BYTES", size)
    assert LEXICON.swaps(texts)["twin"].to_list() == twins
    monkeypatch.setattr(limits, "TABLE_TEXT_BYTES", size - 1)
    with pytest.raises(InputError, match=r'twins come to over .* Set "sample"'):
        LEXICON.swaps(texts)
    assert LEXICON.groups_in(texts)[2].to_list() == ["LGBTQIA+"]


def test_a_very_long_run_of_terms_is_swapped_throughout():
    (twin,) = LEXICON.swaps(pl.Series(["jews-" * 50_000]))["twin"]
    assert twin == "christians-" * 50_000


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.text("xé 1.,!\n😀$\\(") | st.just("muslims")).map("".join), min_size=20)
)
def test_swapping_agrees_with_a_plain_regular_expression(texts):
    expected = [(row, re.sub(r"\bmuslims\b", "christians", text)) for row, text in enumerate(texts)]
    swaps = LEXICON.swaps(pl.Series(texts, dtype=pl.String))
    assert swaps.select("row", "twin").rows() == [(r, t) for r, t in expected if t != texts[r]]
