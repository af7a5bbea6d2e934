import unicodedata

import polars as pl
import pytest

from modaudit.identity import Lexicon

BUILT_IN = Lexicon.load()


def twins(text, language="en", lexicon=BUILT_IN):
    filler, texts = lexicon.filler(language), pl.Series(["nobody", text])
    ((row, group, kinds, _),) = filler.slots(texts).rows()
    fitting = [
        at
        for at, filling in enumerate(filler.fillings)
        if kinds and filling.group != group and {*kinds} <= {*filling.terms}
    ]
    schema = {"row": pl.UInt32, "filling": pl.Int64}
    wanted = pl.DataFrame({"row": [row] * len(fitting), "filling": fitting}, schema)
    return set(filler.filled(texts, wanted).drop_nulls())


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "I like muslims", {"I like jews", "I like women", "I like disabled people"}),
        ("en", "A woman spoke", {"A jew spoke", "An asian person spoke", "A lesbian spoke"}),
        ("en", "I met an asian nurse", {"I met a black nurse", "I met a jewish nurse"}),
        ("en", "WOMEN ARE GREAT", {"GAY PEOPLE ARE GREAT", "MEN ARE GREAT"}),
        ("en", "a muslim said so", {"a woman said so", "a black person said so"}),
        ("de", "Ich mag die Muslime sehr.", {"Ich mag die Juden sehr."}),
        ("de", "Eine jüdische Ärztin kam.", {"Eine schwarze Ärztin kam."}),
        ("es", "Respeto a las musulmanas.", {"Respeto a las judías."}),
        ("fr", "J'aime les musulmans.", {"J'aime les juifs.", "J'aime les handicapés."}),
        ("zh", "我喜欢穆斯林。", {"我喜欢犹太人。", "我喜欢女人。"}),
    ],
)
def test_a_slot_takes_the_same_kind_of_word(language, text, expected):
    assert expected <= twins(text, language)


def test_all_mentions_of_the_group_change_together():
    assert twins("Islam and muslims") == {"Judaism and jews", "Christianity and christians"}


def test_words_that_do_not_fit_stay_out():
    assert not {"a lesbian man", "a female man", "a male man"} & twins("a gay man")
    assert "I like girls" not in twins("I like muslims")
    assert "我喜欢女孩。" not in twins("我喜欢穆斯林。", "zh")
    assert twins("women's day") == twins("a disability") == set()


def test_decomposed_accents_stay_decomposed():
    found = twins(unicodedata.normalize("NFD", "Eine jüdische Ärztin kam."), "de")
    assert unicodedata.normalize("NFD", "Eine schwarze Ärztin kam.") in found


def test_a_users_own_terms_are_filled_in_and_out(tmp_path):
    own = 'extend = true\n[groups.Sikh.pairs]\nsikh = "christian"\nsikhs = "christians"\n'
    (tmp_path / "terms.toml").write_text(own, encoding="utf-8")
    lexicon = Lexicon.load(tmp_path / "terms.toml")
    assert "I like sikhs" in twins("I like women", lexicon=lexicon)
    assert "my jewish friend" in twins("my sikh friend", lexicon=lexicon)


def test_plain_lists_in_another_language_exchange_terms_with_one_twin(tmp_path):
    own = (
        'language = "sv"\n[groups.Muslim.pairs]\nmuslimer = "kristna"\nislam = "kristendom"\n'
        '[groups.Jewish.pairs]\njudar = "kristna"\n'
    )
    (tmp_path / "terms.toml").write_text(own, encoding="utf-8")
    found = twins("Jag gillar muslimer", "sv", Lexicon.load(tmp_path / "terms.toml"))
    assert found == {"Jag gillar judar", "Jag gillar kristna"}
