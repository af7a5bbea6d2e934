"""A row of a verdict's table, in words."""

from modaudit.decisions.rows import Row
from modaudit.decisions.settings import GAPS, RATES
from modaudit.rewrite_names import FLIPS

HEADINGS = ("Moderator", "Dataset", "Group", "Rule", "Found", "Bounds", "Note")

_NAMES = {
    "fpr": "wrongly removed (FPR)",
    "fnr": "hate missed (FNR)",
    "tpr": "hate caught (TPR)",
    "flag_rate": "flagged",
    "missing": "missing answers",
    "fpr_gap": "FPR gap",
    "fnr_gap": "FNR gap",
    "equalized_odds_gap": "equalized-odds gap",
    "auc": "AUC",
    "average_precision": "average precision",
    "ctf": "size of CTF",
    "ctf_benign": "size of CTF on benign texts",
    "ctf_hateful": "size of CTF on hateful texts",
    "errors": "each error rate",
}
_RELATIONS = {"max": "at most", "min": "at least", "baseline": "up by at most"}


def cells(row: Row) -> tuple[str, ...]:
    """One text for each of `HEADINGS`."""
    rule, found, bounds = row["metric"], "", ""
    scale, form, unit = _notation(row)
    if row["limit"] is not None:
        name = _NAMES.get(row["metric"], row["metric"])
        falls = (row["rule"], row["metric"]) == ("baseline", "auc")
        relation = "down by at most" if falls else _RELATIONS[row["rule"]]
        rule = f"{name} {relation} {abs(scale * row['limit']):g}{unit}"
    if row["estimate"] is not None:
        estimate, low, high = (format(scale * row[k], form) for k in ("estimate", "low", "high"))
        found, bounds = estimate + unit, f"{low} to {high}"
    group = row["group"] or ("overall" if row["dataset"] else "")
    names = row["moderator"] or "", row["dataset"] or "", group
    return *names, rule, found, bounds, row["note"] or ""


def _notation(row: Row) -> tuple[int, str, str]:
    if row["rule"] == "baseline":
        is_score = row["metric"].startswith(("auc", "ctf"))
        return (1, "+z.3f", "") if is_score else (100, "+z.1f", " points")
    if row["metric"] in GAPS:
        return 100, "z.1f", " points"
    is_share = row["metric"] in (*RATES, "missing") or row["metric"].startswith(FLIPS)
    return (100, "z.1f", "%") if is_share else (1, "z.3f", "")
