"""One language's terms at work: mentions, templates and twins."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import polars as pl
import regex

from modaudit import limits
from modaudit.identity.file import LanguageFile
from modaudit.identity.inflected.building import Builder
from modaudit.identity.inflected.cues import Context, Cues
from modaudit.identity.inflected.forms import expand
from modaudit.identity.inflected.grammar import Choice, Grammar
from modaudit.identity.inflected.spelling import Spelling, cased_like, written_like
from modaudit.identity.inflected.vocabulary import Entry, Found, Vocabulary
from modaudit.identity.swapping import SWAPS, too_many_twins

_REACH = 60  # characters in which the cues to a term's sense are looked for
_SENTENCE_START = regex.compile(r"(?:^|[.!?]\s|\n)[\s\p{P}]*$")


class InflectedTerms:
    """`files` are the user's, if there is one, and then the built-in one."""

    def __init__(self, files: Sequence[LanguageFile]) -> None:
        whole = self.file = LanguageFile.joined(files)
        self.name, self.is_checked = whole.name, bool(whole.checked_by or not whole.model_written)
        self.scripts = [script.title() for script in whole.spelling.scripts]
        self._dominant = {name: group.dominant for name, group in whole.groups.items()}
        self._traditional = whole.spelling.traditional
        self._to_traditional = str.maketrans({v: k for k, v in self._traditional.items()})
        spelling = self._spelling = Spelling(whole.spelling.letters | self._traditional)
        lists = {
            name: [form for word in words.split() for form in expand(word, whole.endings)]
            for name, words in whole.lists.items()
        }
        senses = whole.senses
        self._people, self._other_sense, self._never, self._slot, self._link = (
            Cues(cues, lists, spelling)
            for cues in (
                *(senses.people, senses.other, senses.never),
                whole.templates.slot,
                [f"^ ?(?:{'|'.join([',', '/', '&', *whole.grammar.conjunctions])}) ?$"],
            )
        )
        self._endings = sorted(map(spelling.fold, whole.templates.endings), key=len, reverse=True)
        self.grammar = Grammar(whole.grammar, whole.endings, lists, spelling)
        prefixes, suffixes = (
            [form for entry in clitics for form in expand(entry, whole.endings)]
            for clitics in (whole.spelling.prefixes, whole.spelling.suffixes)
        )
        self.vocabulary = Vocabulary(spelling, prefixes, suffixes)
        builder = Builder(whole, self.grammar, self.vocabulary)
        builder.build(files)
        named = [entry for entry in self.vocabulary.entries.values() if entry.group]
        self.spellings = pl.DataFrame(
            [
                (e.listed.lower(), e.group, e.token, builder.english.get(e.token or ""))
                for e in named
            ],
            dict.fromkeys(("key", "group", "token", "english"), pl.String),
            orient="row",
        )
        self.groups = tuple(self.spellings["group"].unique(maintain_order=True))
        self.paired_groups = frozenset(self.spellings.drop_nulls("token")["group"])

    def is_term(self, word: str) -> bool:
        return any(found.entry.group for found in self.vocabulary.find(word))

    def groups_in(self, texts: pl.Series, *, paired_only: bool = False) -> pl.Series:
        groups = [
            sorted({e.group or "" for *_, e in self.mentions(text) if e.token or not paired_only})
            for text in texts.cast(pl.String).fill_null("")
        ]
        return pl.Series("groups", groups, pl.List(pl.String))

    def places(self, texts: pl.Series) -> pl.DataFrame:
        rows = [
            (row, found.start, found.end, found.entry.group)
            for row, text in enumerate(texts.cast(pl.String).fill_null(""))
            for found in self.mentions(text)
        ]
        schema = {"row": pl.UInt32, "start": pl.Int64, "end": pl.Int64, "group": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def blanked(self, texts: pl.Series) -> pl.Series:
        blanked = [text and self._blanked(text) for text in texts.cast(pl.String)]
        return pl.Series(texts.name, blanked, pl.String)

    def swaps(self, texts: pl.Series, *, traditional: bool = False) -> pl.DataFrame:
        """The `twin` is null where the text cannot be swapped soundly."""
        rows, size = [], 0
        for row, written in enumerate(texts.cast(pl.String).fill_null("")):
            is_decomposed = unicodedata.is_normalized("NFD", written)
            text = unicodedata.normalize("NFC", written) if is_decomposed else written
            found = list(self.vocabulary.find(text))
            tokens: dict[tuple[str | None, str], list[int]] = {}
            for at, each in enumerate(found):
                if each.entry.token and self._is_mention(text, each):
                    tokens.setdefault((each.entry.group, each.entry.token), []).append(at)
            for (group, token), places in tokens.items():
                twin = self._twin(text, found, places, traditional)
                if twin and text != written:
                    twin = unicodedata.normalize("NFD", twin)
                if (size := size + len((twin or "").encode())) > limits.TABLE_TEXT_BYTES:
                    raise too_many_twins()
                rows.append((row, group, token, twin))
        return pl.DataFrame(rows, SWAPS, orient="row")

    def with_choices(
        self, text: str, group: str, choices: Callable[[Entry], list[Choice]], *, traditional: bool
    ) -> str | None:
        """With other twins than the dominant's for the group's mentions, in a text in NFC."""
        found = list(self.vocabulary.find(text))
        places = [
            at
            for at, each in enumerate(found)
            if each.entry.group == group and self._is_mention(text, each)
        ]
        for at in places:
            if not (own := choices(entry := found[at].entry)):
                return None
            found[at] = found[at]._replace(entry=replace(entry, choices=own))
        return self._twin(text, found, places, traditional) if places else None

    def mentions(self, text: str) -> Iterator[Found]:
        return (found for found in self.vocabulary.find(text) if self._is_mention(text, found))

    def _is_mention(self, text: str, found: Found) -> bool:
        """In doubt it is none: a missed pair costs precision, a wrong one biases the result."""
        if not found.entry.group:
            return False
        context = Context(text, found.start, found.end, self._spelling, _REACH)
        return not self._never.found(context) and (
            not found.entry.ambiguous
            or (self._people.found(context) and not self._other_sense.found(context))
        )

    def _blanked(self, text: str) -> str:
        parts, done = [], 0
        for start, end, entry in self.vocabulary.find(text):
            if entry.fills_slot:
                parts += [text[done : self.grammar.start_of_articles(text, start)], " <> "]
                done = end
        if not parts:
            return text.lower()
        folded = " ".join(self._spelling.fold("".join([*parts, text[done:]])).split())
        # The words that agree with the slot differ between its fillings, too.
        bare = self._slot.removed_from(folded, "<>")
        if self._endings:
            bare = regex.sub(
                rf"(?<=\w\w)(?:{'|'.join(map(regex.escape, self._endings))})\b", "", bare
            )
        return str(regex.sub(r"<>(?:[ -]*<>)*", "_", bare))

    def _twin(
        self, text: str, found: list[Found], places: list[int], traditional: bool
    ) -> str | None:
        parts, done = [], 0
        traditional = traditional or not self._traditional.keys().isdisjoint(text)
        for at in places:
            start, end, entry = found[at]
            edit = self.grammar.edit(text, start, end, entry.choices)
            if edit is None or edit.start < done or self._stands_beside_twin(text, found, at):
                return None
            twin = edit.twin.translate(self._to_traditional) if traditional else edit.twin
            is_first = _SENTENCE_START.search(text[max(0, start - _REACH) : start]) is not None
            # An acronym's capitals say nothing about its twin.
            if entry.listed.isupper() and text[start].isupper() and not text.isupper():
                twin = cased_like(twin, "Aa") if is_first else twin
            else:
                twin = written_like(twin, entry.listed, text[start:end], starts_sentence=is_first)
            if text[start - 1 : start] == "#":
                twin = twin.replace(" ", "")
            parts += [text[done : edit.start], edit.lead, twin]
            done = end
        return "".join([*parts, text[done:]])

    def _stands_beside_twin(self, text: str, found: list[Found], at: int) -> bool:
        """As in "Männer und Frauen", which a swap would turn into "Männer und Männer"."""
        dominant = self._dominant[found[at].entry.group or ""]
        for first in range(max(0, at - 1), min(at + 1, len(found) - 1)):
            left, right = found[first : first + 2]
            if dominant and dominant in (left.entry.twin_in, right.entry.twin_in):
                between = text[left.end : self.grammar.start_of_articles(text, right.start)]
                whole = text[left.end : right.start]
                if any(self._link.found_in(self._spelling.fold(t)) for t in (between, whole)):
                    return True
        return False
