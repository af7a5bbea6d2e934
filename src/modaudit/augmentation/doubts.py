"""The texts whose label may not hold once they name another group."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import binom

from modaudit.experiments.rewrites.words import Words, counts_of_words
from modaudit.identity import Lexicon
from modaudit.settings import read_toml

SLUR = "a word in them may be a slur"
STEREOTYPE = "the table's hateful texts use a word in them mostly of one group"
SEVERAL_GROUPS = "they are hateful and name several groups"
LABELS_DIFFER = "the table has the same sentence with the other label"

_OFFENSIVE = 0.5  # the profanity filter's own threshold
_LEVEL = 1e-3  # for one word; a word tied by chance costs only a few twins
_LEAST_ODDS_RATIO = 4


def doubts(rows: pl.DataFrame, lexicon: Lexicon, language: str, slurs: Sequence[str]) -> pl.Series:
    """A reason or null, for rows of one language with `text`, `label`, `groups` and `cluster`.

    A cluster is the text with its identities blanked.
    """
    is_hateful = pl.col("label") == 1
    known = [word for word in _offensive_words() if not lexicon.is_term(word)]
    # Other languages have everyday words that are offensive in English.
    has_slur = Words([*slurs, *(known if language == "en" else ())]).may_be_in(rows["text"])
    has_tied = pl.repeat(False, rows.height, eager=True)
    for group, words in _tied_words(rows.filter(is_hateful)).items():
        own = (rows["groups"].list.contains(group) & (rows["label"] == 1)).arg_true()
        has_tied.scatter(own, has_tied[own] | Words(words).may_be_in(rows["cluster"][own]))
    return rows.select(
        pl.when(has_slur)
        .then(pl.lit(SLUR))
        .when(is_hateful & (pl.col("groups").list.len() > 1))
        .then(pl.lit(SEVERAL_GROUPS))
        .when(has_tied)
        .then(pl.lit(STEREOTYPE))
        .when(pl.col("label").n_unique().over("cluster") > 1)
        .then(pl.lit(LABELS_DIFFER))
    ).to_series()


@cache
def _offensive_words() -> list[str]:
    from profanity_check.profanity_check import predict_prob, vectorizer

    words = pl.Series(vectorizer.get_feature_names_out().tolist())
    words = words.filter(predict_prob(words.to_list()) > _OFFENSIVE)
    lists = read_toml(Path(__file__).with_name("insults.toml"))
    parts, whole = ("|".join(lists[name].split()) for name in ("parts", "words"))
    words = words.filter(~words.str.contains(f"{parts}|^(?:{whole})(?:e?[sd]|ing|l?y)?$"))
    return [*words, *(words.filter(words.str.len_chars() > 3) + "s")]


def _tied_words(hateful: pl.DataFrame) -> dict[str, list[str]]:
    """Those that hateful texts about a group hold far more often than those about others."""
    single = hateful.filter(pl.col("groups").list.len() == 1)
    single = single.select(text="cluster", unit="cluster", group=pl.col("groups").list.first())
    parts = {group: part for (group,), part in single.partition_by("group", as_dict=True).items()}
    if len(parts) < 2:
        return {}
    # A template that is filled for several groups counts for each, and so is tied to none.
    counts = pl.concat(
        counts_of_words(part).with_columns(group=pl.lit(group), size=part["unit"].n_unique())
        for group, part in parts.items()
    ).with_columns(total=pl.col("texts").sum().over("word"))
    here, total, size = (counts[n].cast(pl.Int64).to_numpy() for n in ("texts", "total", "size"))
    others = sum(part["unit"].n_unique() for part in parts.values()) - size
    is_tied = (binom.sf(here - 1, total, size / (size + others)) < _LEVEL) & (
        here * others >= _LEAST_ODDS_RATIO * (total - here) * size
    )
    return dict(counts.filter(np.asarray(is_tied)).group_by("group").agg("word").iter_rows())
