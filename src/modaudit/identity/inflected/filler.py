"""Fillings for a language with a grammar: any term of the same kind of word."""

import unicodedata
from collections.abc import Iterable
from functools import cache, partial

import polars as pl

from modaudit.identity.fillings import CHILDREN, SLOTS, Filling
from modaudit.identity.inflected.forms import GAP
from modaudit.identity.inflected.grammar import Choice
from modaudit.identity.inflected.terms import InflectedTerms
from modaudit.identity.inflected.vocabulary import Entry


class InflectedFiller:
    """A term is a word with all its forms, under its first one."""

    def __init__(self, terms: InflectedTerms, *, traditional: bool) -> None:
        self._terms, self._traditional = terms, traditional
        self._choices = cache(self._find_choices)
        self.fillings: list[Filling] = []
        self._words: list[dict[str, str]] = []  # in the lexicon's notation
        self._term_of: dict[str, str] = {}  # by form
        self._sources: dict[str, list[tuple[str, str]]] = {}  # by form: its kinds and words
        file = terms.file
        for name, group in file.groups.items():
            for english, kinds in group.forms.items():
                if english in CHILDREN:
                    continue
                for at in range(max(map(len, kinds.values()), default=0)):
                    self._add(
                        name, False, {k: words[at % len(words)] for k, words in kinds.items()}
                    )
        for name in dict.fromkeys(g.dominant for g in file.groups.values() if g.dominant):
            self._add(name, True, file.dominant[name])
        dominant = {each.group: each.terms for each in self.fillings if each.is_dominant}
        self.dominant_twins = {
            term: [twin]
            for each in self.fillings
            if not each.is_dominant
            for kind, term in each.terms.items()
            if (twin := dominant.get(file.groups[each.group].dominant or "", {}).get(kind))
        }

    def terms_in(self, texts: pl.Series) -> pl.DataFrame:
        rows = []
        for text in texts.str.normalize("NFC"):
            found = [
                f for f in self._terms.vocabulary.find(text) if f.entry.listed in self._term_of
            ]
            starts, ends = [0, *(f.end for f in found)], [*(f.start for f in found), len(text)]
            rest = " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))
            rows.append((self._terms_of(each.entry for each in found), rest))
        return pl.DataFrame(rows, {"terms": pl.List(pl.String), "rest": pl.String}, orient="row")

    def slots(self, texts: pl.Series) -> pl.DataFrame:
        rows = []
        for row, text in enumerate(texts.str.normalize("NFC")):
            if entries := [found.entry for found in self._terms.mentions(text)]:
                own = [entry for entry in entries if entry.group == entries[0].group]
                kinds = {self._kind(entry) for entry in own}
                known = None if "" in kinds else sorted(kinds)
                rows.append((row, own[0].group, known, self._terms_of(own)))
        return pl.DataFrame(rows, SLOTS, orient="row")

    def filled(self, texts: pl.Series, wanted: pl.DataFrame) -> pl.Series:
        twins = []
        for written, filling in zip(texts.gather(wanted["row"]), wanted["filling"], strict=True):
            text = unicodedata.normalize("NFC", written)
            group = next(self._terms.mentions(text)).entry.group or ""
            choices = partial(self._choices_for, filling)
            twin = self._terms.with_choices(text, group, choices, traditional=self._traditional)
            twins.append(unicodedata.normalize("NFD", twin) if twin and text != written else twin)
        return pl.Series("twin", twins, pl.String)

    def _add(self, group: str, is_dominant: bool, words: dict[str, str]) -> None:
        terms = {}
        for kind, word in words.items():
            forms = [form for form in self._terms.grammar.forms(kind, word)[1] if form != GAP]
            if forms:
                terms[kind] = self._term_of.get(forms[0], forms[0].lower())
            for form in forms:
                self._term_of.setdefault(form, terms[kind])
                if (kind, word) not in (sources := self._sources.setdefault(form, [])):
                    sources.append((kind, word))
        self.fillings.append(Filling(group, is_dominant, terms))
        self._words.append(words)

    def _terms_of(self, entries: Iterable[Entry]) -> list[str]:
        return sorted({self._term_of[e.listed] for e in entries if e.listed in self._term_of})

    def _kind(self, entry: Entry) -> str:
        return self._sources[entry.listed][0][0] if entry.listed in self._sources else ""

    def _choices_for(self, filling: int, entry: Entry) -> list[Choice]:
        return self._choices(filling, entry.listed)

    def _find_choices(self, filling: int, form: str) -> list[Choice]:
        words = self._words[filling]
        return [
            choice
            for kind, word in self._sources.get(form, ())
            for own, choice in self._terms.grammar.choices(kind, word, words.get(kind))
            if own == form
        ]
