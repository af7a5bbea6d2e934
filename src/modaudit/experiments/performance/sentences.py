"""A finding about an error rate in words."""

from collections.abc import Mapping
from typing import Any

from modaudit.sampling.slices import INTERSECTION, VARIATION, slicing
from modaudit.wording import percent


def claim(row: Mapping[str, Any], titles: Mapping[str, str]) -> str:
    over, by = row["kind"] == "over", slicing(row["slice_by"])
    verb, texts = ("wrongly flags", "harmless") if over else ("misses", "hateful")
    name = titles.get(row["slice"], row["slice"]) if by is VARIATION else row["slice"]
    which = by.phrase.replace("{about}", "about" if over else "aimed at")
    rates = (
        f'{verb} {percent(row["estimate"])} of {texts} texts {which} "{name}" (95% interval '
        f"{percent(row['low'])} to {percent(row['high'])}), against {percent(row['reference'])}"
    )
    if row["matched"]:
        return f"{rates} for {row['against']} in the same sentence templates."
    if by is VARIATION:
        return f"{rates} for the other kinds."
    cause = "group" if by is INTERSECTION else by.name
    return (
        f"{rates} for {row['against']}. Their texts differ too, so the {cause} may not be the only "
        "cause."
    )
