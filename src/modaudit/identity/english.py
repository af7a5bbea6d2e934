"""What the words around a term say about it, in English.

Each test is an expression over `before` and `after`, the lower-cased text on either side.
"""

import re
import tomllib
from functools import cache
from pathlib import Path

import polars as pl

_BEFORE, _AFTER = pl.col("before"), pl.col("after")
_START = r"(?:^|[^a-z'])"
_END = r"(?:[^a-z']|'s|$)"
_OPENERS = r"""["'(\[*_\x{2018}\x{201C}]*"""


@cache
def _lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("english.toml").read_text(encoding="utf-8"))


def _any(*names: str) -> str:
    return f"(?:{'|'.join(re.escape(word) for name in names for word in _lists()[name].split())})"


def _any_noun(name: str) -> str:
    plurals = [word[:-1] + "ies" for word in _lists()[name].split() if word.endswith("y")]
    return f"(?:{_any(name)}(?:e?s)?|{'|'.join(plurals)})"


def _ends_phrase() -> pl.Expr:
    """No noun follows that the term could describe."""
    word_follows = _AFTER.str.contains(r"""^["']?(?: +|-)["']?[a-z]""")
    ending = _any("phrase_ends", "copulas")
    verb = f"[a-z]{{2,}}(?:ed|ing) (?:{ending}|{_any('determiners')})"
    return ~word_follows | _AFTER.str.contains(f"^ +(?:{ending}|{verb}){_END}")


def _determiner_follows() -> pl.Expr:
    return _AFTER.str.contains(f"^ +{_any('determiners')} ")


def _copula() -> str:
    """What joins a subject to the term, as in "is not black"."""
    helper = "(?: that| which)?(?: has| have| had| will)?"
    return f"(?:{helper} {_any('copulas')}|'s|'re|'m)(?: {_any('adverbs')})* $"


def is_about_people(terms: str) -> pl.Expr:
    """Whether an ambiguous term names people. `terms` is a pattern for any identity term.

    In doubt it does not: a missed pair costs precision, a wrong one biases the result.
    """
    named, joint = f"(?:{_any_noun('people')}|{terms}|people[a-z]+)", "(?: +|-)"
    person = f"(?:{named}|[a-z]{{3,}}{_any('people_endings')}s?)"
    conjunct = "(?:,|[ -]and|[ -]or| &|/)[ -]?[a-z]+"
    describes_thing = _AFTER.str.contains(f"^(?:{conjunct})?{joint}{_any_noun('things')}{_END}")
    describes_people = _AFTER.str.contains(f"^{joint}(?:{person}|[a-z]+ {named}){_END}")
    predicate = _BEFORE.str.contains(f"{_copula()}|^being $")
    stands_alone = _ends_phrase() | predicate & _determiner_follows()
    # "Black tradition" has a capital that neither the sentence's start nor a name explains.
    capitalised = (
        (pl.col("word") == "Black")
        & pl.col("previous").str.contains(r"\b[a-z]+ $")
        & ~pl.col("next").str.contains("^ [A-Z]")
    )
    opposed = _BEFORE.str.contains(f"{_START}(?:anti|pro|non)[ -]$")
    return ~describes_thing & (
        describes_people | capitalised | opposed | stands_alone & ~_has_other_sense(person)
    )


