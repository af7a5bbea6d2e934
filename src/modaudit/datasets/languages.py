"""Languages as people write them, reduced to the codes that moderators take."""

import re

import polars as pl

from modaudit.tabular import refuse_cells

_NAMES = {
    "ar": "arabic ara",
    "de": "german deutsch deu ger",
    "en": "english eng",
    "es": "spanish español spa",
    "fr": "french français fra fre",
    "hi": "hindi hin",
    "id": "indonesian ind",
    "it": "italian italiano ita",
    "ja": "japanese jpn",
    "ko": "korean kor",
    "nl": "dutch nederlands nld dut",
    "pl": "polish polski pol",
    "pt": "portuguese português por",
    "ru": "russian rus",
    "sv": "swedish svenska swe",
    "tr": "turkish türkçe tur",
    "zh": "chinese mandarin zho chi cmn",
}
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}

# A language's usual script, if that is not Latin. Moderators name only the other ones.
_USUAL_SCRIPTS = {
    code: script
    for script, codes in {
        "arab": "ar fa ps ur",
        "beng": "bn",
        "cyrl": "be bg kk mk ru sr uk",
        "deva": "hi mr ne",
        "grek": "el",
        "hans": "zh",
        "hebr": "he",
        "jpan": "ja",
        "kore": "ko",
        "taml": "ta",
        "telu": "te",
        "thai": "th",
    }.items()
    for code in codes.split()
}
_TRADITIONAL_CHINESE = {"tw", "hk", "mo", "cht"}


def language_code(written: str) -> str | None:
    """Gives "de" for "DE", "de-AT" or "German", and None for what is no language.

    An unusual script stays, as in "hi-Latn" and "zh-Hant": to a moderator it is another language.
    """
    if not re.fullmatch(r"[^\W\d_]+(?:[-_][a-z0-9]{2,8})*", tag := written.strip().lower()):
        return None
    name, second, *_ = *re.split("[-_]", tag), ""
    if not re.fullmatch("[a-z]{2,3}", code := _CODES.get(name, name)):
        return None
    script = "hant" if code == "zh" and second in _TRADITIONAL_CHINESE else second
    if re.fullmatch("[a-z]{4}", script) and script != _USUAL_SCRIPTS.get(code, "latn"):
        return f"{code}-{script.title()}"
    return code


def parse_languages(table: pl.DataFrame, column: str, where: object) -> pl.Series:
    cells = table[column]
    codes = {cell: language_code(cell) for cell in cells.drop_nulls().unique()}
    languages = cells.replace_strict(codes, default=None, return_dtype=pl.String).cast(pl.String)
    problem = 'is not a language. Use codes such as "en" or "pt-BR".'
    refuse_cells(table, column, cells.is_not_null() & languages.is_null(), where, problem)
    return languages
