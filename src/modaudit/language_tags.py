"""Language tags: a script counts, and a region does not."""

# A language's usual script, if that is not Latin. Moderators name only the other ones.
_USUAL_SCRIPTS = {
    code: script.title()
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


def normal_tag(written: str) -> str:
    """Gives "pt" for "pt-BR", "hi-Latn" for "HI-latn", "zh" for "zh-Hans"."""
    code, *rest = written.lower().replace("_", "-").split("-")
    script = next((part.title() for part in rest if len(part) == 4 and part.isalpha()), None)
    if script is None and code == "zh" and _TRADITIONAL_CHINESE.intersection(rest):
        script = "Hant"
    return code if script in (None, _USUAL_SCRIPTS.get(code, "Latn")) else f"{code}-{script}"


def without_script(tag: str) -> str:
    return tag.partition("-")[0]
