"""Fillings for terms that are listed form by form."""

from collections.abc import Iterator

import polars as pl

from modaudit.identity import english_kinds
from modaudit.identity.batches import batches
from modaudit.identity.file import key_of
from modaudit.identity.fillings import SLOTS, Filling
from modaudit.identity.listed import ListedTerms
from modaudit.identity.mentions import any_of, candidates, cut, whole_words
from modaudit.identity.swapping import swap


class ListedFiller:
    """Outside English nothing says what kind a word is, so those with one twin are one kind."""

    def __init__(self, terms: ListedTerms) -> None:
        self._spellings, self._in_english = terms.spellings, terms.language == "en"
        named = terms.spellings.drop_nulls("group")
        groups: dict[str, str] = dict(named["key", "group"].rows())
        twins: dict[str, str | None] = dict(named["key", "twin"].rows())
        dominant = [key_of(twin) for twin in twins.values() if twin]
        dominant = [word for word in dict.fromkeys(dominant) if word not in groups]
        if self._in_english:
            dominant = [word for word in dominant if " " not in word]  # "white men" is two terms
            self._kinds = {term: english_kinds.kind_of(term, twins[term]) for term in groups}
            forms = {
                term: english_kinds.forms_of(term, twins.get(term)) for term in [*groups, *dominant]
            }
        else:
            self._kinds = {term: twin and key_of(twin) for term, twin in twins.items()}
            kinds = self._kinds | {word: word for word in dominant}
            forms = {term: {kind: term} if kind else {} for term, kind in kinds.items()}
        self._pattern = f"(?i){whole_words(any_of(forms))}"
        usual = {groups[term]: twin for term, twin in reversed(twins.items()) if twin}
        self.dominant_twins = {
            term: [part for part in dominant if part == word or part in word.split()]
            for term, group in groups.items()
            if (word := key_of(twins[term] or usual.get(group, "")))
        }
        self.fillings: list[Filling] = []
        self._words: list[dict[str, str]] = []
        for term, words in forms.items():
            if words and words not in self._words:
                own = {kind: word if word in forms else term for kind, word in words.items()}
                group = groups.get(term) or next(iter(own.values()))
                self.fillings.append(Filling(group, term not in groups, own))
                self._words.append(words)

    def terms_in(self, texts: pl.Series) -> pl.DataFrame:
        key = pl.element().str.to_lowercase().str.replace_all(r"[\s-]", " ")
        terms = texts.str.extract_all(self._pattern).list.eval(key.unique().sort())
        return pl.DataFrame({"terms": terms, "rest": texts.str.replace_all(self._pattern, " ")})

    def slots(self, texts: pl.Series) -> pl.DataFrame:
        kind = pl.col("kind")
        return pl.concat(
            pieces.filter("in_slot")
            .group_by("row", maintain_order=True)
            .agg(
                pl.col("group").first(),
                kinds=kind.unique().sort(),
                terms=pl.col("key").unique().sort(),
            )
            .with_columns(pl.when(~pl.col("kinds").list.contains(None)).then("kinds"))
            .cast(SLOTS)
            for pieces in self._pieces(texts)
        )

    def filled(self, texts: pl.Series, wanted: pl.DataFrame) -> pl.Series:
        words = pl.DataFrame(
            [(at, *each) for at, words in enumerate(self._words) for each in words.items()],
            {"filling": pl.Int64, "kind": pl.String, "twin": pl.String},
            orient="row",
        )
        twins = pl.repeat(None, wanted.height, dtype=pl.String, eager=True).alias("twin")
        for pieces in self._pieces(texts.gather(wanted["row"])):
            own = pieces.drop("twin").with_columns(
                filling=wanted["filling"].gather(pieces["row"]),
                token=pl.when("in_slot").then("group"),
                noun=pl.lit(None, pl.String),
            )
            own = own.join(words, ["filling", "kind"], "left", maintain_order="left")
            made = swap(own, in_english=self._in_english)
            twins.scatter(made["row"], made["twin"])
        return twins

    def _pieces(self, texts: pl.Series) -> Iterator[pl.DataFrame]:
        found, group = candidates(texts, self._spellings), pl.col("group")
        kind = pl.col("key").replace_strict(self._kinds, default=None, return_dtype=pl.String)
        for batch in batches(found["bytes"], found["cuts"]):
            pieces = cut(found[batch], self._spellings, in_english=self._in_english)
            yield pieces.with_columns(
                kind=english_kinds.kind_in_context(kind) if self._in_english else kind,
                in_slot=(group == group.drop_nulls().first().over("row")).fill_null(False),
            )
