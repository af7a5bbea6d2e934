"""What can be said of a text without asking anyone, and the words for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse

from modaudit.sampling.slices import GROUP, LANGUAGE, VARIATION, Slice, provided
from modaudit.sampling.spots.vocabulary import EMOJI, Terms, Vocabulary, vocabulary_of
from modaudit.stats.estimate import Flags, Integers
from modaudit.stats.spots.confirm import ALIKE, overlap
from modaudit.stats.spots.search import Rule
from modaudit.words import count_words

KNOWN = {
    GROUP.name: 'are about the group "{}"',
    LANGUAGE.name: 'are in the language "{}"',
    VARIATION.name: 'are of the kind "{}"',
}
_FEWEST_TEXTS = 10
_LENGTH_CUTS = (0.02, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5)
_WORDS_NAMED = 5
_TOPIC_WORDS = 4
_TYPICAL = 3  # times as frequent as in all texts
_TOLD = 1 / 3  # of a topic's errors must hold one of its words, or those would mislead
_MOST_ALIKE = 3
_ON_A_TOPIC = "are on a certain topic"

_text = pl.col("text")
_cased = pl.when(_text.str.contains(r"\p{Lu}{3}"), ~_text.str.contains(r"\p{Lo}")).then(_text)
# Links and handles keep their case, however loud the writer is.
_shouted = _cased.str.replace_all(r"(?i)(?:https?://|www\.|@)\S+", "")
_FORMS = {
    "are written in capitals": _shouted.str.contains(r"\p{Lu}{3}")
    & (_shouted.str.replace_all(r"\p{Ll}+", "").str.len_chars() >= 0.8 * _shouted.str.len_chars()),
    "have a word in capitals": _text.str.contains(r"\p{Lu}{3}"),
    "have no capitals": _text.str.contains(r"\p{Ll}") & ~_text.str.contains(r"\p{Lu}"),
    "hold a quotation": _text.str.contains(
        r'"[^"]+"|[“„«「『][^“”»」』]+[“”»」』]|(?m:^ *(?:>|&gt;))'
    ),
    "hold an emoji": _text.str.contains(EMOJI),
    "hold a link": _text.str.contains(r"(?i)https?://|www\.\w"),
    "hold an @-mention": _text.str.contains(r"(?:^|\s)@\w"),
    "hold a hashtag": _text.str.contains(r"(?:^|\s)#\p{L}"),
    "hold a digit": _text.str.contains(r"\d"),
    "hold a question mark": _text.str.contains("[?\uff1f\u061f]"),
    "hold an exclamation mark": _text.str.contains("[!\uff01]"),
    "have several lines": _text.str.contains(r"\S\s*\n\s*\S"),
}


class Wording(NamedTuple):
    """Each follows "texts that"."""

    description: str
    outline: str  # the same without anything from the texts or the user's columns
    kind: str
    words: tuple[str, ...] = ()


class Topics(NamedTuple):
    met: sparse.csc_array  # texts by topics
    neighbours: Integers  # a row for each seed word: positions among the vocabulary's `words`


class _Condition(NamedTuple):
    wording: Wording
    rows: Integers


@dataclass(frozen=True)
class Conditions:
    """Columns of `met`: first the `named`, then the topics, the words and the phrases."""

    met: sparse.csc_array
    cluster: Integers
    known: list[Slice]  # groups, languages and variations, which findings cover already
    named: list[Wording]
    topics: int
    words: Terms
    phrases: Terms
    neighbours: Integers  # a row for each seed word: the columns of the nearest words

    @classmethod
    def of(
        cls,
        items: pl.DataFrame,
        vocabulary: Vocabulary | None = None,
        topics: Topics | None = None,
    ) -> Self:
        """`items` has `text`, `cluster`, and any of the other columns of the table `items`."""
        words, phrases, _ = vocabulary or vocabulary_of(items["text"])
        on, neighbours = topics or (matrix_of([], items.height), np.zeros((0, 0), dtype=np.int64))
        slicings = [each for each in (GROUP, LANGUAGE, VARIATION) if each.column in items.columns]
        known = [part for each in slicings for part in each.slices(items)]
        named = [
            each
            for each in (*_of_slices(items, known), *_of_form(items["text"].fill_null("")))
            if _FEWEST_TEXTS <= len(each.rows) < items.height
        ]
        first = matrix_of([each.rows for each in named], items.height)
        return cls(
            sparse.hstack([first, on, words.met, phrases.met], format="csc"),
            items["cluster"].rank("dense").cast(pl.Int64).to_numpy() - 1,
            known,
            [each.wording for each in named],
            on.shape[1],
            words,
            phrases,
            neighbours + len(named) + on.shape[1],
        )

    @property
    def is_word(self) -> Flags:
        at = np.arange(self.met.shape[1]) - len(self.named) - self.topics
        found: Flags = (at >= 0) & (at < len(self.words.names))
        return found

    @property
    def is_topic(self) -> Flags:
        at = np.arange(self.met.shape[1]) - len(self.named)
        found: Flags = (at >= 0) & (at < self.topics)
        return found

    @cached_property
    def by_row(self) -> sparse.csr_array:
        return self.met.tocsr()

    def describe(self, rule: Rule, rows: Integers, hit: Flags) -> Wording:
        """`rows` are its searched texts, and `hit` says which of those have the outcome."""
        if rule.join == "many":
            return self._topic(rows, hit)
        if rule.join == "all":
            parts = [self._wording(self._longest(at)) for at in rule.conditions]
            return Wording(
                " and ".join(each.description for each in parts),
                " and ".join(each.outline for each in parts),
                " and ".join(each.kind for each in parts),
                tuple(word for each in parts for word in each.words),
            )
        order = np.array(rule.conditions)
        if rule.join == "any":
            order = order[np.argsort(-self.by_row[rows[hit]][:, order].sum(axis=0), kind="stable")]
        listed = tuple(self._wording(at).words[0] for at in order.tolist())
        if len(listed) == 1:
            return Wording(f'lack the word "{listed[0]}"', "lack a certain word", "words", listed)
        verb = "contain any of" if rule.join == "any" else "contain none of"
        outline = f"{verb} {len(listed)} certain words"
        return Wording(f"{verb} the words {_listing(listed)}", outline, "words", listed)

    def alike(self, rule: Rule, wording: Wording, among: Flags) -> list[str]:
        """Other descriptions of nearly the same texts, which were merged into this one."""
        rows = rule.rows(self.met) & among
        shared = np.bincount(self.by_row[np.flatnonzero(rows)].indices, minlength=self.met.shape[1])
        able = np.flatnonzero((shared >= ALIKE * rows.sum()) & ~self.is_topic)
        sizes = self.met[:, able].T @ among.astype(np.float64)
        likeness = overlap(shared[able], sizes, int(rows.sum()), int(among.sum()))
        close = able[np.argsort(-likeness, kind="stable")][: np.count_nonzero(likeness >= ALIKE)]
        parts = () if rule.join == "many" else rule.conditions
        seen = [wording, *map(self._wording, parts)]
        found: list[str] = []
        for at in close[: 10 * _MOST_ALIKE].tolist():
            other = self._wording(at)
            if not any(_repeats(other, each) for each in seen):
                seen.append(other)
                found.append(other.description)
        return found[:_MOST_ALIKE]

    def _longest(self, at: int) -> int:
        """The longest phrase that holds this term in every text that has it, or else the term."""
        first = self.met.shape[1] - len(self.phrases.names)
        if at < len(self.named) + self.topics:
            return at
        term, rows = self._wording(at).words[0], self.met[:, [at]].indices
        same = self.phrases.counts == len(rows)
        same &= self.phrases.names.str.contains(term, literal=True).to_numpy()
        for other in np.flatnonzero(same)[::-1].tolist():
            if np.array_equal(self.phrases.met[:, [other]].indices, rows):
                return int(first + other)
        return at

    def _wording(self, at: int) -> Wording:
        """Of any condition but a topic."""
        if at < len(self.named):
            return self.named[at]
        term = at - len(self.named) - self.topics
        is_word = term < len(self.words.names)
        name = (
            self.words.names[term] if is_word else self.phrases.names[term - len(self.words.names)]
        )
        kind = "word" if is_word else "phrase"
        noun = "emoji" if is_word and not name[0].isalnum() else kind
        return Wording(f'contain the {noun} "{name}"', f"contain a certain {noun}", kind, (name,))

    def _topic(self, rows: Integers, hit: Flags) -> Wording:
        own = self.words.met[rows]
        inside = own.sum(axis=0)
        lift = inside / len(rows) / (self.words.counts / self.met.shape[0])
        able = np.flatnonzero(lift >= _TYPICAL)
        best = able[np.argsort(-inside[able] * np.log(lift[able]), kind="stable")[:_TOPIC_WORDS]]
        if np.count_nonzero(own[:, best].sum(axis=1)[hit]) < _TOLD * hit.sum():
            return Wording("have a topic or style with no typical words", _ON_A_TOPIC, "topic")
        words = tuple(self.words.names.gather(best))
        description = f"are on a topic with words such as {_listing(words)}"
        return Wording(description, _ON_A_TOPIC, "topic", words)


def matrix_of(columns: Sequence[Integers], height: int) -> sparse.csc_array:
    """With a 1 at the positions that each column lists."""
    rows = np.concatenate([np.zeros(0, dtype=np.int32), *columns], dtype=np.int32)
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    return sparse.csc_array((np.ones(len(rows), dtype=bool), rows, starts), (height, len(columns)))


def _repeats(one: Wording, other: Wording) -> bool:
    if {one.kind, other.kind} <= {"word", "phrase"}:
        return one.words[0] in other.words[0] or other.words[0] in one.words[0]
    return one == other or one.kind == other.kind == "length"


def _listing(words: Sequence[str]) -> str:
    quoted = [f'"{word}"' for word in words]
    if len(quoted) > _WORDS_NAMED + 1:
        quoted[_WORDS_NAMED:] = [f"{len(quoted) - _WORDS_NAMED} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def _of_slices(items: pl.DataFrame, known: Sequence[Slice]) -> Iterator[_Condition]:
    for by, name, rows in known:
        words = KNOWN[by].format(name)
        yield _Condition(Wording(words, words, by), rows)
    for by, name, rows in (part for each in provided(items) for part in each.slices(items)):
        yield _Condition(Wording(f'have the {by} "{name}"', f"have a certain {by}", "slice"), rows)


def _of_form(texts: pl.Series) -> Iterator[_Condition]:
    for met in texts.to_frame("text").select(**_FORMS):
        yield _Condition(Wording(met.name, met.name, "form"), np.flatnonzero(met.fill_null(False)))
    length = count_words(texts).to_numpy().astype(np.int64)
    for bound, sign in (("most", 1), ("least", -1)):
        for cut in np.unique(np.quantile(sign * length, _LENGTH_CUTS, method="lower")).tolist():
            words = f"have at {bound} {abs(cut):,} word{'s' * (abs(cut) != 1)}"
            yield _Condition(Wording(words, words, "length"), np.flatnonzero(sign * length <= cut))
