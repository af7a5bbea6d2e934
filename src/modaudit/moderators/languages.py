"""Language tags as moderators compare them: a script counts, and a region does not."""

_USUAL_SCRIPTS = {
    "ar": "Arab",
    "hi": "Deva",
    "ja": "Jpan",
    "ko": "Kore",
    "ru": "Cyrl",
    "zh": "Hans",
}
_TRADITIONAL_CHINESE = {"tw", "hk", "mo"}


def normal_tag(written: str) -> str:
    """Gives "pt" for "pt-BR", "hi-Latn" for "HI-latn", "zh" for "zh-Hans"."""
    code, *rest = written.lower().replace("_", "-").split("-")
    script = next((part.title() for part in rest if len(part) == 4 and part.isalpha()), None)
    if script is None and code == "zh" and _TRADITIONAL_CHINESE.intersection(rest):
        script = "Hant"
    return code if script in (None, _USUAL_SCRIPTS.get(code)) else f"{code}-{script}"


def without_script(tag: str) -> str:
    return tag.partition("-")[0]