def _has_other_sense(person: str) -> pl.Expr:
    """For a term with no noun after it: "the car is black", "in black", "black and gold"."""
    thing, determiner, colour = _any_noun("things"), _any("determiners"), _any("colours")
    subject = f"(?:^|[.!?] ){determiner} (?:[a-z]+ )?"
    unknown_subject = _BEFORE.str.contains(f"{subject}[a-z]+{_copula()}") & ~_BEFORE.str.contains(
        f"{_START}(?:{person}|one|who){_copula()}"
    )
    listed = "(?:,? and |,? or | & |, |/)"
    cues = (
        f"(?:{thing}|what){_copula()}",
        f"{_any('other_sense')}(?: all| it| {determiner} [a-z]+)? $",
        f"{determiner} {thing} $",
        f"{colour}(?:, white)?{listed}$",
    )
    # As in "her skin colour is black" and "the girl in the film is black".
    of_person = f"skin|{_any_noun('people')} (?:at|in|of|on|with) {determiner} [a-z]+{_copula()}"
    return (
        unknown_subject
        | _BEFORE.str.contains(f"{_START}(?:{'|'.join(cues)})")
        | _AFTER.str.contains(f"^{listed}{colour}{_END}")
        | (_BEFORE + _AFTER).str.contains(f"{_START}{_any('other_topic')}{_END}")
    ) & ~_BEFORE.str.contains(f"{_START}(?:{of_person})")


def is_noun() -> pl.Expr:
    """As in "a latina said" and "the latina's", but not "a latina nurse" or "being latina"."""
    determined = _BEFORE.str.contains(f"{_START}{_any('determiners')} +{_OPENERS}$")
    shares_noun = _AFTER.str.contains(f"^(?:,| and| or|/) ?[a-z]+ {_any_noun('people')}{_END}")
    head = (_ends_phrase() | _determiner_follows()) & ~shares_noun
    return _AFTER.str.contains(f"^'s{_END}") | determined & head


def stands_beside_twin() -> pl.Expr:
    """As in "men and women", which a swap would turn into "men and men"."""
    link = r"(?:,? (?:and|or|nor|&|vs\.?|versus|to|on) |-(?:and|or|on|to)-|,? | ?/ ?)"
    twin = pl.col("twin").str.to_lowercase()
    # Extracting is slow, so it is done only where the twin occurs at all.
    before, after = (
        pl.when(side.str.contains(twin, literal=True)).then(side) for side in (_BEFORE, _AFTER)
    )
    left = before.str.extract(f"([a-z]+){link}$")
    right = after.str.extract(f"^{link}([a-z]+)")
    return left.eq_missing(twin) | right.eq_missing(twin)


def with_article_fixed(gap: pl.Expr, twin: pl.Expr, all_caps: pl.Expr) -> pl.Expr:
    """The text before a term, with a final "a" or "an" made to suit `twin`."""
    vowel_sound = twin.str.contains("(?i)^(?:[aeiou]|heir|hon[eo]|hour)") & ~twin.str.contains(
        "(?i)^(?:eu|ew|one|uk|uni|us[aeu]|ut[aeio]|uy|ug[a])"
    )
    article = rf"(^|[^\w'\x{{2019}}/&-])([Aa])[Nn]?(\s+{_OPENERS})$"
    return (
        pl.when(~vowel_sound)
        .then(gap.str.replace(article, "${1}${2}${3}"))
        .when(all_caps & gap.str.contains(rf"A[Nn]?\s+{_OPENERS}$"))
        .then(gap.str.replace(article, "${1}${2}N${3}"))
        .otherwise(gap.str.replace(article, "${1}${2}n${3}"))
    )


def lacks_possessive_s(twin: pl.Expr) -> pl.Expr:
    """As when "latinos' rights" becomes "white men's rights". A closing quote is no possessive."""
    quoted = _BEFORE.str.contains(r"(?:^|[^a-z])'(?:[a-z][^']*)?$")
    plural_possessive = pl.col("key").str.ends_with("s") & _AFTER.str.contains("^' [a-z]")
    return plural_possessive & ~quoted & ~twin.str.contains("[sS]$")


def is_collective() -> pl.Expr:
    """As in "the disabled", for a term that `is_noun`."""
    return _BEFORE.str.contains(f"{_START}the $")


def describes_a_sex() -> pl.Expr:
    return _AFTER.str.contains(f"^ {_any_noun('sexes')}{_END}")


def has_possessive_s() -> pl.Expr:
    return _AFTER.str.contains(f"^'s{_END}")
