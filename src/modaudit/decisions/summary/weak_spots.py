"""The weak spot that matters most, without the words of its texts, which may be private."""

from collections.abc import Iterator

import polars as pl

from modaudit.decisions.summary.facts import Facts
from modaudit.decisions.summary.sentence import Sentence
from modaudit.wording import percent

_LEAST_SHARE = 0.05  # of the errors
_MANY_MISSING = 0.05  # of the spot's answered texts


def clauses(facts: Facts) -> Iterator[Sentence]:
    """One that is just a group, a language or a slice is for the findings to tell."""
    spots = facts.table("weak_spots").filter(
        pl.col("explained_by").is_null(),
        pl.col("kind") != "slice",
        pl.col("share_of_errors") >= _LEAST_SHARE,
    )
    if spots.is_empty():
        return
    # The part of all errors that would go if the spot did as well as the rest.
    excess = pl.col("share_of_errors") * (1 - pl.col("reference") / pl.col("estimate"))
    row = spots.sort(excess.round(9), descending=True, maintain_order=True).row(0, named=True)
    rate, texts = percent(row["estimate"]), row["outline"]
    does = {
        "fp": f"wrongly flags {rate} of harmless {texts}",
        "fn": f"misses {rate} of hateful {texts}",
    }.get(row["error"], f"flags, and {row['other']} passes, {rate} of {texts}")
    asides = ["by weight"] * facts.record.weighted
    if row["outsized"]:
        asides.append(
            f"leaving out the most repeated or heaviest texts, {row['outsized']:,} in all"
        )
    if (row["missing"] or 0) >= _MANY_MISSING * row["texts"]:
        asides.append(f"no answer for {row['missing']:,} more")
    asides += ["the report's Weak spots has more"]
    text = (
        f"{row['moderator']} {does} (95% interval {percent(row['low'])} to "
        f"{percent(row['high'])}), against {percent(row['reference'])} of the others "
        f"({'; '.join(asides)})"
    )
    yield Sentence(
        "weak_spot", [text], {"moderator": row["moderator"]}, "see the report's Weak spots"
    )
