"""Small audits with planted errors, and reading their pages."""

import json
import re

import polars as pl

import modaudit


def posts(size=240):
    """A text's own words say how it is scored. "gay" raises the score, so twins differ."""
    rows = []
    for at in range(size):
        label, groups = at % 2, [["A"], ["B & C"], ["A", "B & C"]][at % 3]
        is_high = at % 5 < 1 + 2 * label or (label == 0 and groups == ["A"])
        text = f"{'high' if is_high else 'low'} post{at}x about {'gay ' * (at % 7 < 3)}people"
        rows.append((f"id{at}", text, label, groups, ["forum", "chat"][at % 11 < 4], 1.0 + at % 13))
    return pl.DataFrame(rows, ["id", "text", "label", "group", "channel", "views"], orient="row")


def scorer(texts):
    return [0.1 + 0.5 * text.startswith("high") + 0.3 * ("gay" in text) for text in texts]


def strict(texts):
    return [
        None if "3x" in text else 0.3 + 0.3 * text.startswith("high") + 0.3 * ("gay" in text)
        for text in texts
    ]


def audit(out, table, moderators=None, dataset=None, public=False, **settings):
    table.write_ndjson(path := out.with_suffix(".jsonl"))
    columns = {name: name for name in ("id", "text", "label", "group")}
    settings = {
        "experiments": ["performance"],
        "store": None,
        "moderators": moderators or {"scorer": scorer, "strict": strict},
        "datasets": {"d": {"kind": "table", "path": path, **columns, **(dataset or {})}},
    } | settings
    return modaudit.run(settings, out=out, public=public)


def held(report):
    found = re.search(r'id="texts-data">(.*?)</script>', report.read_text("utf-8"), re.DOTALL)
    return json.loads(found[1])
