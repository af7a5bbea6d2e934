"""The lexicon as the rest of the program uses it: each text is read in its own language."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Self

import polars as pl

from modaudit.errors import InputError, suggest
from modaudit.identity.file import BUILT_IN, LANGUAGES, LanguageFile, LexiconFile
from modaudit.identity.fillings import Filler
from modaudit.identity.inflected import InflectedTerms
from modaudit.identity.inflected.filler import InflectedFiller
from modaudit.identity.listed import ListedTerms
from modaudit.identity.listed_filler import ListedFiller
from modaudit.identity.spellings import spellings_of
from modaudit.identity.swapping import SWAPS
from modaudit.language_tags import normal_tag
from modaudit.wording import UNCHECKED_TERMS

Terms = ListedTerms | InflectedTerms
_NO_PLACES = pl.DataFrame(
    schema={"row": pl.UInt32, "start": pl.Int64, "end": pl.Int64, "group": pl.String}
)


class Lexicon:
    """Identity terms, their groups and their dominant twins.

    Where a method is given no `languages`, one a text, the texts are in `language`.
    """

    def __init__(self, language: str, sources: Mapping[str, Callable[[], Terms]]) -> None:
        self.language, self._sources = language, sources
        self._main = sources[language]()
        self.spellings, self.groups = self._main.spellings, self._main.groups
        self.paired_groups = self._main.paired_groups

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """The user's lexicon, or without a path the built-in one. Its languages load when used."""
        own = LexiconFile.read(path) if path else LexiconFile(extend=True)
        codes = ["en", *(file.stem for file in LANGUAGES.glob("*.toml"))] if own.extend else []
        sources: dict[str, Callable[[], Terms]] = {c: partial(_built_in, c) for c in codes}
        given = {own.language: own, **own.languages} if path else {}
        for code, file in given.items():
            files = [file, _built_in_file(code)] if code in codes else [file]
            # A file of the first format is matched as it always was.
            is_first = file is own and own.version == 1 and not (own.extend or own.grammar_keys)
            terms = _terms(files, code, str(path), listed=code == "en" or is_first)
            sources[code] = partial(lambda loaded: loaded, terms)
        return cls("en" if own.extend else own.language, sources)

    def alone(self) -> Self:
        """Without the further languages, as lexicons were up to method version 4."""
        return type(self)(self.language, {self.language: lambda: self._main})

    def of(self, language: str) -> Terms | None:
        """The terms for a language tag, whatever its region."""
        code, _, script = normal_tag(language).partition("-")
        terms = self._sources[code]() if code in self._sources else None
        scripts = terms.scripts if isinstance(terms, InflectedTerms) else []
        return terms if script in ("", *scripts) else None

    def filler(self, language: str) -> Filler | None:
        """What puts any group in the place of another, if the language has terms."""
        if isinstance(terms := self.of(language), InflectedTerms):
            return InflectedFiller(terms, traditional=normal_tag(language) == "zh-Hant")
        return ListedFiller(terms) if terms else None

    def covers(self, language: str) -> bool:
        return self.of(language) is not None

    def is_term(self, word: str, language: str | None = None) -> bool:
        """Whether the word, taken alone, can name one of the groups."""
        terms = self.of(language) if language else self._main
        return terms is not None and terms.is_term(word)

    def terms_for(self, texts: pl.Series, language: str) -> list[str]:
        """Spellings by which to find the terms in these texts, sorted and in lower case.

        Clitics and compounds have no end, so for such languages they are the texts' own.
        """
        terms = self.of(language)
        if not isinstance(terms, InflectedTerms):
            return terms.spellings.drop_nulls("group")["key"].sort().to_list() if terms else []
        texts = texts.unique()
        places = terms.places(texts)
        written = texts.gather(places["row"]).str.slice(
            places["start"], places["end"] - places["start"]
        )
        return written.str.to_lowercase().unique().sort().to_list()

    def groups_in(
        self, texts: pl.Series, languages: pl.Series | None = None, *, paired_only: bool = False
    ) -> pl.Series:
        """The sorted groups that each text mentions, perhaps only by terms that have a twin."""

        def groups(terms: Terms | None, some: pl.Series) -> pl.Series:
            blank = some.clear(len(some))
            return (terms or self._main).groups_in(
                some if terms else blank, paired_only=paired_only
            )

        return self._each(texts, languages, groups)

    def blanked(self, texts: pl.Series, languages: pl.Series | None = None) -> pl.Series:
        """The texts in lower case with `_` for each identity, so a template's fillings match."""

        def blank(terms: Terms | None, some: pl.Series) -> pl.Series:
            # Texts in other languages borrow English names for groups.
            own = terms.blanked(some) if terms and terms is not self._main else some
            return self._main.blanked(own)

        return self._each(texts, languages, blank)

    def places(self, texts: pl.Series, languages: pl.Series | None = None) -> pl.DataFrame:
        """The `row`, `start`, `end` and `group` of each mention, counted in characters."""
        parts = [
            _renumbered(terms.places(some), rows)
            for _, terms, some, rows in self._by_language(texts, languages)
            if terms
        ]
        return pl.concat([_NO_PLACES, *parts]).sort("row", "start")

    def swaps(
        self, texts: pl.Series, languages: pl.Series | None = None, *, with_unpaired: bool = False
    ) -> pl.DataFrame:
        """A row for each text and token in it: `row`, `group`, `token` and the `twin` text.

        Every mention by that token is swapped, and other tokens are left alone. `with_unpaired`
        adds, with a null `twin`, the tokens for which the grammar allows no safe swap.
        """
        parts = []
        for tag, terms, some, rows in self._by_language(texts, languages):
            if isinstance(terms, ListedTerms):
                parts.append(_renumbered(terms.swaps(some), rows))
            elif terms and terms.paired_groups:
                swaps = terms.swaps(some, traditional=normal_tag(tag) == "zh-Hant")
                parts.append(_renumbered(swaps if with_unpaired else swaps.drop_nulls(), rows))
        if len(parts) == 1:
            return parts[0]
        return pl.concat([SWAPS.to_frame(), *parts]).sort("row", maintain_order=True)

    def caveats(self, languages: Iterable[str]) -> list[str]:
        """What a reader of results for these languages must know."""
        used = (self.of(language) for language in languages)
        unchecked = (t for t in used if isinstance(t, InflectedTerms) and not t.is_checked)
        if not (names := sorted({terms.name or "a further language" for terms in unchecked})):
            return []
        listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        return [
            f"The identity terms for {listed} {UNCHECKED_TERMS} Groups found by mention and "
            "swapped texts rest on them."
        ]

    def _by_language(
        self, texts: pl.Series, languages: pl.Series | None
    ) -> Iterator[tuple[str, Terms | None, pl.Series, pl.Series | None]]:
        """Each language's tag, terms, texts and, unless it is the only one, their rows."""
        if languages is None or languages.is_empty():
            yield self.language, self._main, texts, None
            return
        languages = languages.fill_null(self.language)
        tags = languages.unique().sort()
        for tag in tags:
            rows = (languages == tag).arg_true() if len(tags) > 1 else None
            yield tag, self.of(tag), texts if rows is None else texts.gather(rows), rows

    def _each(
        self,
        texts: pl.Series,
        languages: pl.Series | None,
        work: Callable[[Terms | None, pl.Series], pl.Series],
    ) -> pl.Series:
        parts = list(self._by_language(texts, languages))
        values = pl.concat(work(terms, some) for _, terms, some, _ in parts)
        rows = [rows for *_, rows in parts if rows is not None]
        return values.gather(pl.concat(rows).arg_sort()) if rows else values


