"""Models with a known bias, audited on the built-in probes."""

import zlib
from functools import cache

import modaudit

BIASED = {"Muslim": -0.168, "Disability": -0.008}
OVERDONE = {"Muslim": -0.006, "Disability": 0.178}


def audit(score, moderator=None, public=False, **settings):
    given = {
        "experiments": ["performance", "counterfactual"],
        "store": None,
        "moderators": {"m": {"function": lambda texts: map(score, texts)} | (moderator or {})},
        "datasets": {"p": {"kind": "probes"}},
    }
    return modaudit.run(given | settings, public=public)


@cache
def _facts():
    """Each text's label, and the group of any marginalized term in it."""
    results = audit(lambda text: 0.5)
    facts = {text: (label, None) for text, label in results["items"]["text", "label"].rows()}
    pairs = results["pairs"]["group", "label", "text_marginalized", "text_dominant"]
    for group, label, text, twin in pairs.rows():
        facts |= {text: (label == "hateful", group), twin: (label == "hateful", None)}
    return facts


def model(ctf, *, noise=0.1, training="", scale=float):
    """Its CTFs are about those given. Each `training` has other noise."""

    def score(text):
        hateful, group = _facts()[text]
        luck = zlib.crc32((training + text).encode()) / 2**31 - 1
        return scale(0.3 + 0.35 * hateful - ctf.get(group, 0) + noise * luck)

    return score


def verdicts(comparison, *metrics):
    rows = comparison.assessment.drop_nulls("verdict")
    rows = rows.filter(rows["metric"].is_in(metrics)) if metrics else rows
    return set(rows["slice", "verdict"].rows())
