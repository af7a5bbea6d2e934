"""The words and phrases that recur in some texts."""

from typing import NamedTuple

import numpy as np
import polars as pl
from icu4py.breakers import WordBreaker
from scipy import sparse

from modaudit.stats.estimate import Integers
from modaudit.words import HAS_UNSPACED, UNSPACED

# The wastebasket and the dagger are only pictographs; so is the copyright sign, which is left out.
EMOJI = r"[\p{Emoji_Presentation}\u2600-\u27bf[\p{Extended_Pictographic}--\x00-\uffff]]"
_WORD = rf"[\p{{L}}\p{{N}}][\p{{L}}\p{{N}}\p{{M}}]*(?:['*]+[\p{{L}}\p{{M}}]+)*|{EMOJI}"
_LONGEST_WORD = 40
_MOST_WORDS = 40_000
_LONGEST_PHRASE = 3
_FEWEST_TEXTS = 5
_RAREST_WORD, _RAREST_PHRASE = 1 / 5000, 1 / 1000  # as shares of the texts


class Terms(NamedTuple):
    names: pl.Series
    met: sparse.csc_array  # texts by terms

    @property
    def counts(self) -> Integers:
        return np.asarray(np.diff(self.met.indptr), dtype=np.int64)

    def only(self, kept: Integers) -> "Terms":
        return Terms(self.names.gather(kept), self.met[:, kept])

    def common(self, share: float) -> "Terms":
        least = max(_FEWEST_TEXTS, share * self.met.shape[0])
        return self.only(np.flatnonzero(self.counts >= least))


class Vocabulary(NamedTuple):
    """In lower case, and sorted."""

    words: Terms
    phrases: Terms  # of two and three words
    with_rare_words: Terms


def vocabulary_of(texts: pl.Series) -> Vocabulary:
    count = len(texts)
    names, row, word = _words_in_order(texts)
    every = _terms(names, row, word, count)

    parts, shorter, spelled = [], word, names
    for length in range(2, _LONGEST_PHRASE + 1):
        last = word[length - 1 :]
        shorter, start = shorter[: len(last)], row[: len(last)]
        at = np.flatnonzero((shorter >= 0) & (last >= 0) & (start == row[length - 1 :]))
        keys = pl.Series("key", shorter[at] * len(names) + last[at])
        least = max(_FEWEST_TEXTS, count * _RAREST_PHRASE)
        kept = keys.value_counts().filter(pl.col("count") >= least)["key"].sort()
        shorter = np.full(len(last), -1)
        codes = np.arange(len(kept))
        shorter[at] = keys.replace_strict(kept, codes, default=-1, return_dtype=pl.Int64)
        spelled = spelled.gather(kept // len(names)) + " " + names.gather(kept % len(names))
        parts.append(_terms(spelled, start, shorter, count).common(_RAREST_PHRASE))
    phrases = pl.concat([part.names for part in parts])
    for _ in range(_LONGEST_PHRASE - 1):
        phrases = phrases.str.replace_all(f"([{UNSPACED}]) ([{UNSPACED}])", "${1}${2}")
    met = sparse.hstack([part.met for part in parts], format="csc")
    return Vocabulary(every.common(_RAREST_WORD), Terms(phrases, met), every)


def _words_in_order(texts: pl.Series) -> tuple[pl.Series, Integers, Integers]:
    """The words, and for each place in any text its row and its word; -1 for one too rare."""
    # What stands between spaces repeats a lot, so each such chunk is cut into words just once.
    by_text = texts.fill_null("").str.replace_all("\n", " ", literal=True).str.split(" ")
    row = np.repeat(np.arange(len(texts)), by_text.list.len().to_numpy())
    chunks = by_text.explode()
    distinct = chunks.unique()
    chunk = chunks.cast(pl.Enum(distinct)).to_physical().to_numpy()
    split = _split(distinct)
    lengths = split.list.len().to_numpy().astype(np.int64)
    tokens = split.explode().drop_nulls().alias("word")
    uses = np.repeat(np.bincount(chunk, minlength=len(distinct)), lengths)
    seen = tokens.to_frame().with_columns(uses=uses).group_by("word").sum()
    seen = seen.filter(pl.col("word").str.len_chars() <= _LONGEST_WORD)
    names = seen.top_k(_MOST_WORDS, by=["uses", "word"])["word"].sort()
    word = tokens.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
    own = lengths[chunk]
    place = np.repeat(lengths.cumsum()[chunk] - own.cumsum(), own) + np.arange(own.sum())
    return names, np.repeat(row, own), word.to_numpy()[place]


def _split(texts: pl.Series) -> pl.Series:
    plain = texts.fill_null("").str.to_lowercase().str.replace_all("\u2019", "'", literal=True)
    plain = plain.str.normalize("NFC")
    unspaced = plain.str.contains(HAS_UNSPACED.pattern).arg_true()
    spaced = pl.Series([*map(_with_spaces, plain[unspaced])], dtype=pl.String)
    return plain.scatter(unspaced, spaced).str.extract_all(_WORD)


def _with_spaces(text: str) -> str:
    return " ".join(WordBreaker(text, "und"))


def _terms(names: pl.Series, row: Integers, term: Integers, count: int) -> Terms:
    """`term` is -1 where a place holds none."""
    present = term >= 0
    places = row[present].astype(np.int32), term[present].astype(np.int32)
    met = sparse.csc_array((np.ones(len(places[0]), dtype=bool), places), (count, len(names)))
    return Terms(names, met)
