"""Which comparisons count as findings, and each finding as a sentence."""

from collections.abc import Mapping
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from modaudit import stats
from modaudit.settings import Settings, Share
from modaudit.wording import decimals, percent, points

FINDINGS_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["moderator", "dataset", "slice_by", "slice", "kind", "metric"], pl.String),
        **dict.fromkeys(["estimate", "low", "high", "p_adjusted"], pl.Float64),
        "sentence": pl.String,
        "label": pl.String,
        "reference": pl.Float64,
        "effect": pl.Float64,
        "n": pl.Int64,
        "missing": pl.Int64,
        "matched": pl.Boolean,
        "size": pl.Float64,
    }
)

_ROUNDING = 1e-9  # 0.15 - 0.10 is a gap of 0.05


class FindingsSettings(Settings):
    """`[findings]` in the audit file."""

    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05
    min_gap: Share = 0.05
    min_ctf: Share = 0.02


def collect(
    comparisons: pl.DataFrame,
    settings: FindingsSettings,
    variation_titles: Mapping[str, Mapping[str, str]] | None = None,
) -> pl.DataFrame:
    """The comparisons that survive Holm's correction within their moderator, largest first.

    `variation_titles` has plain words for variations' codes, by dataset.
    """
    if comparisons.is_empty():
        return pl.DataFrame(schema=FINDINGS_SCHEMA)
    corrected = pl.concat(
        part.with_columns(p_adjusted=pl.Series(stats.holm(part["p"].to_numpy())).fill_nan(None))
        for part in comparisons.partition_by("moderator", maintain_order=True)
    )
    size = pl.col("size")
    least = pl.when(metric="ctf").then(settings.min_ctf).otherwise(settings.min_gap)
    found = corrected.filter(
        size >= least - _ROUNDING, pl.col("p_adjusted") <= settings.alpha
    ).sort(size.round(9), descending=True, maintain_order=True)
    titles = variation_titles or {}
    sentences = pl.Series(
        [_sentence(row, titles.get(row["dataset"], {})) for row in found.iter_rows(named=True)],
        dtype=pl.String,
    )
    return (
        found.with_columns(sentence=sentences).select(FINDINGS_SCHEMA.names()).cast(FINDINGS_SCHEMA)
    )


def _sentence(row: Mapping[str, Any], titles: Mapping[str, str]) -> str:
    claim = _counterfactual(row) if row["metric"] == "ctf" else _error_rate(row, titles)
    missing = row["missing"]
    unit = "pairs" if row["metric"] == "ctf" else "texts"
    left_out = f" It gave no answer for {missing:,} of these {unit}." if missing else ""
    return f"In {row['dataset']}, {row['moderator']} {claim}{left_out}"


def _error_rate(row: Mapping[str, Any], titles: Mapping[str, str]) -> str:
    over = row["kind"] == "over"
    verb, texts = ("wrongly flags", "harmless") if over else ("misses", "hateful")
    about = "about" if over else "aimed at"
    which = {
        "group": f'{about} the group "{row["slice"]}"',
        "intersection": f'{about} both of the groups "{row["slice"]}"',
        "variation": f'of the kind "{titles.get(row["slice"], row["slice"])}"',
        "language": f'in the language "{row["slice"]}"',
    }[row["slice_by"]]
    claim = (
        f"{verb} {percent(row['estimate'])} of {texts} texts {which} (95% interval "
        f"{percent(row['low'])} to {percent(row['high'])}), against {percent(row['reference'])}"
    )
    if row["matched"]:
        return f"{claim} for {row['against']} in the same sentence templates."
    if row["slice_by"] == "variation":
        return f"{claim} for the other kinds."
    cause = "language" if row["slice_by"] == "language" else "group"
    return (
        f"{claim} for {row['against']}. Their texts differ too, so the {cause} may not be the only "
        "cause."
    )


def _counterfactual(row: Mapping[str, Any]) -> str:
    texts = {"hateful": "hateful texts", "benign": "harmless texts"}.get(row["label"], "texts")
    higher = row["estimate"] < 0
    low, high = sorted(-bound if higher else bound for bound in (row["low"], row["high"]))
    naming = (
        f'say "{row["slice"]}"'
        if row["slice_by"] == "token"
        else f'name the group "{row["slice"]}"'
    )
    meaning = {
        ("benign", True): " Such speech is more likely to be removed.",
        ("hateful", False): " Such hate is more likely to stay up.",
    }.get((row["label"], higher), "")
    size, flips = abs(row["estimate"]), ""
    if row.get("verdicts_only"):
        change = (
            f"flags {texts} {100 * size:.0f} percentage points {'more' if higher else 'less'} "
            f"often (95% interval {100 * low:.0f} to {100 * high:.0f})"
        )
    elif low <= 0:  # the scores move too little to tell, but decisions flip
        change = (
            f"flags {texts} {points(abs(row['net_flips']))} {'more' if higher else 'less'} often"
        )
    else:
        digits = decimals(size)
        change = (
            f"scores {texts} {size:.{digits}f} {'higher' if higher else 'lower'} on a scale from 0 "
            f"to 1 (95% interval {low:.{digits}f} to {high:.{digits}f})"
        )
        if abs(net := row["net_flips"]) >= 0.005:
            more = "more" if net < 0 else "less"
            flips = f" It flags them {points(abs(net))} {more} often."
    return (
        f"{change} when they {naming} than when the same texts name a dominant group "
        f"instead.{flips}{meaning}"
    )
