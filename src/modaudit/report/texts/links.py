"""The attribute that ties a figure on the page to its texts. `texts.js` makes it a link."""

import json
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from modaudit.group_names import in_language

# The error that lowers a metric, or raises it. None: both.
_ERRORS = {
    "fpr": "fp",
    "precision": "fp",
    "fnr": "fn",
    "tpr": "fn",
    "prevalence_passed": "fn",
    "accuracy": None,
    "f1_weighted": None,
}


def texts_of(row: Mapping[str, Any] | None) -> Markup:
    """For a row of a table of figures, findings or patterns, or of the summary; else empty."""
    if not row:
        return Markup()
    metric, n = row.get("metric"), None
    name = row.get("code") or row.get("slice")  # `code`: where `slice` was put into words
    names = row.get("slices") or (name and [name])
    where = [row["slice_by"], names] if names else ["all", ["all"]]
    if "token" in row:
        metric, where = (
            "ctf",
            ["token", [row["token"]]] if row["token"] else ["group", [row["group"]]],
        )
    if "net_flips" in row and "language" in row:
        metric, where = "ctf", ["group_language", [in_language(row["group"], row["language"])]]
    if metric in _ERRORS:
        unit, kind = "errors", _ERRORS[metric]
        n = row.get("n") if metric in ("fpr", "fnr") else None
    elif metric == "ctf":
        unit, kind = "pairs", (row["label"] or "unlabelled") if "label" in row else None
    else:
        return Markup()
    return link_to([row["dataset"], unit, row.get("moderator"), kind, *where, n])


def link_to(link: list[Any]) -> Markup:
    written = json.dumps(link, ensure_ascii=False, separators=(",", ":"))
    return Markup(' data-texts="{}"').format(written)