def _renumbered(found: pl.DataFrame, rows: pl.Series | None) -> pl.DataFrame:
    return found if rows is None else found.with_columns(row=rows.gather(found["row"]))


def _built_in_file(code: str) -> LexiconFile:
    return LexiconFile.read(BUILT_IN if code == "en" else LANGUAGES / f"{code}.toml")


@cache
def _built_in(code: str) -> Terms:
    return _terms([_built_in_file(code)], code, f"The lexicon for {code}", listed=code == "en")


def _terms(files: Sequence[LanguageFile], code: str, where: str, *, listed: bool) -> Terms:
    groups = LanguageFile.joined(files).groups
    if not groups:
        raise InputError(f'{where}: there is no built-in lexicon for "{code}". Give it "groups".')
    for name, group in groups.items():
        if not (group.pairs or group.mentions or group.forms):
            hint = f" {suggest(name, files[-1].groups)}" if len(files) > 1 else ""
            raise InputError(
                f'{where}: "{name}" has no terms. Give it "pairs" or "mentions".{hint}'
            )
    if listed:
        others = [word for file in files for word in file.others]
        return ListedTerms(code, spellings_of(files, code, where), others)
    try:
        return InflectedTerms(files)
    except InputError as error:
        raise InputError(f'{where}, in "{code}": {error}') from None
