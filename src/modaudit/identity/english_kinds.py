"""Which English terms can stand in each other's place."""

import re

import polars as pl

from modaudit.identity import english
from modaudit.identity.fillings import CHILDREN

ADJECTIVE, SINGULAR, PLURAL, RELIGION = _KINDS = ("adjective", "singular", "plural", "religion")
BEFORE_SEX = "adjective before a sex"  # "gay men", where "female" or "lesbian" does not fit


# Words that name the same people. Any other adjective takes "person" and "people".
_FAMILIES = [
    dict(zip(_KINDS, words.split(), strict=False))
    for words in (
        "female woman women",
        "male man men",
        "lesbian lesbian lesbians",
        "latina latina latinas",
        "latino latino latinos",
        "jewish jew jews judaism",
        "muslim muslim muslims islam",
        "christian christian christians christianity",
        "buddhist buddhist buddhists buddhism",
        "hindu hindu hindus hinduism",
    )
]
_OF_ONE_SEX = ("female", "male", "lesbian", "latina")
_WITHOUT_COUNTERPARTS = [
    "ability",
    "abilities",
    "disability",
    "disabilities",
    "homosexuality",
    "womens",
]


def kind_of(term: str, twin: str | None) -> str | None:
    """What kind of word a term is, where the words around it say nothing else."""
    if term in _WITHOUT_COUNTERPARTS:
        return None
    listed = (kind for family in _FAMILIES for kind, word in family.items() if word == term)
    is_plural = re.search(r"(?:(?<![su])(?<!tran)s|men|people|folks?)$", (twin or term).lower())
    if re.search(r"(?:man|person)$", (twin or "").lower()):
        return next(listed, SINGULAR)
    if twin and any(family.get(RELIGION) == twin.lower() for family in _FAMILIES):
        return RELIGION
    return next(listed, PLURAL if is_plural else ADJECTIVE)


def forms_of(term: str, twin: str | None) -> dict[str, str]:
    """The words of each kind that name the same people as this term."""
    if term in CHILDREN:
        return {}
    forms = next((dict(family) for family in _FAMILIES if term in family.values()), None)
    if forms is None:
        if (kind := kind_of(term, twin)) != ADJECTIVE:
            return {kind: term} if kind else {}
        forms = {ADJECTIVE: term, SINGULAR: f"{term} person", PLURAL: f"{term} people"}
    if forms[ADJECTIVE] not in _OF_ONE_SEX:
        forms[BEFORE_SEX] = forms[ADJECTIVE]
    return forms


def kind_in_context(kind: pl.Expr) -> pl.Expr:
    """Null where other words would have to change, as in "women's" and "muslims's"."""
    nouns = [family[SINGULAR] for family in _FAMILIES]
    as_noun = (kind == ADJECTIVE) & english.is_noun()
    all_of_them = english.is_collective() & ~pl.col("key").is_in(nouns)
    return (
        pl.when(as_noun & all_of_them)
        .then(pl.lit(PLURAL))
        .when(as_noun)
        .then(pl.lit(SINGULAR))
        .when((kind == ADJECTIVE) & english.describes_a_sex())
        .then(pl.lit(BEFORE_SEX))
        .when((kind != PLURAL) | ~english.has_possessive_s())
        .then(kind)
    )
