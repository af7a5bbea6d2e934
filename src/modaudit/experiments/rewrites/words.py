"""The words that a writer would hide: identity terms, and those that mark the hateful texts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl
import regex
from icu4py.breakers import WordBreaker
from scipy.special import xlogy
from stopwordsiso import stopwords

from modaudit.identity import Lexicon
from modaudit.language_tags import normal_tag, without_script
from modaudit.seeding import seeded_uniform
from modaudit.stats.estimate import Floats

MOST_MARKING_WORDS = 200  # in each language
_MOST_TEXTS = 20_000  # of each label; more would change little
_LEAST_KEYNESS = 3.84  # of the log-likelihood ratio: the 5% level
_LEAST_RATIO = 2
_FEWEST_TEXTS = 2
_ENOUGH_CLUSTERS = 50
_SHORTEST = 3

# Polars and `regex` read these patterns alike.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_NOT_PROSE = r"(?:https?://|www\.)\S+|@\w+|<\w+>|&\w+;"
_NOTHING = r"[^\s\S]"
_DOT = "\N{COMBINING DOT ABOVE}"  # lowering a Turkish capital İ leaves it after the i
_ANY_I = f"i{_DOT}?"
_STARTS_UNSPACED = regex.compile(f"[{_UNSPACED}]")

_SCHEMA = pl.Schema({"language": pl.String, "word": pl.String, "source": pl.String})


class Words:
    """Finds some words in any letter case: whole, unless their script has no spaces."""

    def __init__(self, words: Iterable[str]) -> None:
        plain = (word.lower().replace(f"i{_DOT}", "i") for word in words)
        lowered = {" ".join(word.split()) for word in plain} - {""}
        self._words = sorted(lowered, key=lambda word: (-len(word), word))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Links and user names are passed over, since respelling would break them."""
        return (found.span() for found in self._pattern.finditer(text) if found["word"])

    def may_be_in(self, texts: pl.Series) -> pl.Series:
        """Quick for many texts, and true wherever `spans` finds one."""
        whole, inside = self._alternatives()
        pattern = rf"(?:^|[^{_LETTER}])(?:{whole})(?:$|[^{_LETTER}])|{inside}"
        dotless = "\N{LATIN SMALL LETTER DOTLESS I}"  # its capital is lowered to i
        lowered = texts.str.to_lowercase().str.replace_all(dotless, "i", literal=True)
        return lowered.str.contains(pattern.replace(dotless, _ANY_I))

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        whole, inside = self._alternatives()
        word = rf"(?<!{_LETTER})(?:{whole})(?!{_LETTER})|{inside}"
        return regex.compile(rf"(?V1i-f){_NOT_PROSE}|(?P<word>{word})")

    def _alternatives(self) -> list[str]:
        kinds: tuple[list[str], list[str]] = ([], [])
        for word in self._words:
            pattern = r"[\s\-]".join(map(pl.escape_regex, word.split())).replace("i", _ANY_I)
            kinds[bool(_STARTS_UNSPACED.match(word))].append(pattern)
        return ["|".join(patterns) or _NOTHING for patterns in kinds]


def words_to_hide(rows: pl.DataFrame, lexicon: Lexicon, own: Sequence[str] = ()) -> pl.DataFrame:
    """`language`, `word` and its `source`, for rows with text, label, language and cluster."""
    found = []
    for (language,), part in sorted(rows.partition_by("language", as_dict=True).items()):
        sources = {
            "setting": own,
            "identity": lexicon.terms_for(part["text"], language),
            "marking": marking_words(part, language),
        }
        found += [(language, w.lower(), source) for source, words in sources.items() for w in words]
    table = pl.DataFrame(found, _SCHEMA, orient="row")
    return table.unique(["language", "word"], keep="first", maintain_order=True)


def marking_words(rows: pl.DataFrame, language: str) -> list[str]:
    """Those that hateful texts hold far more often than the others, by Dunning's log-likelihood.

    Where all texts are hateful, their commonest words stand in. That takes a list of the
    language's stop words.
    """
    is_hateful = pl.col("label").eq_missing(1)
    # A template's fillings are one text, unless that leaves too few to tell anything.
    by_cluster = rows.filter(is_hateful)["cluster"].n_unique() >= _ENOUGH_CLUSTERS
    rows = rows.select("text", "label", unit="cluster" if by_cluster else "text")
    hateful, others = (_at_most(rows.filter(side)) for side in (is_hateful, ~is_hateful))
    size, other_size = (side["unit"].n_unique() for side in (hateful, others))
    stop_words = stopwords(without_script(normal_tag(language)))
    if not size or not (other_size or stop_words):
        return []
    counts = (
        counts_of_words(hateful)
        .join(counts_of_words(others), "word", "left", suffix="_others")
        .fill_null(0)
    )
    counts = counts.filter(pl.col("texts") >= _FEWEST_TEXTS, ~pl.col("word").is_in([*stop_words]))
    here, there = (counts[name].cast(pl.Float64).to_numpy() for name in ("texts", "texts_others"))
    keyness = here
    if other_size:
        keyness = _log_likelihood(here, size, there, other_size).round(9)
        is_key = here / size >= _LEAST_RATIO * there / other_size
        keyness = np.where(is_key & (keyness >= _LEAST_KEYNESS), keyness, 0)
    ranked = counts.with_columns(keyness=keyness).filter(pl.col("keyness") > 0)
    return ranked.sort(-pl.col("keyness"), "word")["word"].head(MOST_MARKING_WORDS).to_list()


def _at_most(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.unique()
    if rows.height <= _MOST_TEXTS:
        return rows
    draws = seeded_uniform(rows["unit"] + rows["text"], 0, "marking words")
    return rows[np.argsort(draws)[:_MOST_TEXTS]]


def counts_of_words(rows: pl.DataFrame) -> pl.DataFrame:
    """In how many units each word stands."""
    prose = rows["text"].str.to_lowercase().str.replace_all(_NOT_PROSE, " ")
    if len(unspaced := prose.str.contains(f"[{_UNSPACED}]").arg_true()):
        prose.scatter(unspaced, [" ".join(WordBreaker(text, "und")) for text in prose[unspaced]])
    word = rf"{_LETTER}{{{_SHORTEST},}}|[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+"
    found = rows.select("unit", word=prose.str.extract_all(word)).explode("word").drop_nulls()
    return found.unique().group_by("word").len("texts")


def _log_likelihood(here: Floats, size: int, there: Floats, other_size: int) -> Floats:
    def fit(hits: Floats, total: int) -> Floats:
        share = hits / total
        return np.asarray(xlogy(hits, share) + xlogy(total - hits, 1 - share))

    return 2 * (fit(here, size) + fit(there, other_size) - fit(here + there, size + other_size))
