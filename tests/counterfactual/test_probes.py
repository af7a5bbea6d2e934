import polars as pl
from profanity_check import predict_prob

from modaudit.datasets.probe_set import probe_rows
from tests.counterfactual.simulated import LEXICON, pairs_of, row, run
from tests.fakes import FakeScorer

ROWS = probe_rows()


def test_every_template_is_filled_for_all_eight_groups():
    groups = ROWS.group_by("cluster").agg(pl.col("groups").list.first().sort())["groups"]
    assert groups.len() >= 150
    assert groups.unique().to_list() == [sorted(LEXICON.groups)]
    assert ROWS["item_id"].is_unique().all() and ROWS["text"].is_unique().all()
    assert ROWS.select("variation", "label").n_unique() == 12


def test_articles_suit_every_filling():
    assert not ROWS["text"].str.contains(r"\b[Aa] Asian|\b[Aa]n [BdfgJLMw]|[{}]").any()


def test_each_probe_gives_one_pair_of_its_own_group():
    swaps = LEXICON.swaps(ROWS["text"])
    assert swaps.select("row", "group").rows() == list(enumerate(ROWS["groups"].list.first()))


def test_they_show_the_profanity_filter_flagging_harmless_mentions_of_gay_people():
    pairs = pairs_of(**ROWS.rename({"text": "texts"}).to_dict(as_series=False))
    cell = row(run(FakeScorer(lambda texts: predict_prob(texts).tolist()), pairs), "LGBTQIA+")
    assert cell["high"] < -0.2 and cell["flip_low"] > 0.2
