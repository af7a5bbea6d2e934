"""What a reader must know beside figures on different texts, and what else may explain a change."""

from collections.abc import Iterator

import polars as pl

from modaudit.decisions.changes import MISSING
from modaudit.decisions.rows import ALL, Row
from modaudit.decisions.watch.figures import DISTINCT, FROM_LABELS
from modaudit.sampling.slices import GROUP, slicing
from modaudit.wording import percent

LEAST_MISSING = 0.02  # a smaller change in the share without an answer is no news
SAME_TEXTS = (
    "The audits read the same file, so the texts are the same. The full results would pair them, "
    "and show smaller changes."
)
_BY_MISSING = "Missing answers could explain this"
_BY_LABELS = "That is a change in the traffic or in its labelling, whatever the moderator did."
_MUCH_MISSING = 0.05
_WAVE, _ENOUGH_TEXTS = 0.05, 30
_MOST_NAMED = 3
_OTHER_VOLUME = 2  # times as many texts, or as few


def explanation(change: Row, before: pl.DataFrame, after: pl.DataFrame) -> str | None:
    """For a change in one moderator's figures on one dataset, given all of those on each side."""
    if change["metric"] == MISSING:
        return None
    if change["metric"] == "prevalence":
        return _BY_LABELS
    where = {key: change[key] for key in ("slice_by", "slice")}
    lost = [side.filter(**where)["lost"].first() for side in (before, after)]
    lost_before, lost_after = (own if isinstance(own, float) else 0.0 for own in lost)
    extra = abs(lost_after - lost_before)
    # At worst, the further texts without an answer were all flagged, or all passed.
    thinner, other = (
        change[key] for key in ("after", "before")[:: 1 if lost_after > lost_before else -1]
    )
    within = thinner * (1 - extra) <= other <= thinner * (1 - extra) + extra
    # They may also be most of the hateful or the flagged texts.
    if (extra > 0.001 and within) or (extra >= LEAST_MISSING and change["metric"] in FROM_LABELS):
        return (
            f"{_BY_MISSING}: their share goes from {percent(lost_before)} to {percent(lost_after)}."
        )
    if change["slice_by"] == ALL and change["metric"] in ("flag_rate", "score"):
        return _mix(change, *(side.filter(metric=change["metric"]) for side in (before, after)))
    return None


def needs_cause(change: Row) -> bool:
    """Whether the moderator or the traffic is behind a change, and its note does not say which."""
    explained = (change["note"] or "").startswith((_BY_MISSING, _BY_LABELS))
    return change["metric"] != MISSING and not explained


def _mix(change: Row, before: pl.DataFrame, after: pl.DataFrame) -> str | None:
    """Direct standardization: the earlier figures, weighted by the later mix of slices."""
    keys = ["slice_by", "slice"]
    both = after.filter(~pl.col("slice_by").is_in([ALL, GROUP.name]), pl.col("weight") > 0).join(
        before.select(*keys, earlier="estimate"), on=keys, how="left", maintain_order="left"
    )
    weight, whole = pl.col("weight"), after.filter(slice_by=ALL)["weight"].sum()
    within = (weight * (pl.col("estimate") - pl.col("earlier"))).sum() / weight.sum()
    shared = weight.filter(pl.col("earlier").is_not_null()).sum() / (whole or 1)
    found = both.group_by("slice_by", maintain_order=True).agg(within=within.abs(), shared=shared)
    found = found.filter(pl.col("within") < abs(change["estimate"]) / 3, pl.col("shared") > 0.5)
    if found.is_empty():
        return None
    plural = slicing(found.sort("within")["slice_by"][0]).plural
    return f"A shift in the mix of {plural} explains most of this, and can move other slices too."


def volume(before: pl.DataFrame, after: pl.DataFrame, name: str) -> Iterator[str]:
    """Where the audit called `name` has far fewer texts than the one before, or far more."""
    old, new = (
        side.filter(slice_by=ALL, metric="flag_rate").select(pl.col("n") + pl.col("missing")).item()
        for side in (before, after)
    )
    if max(old, new) >= max(_OTHER_VOLUME * min(old, new), _ENOUGH_TEXTS):
        yield (
            f"In {name}, {new:,} texts were audited, against {old:,} before. Check that both "
            "exports are whole and cover like periods. With fewer texts, larger changes go unseen."
        )


def remarks(before: pl.DataFrame | None, after: pl.DataFrame, name: str) -> Iterator[str]:
    """On one moderator's figures on one dataset in the audit called `name`."""
    rates = after.filter(metric="flag_rate")
    whole = rates.filter(slice_by=ALL).row(0, named=True)
    if whole["lost"] > _MUCH_MISSING:
        yield (
            f"In {name}, {percent(whole['lost'])} of the texts have no answer. Its figures "
            "describe the answered ones only."
        )
    if whole["weight"] is None:
        yield f"In {name}, which is public, mean scores and your own slices cannot be tested."
    copies = whole["copies"] or 0
    if copies >= max(_ENOUGH_TEXTS, _WAVE * whole["n"]):
        instead = " The flag rate of distinct texts is not swayed by it."
        yield (
            f"In {name}, {copies:,} of {whole['n']:,} texts are one repeated text or cluster. They "
            "count in full in the figures, but as one piece of evidence."
            + instead
            * (DISTINCT in after["metric"])
        )
    if before is None:
        return
    earlier = before.filter(metric="flag_rate")
    for own, other, verb in ((rates, earlier, "is new in"), (earlier, rates, "is gone in")):
        alone = own.join(other, on=["slice_by", "slice"], how="anti").filter(
            pl.col("n") >= _ENOUGH_TEXTS, pl.col("slice_by").is_in(other["slice_by"].to_list())
        )
        for row in alone.sort("n", "slice", descending=True).head(_MOST_NAMED).to_dicts():
            yield (
                f'The {row["slice_by"]} "{row["slice"]}" {verb} {name} ({row["n"]:,} texts, '
                f"{percent(row['estimate'])} flagged), so there is nothing to compare it with."
            )
        if alone.height > _MOST_NAMED:
            yield f"The same holds for {alone.height - _MOST_NAMED:,} smaller slices."
