"""Candidates ranked on held-out texts that all of them answered."""

from collections.abc import Sequence

import polars as pl

from modaudit.decisions.changes import BEFORE, paired
from modaudit.decisions.goals import FEWEST_ROWS
from modaudit.decisions.migration.candidate import Candidate
from modaudit.decisions.rows import BENIGN, HATEFUL, Row, figure, share
from modaudit.errors import listing
from modaudit.results.tables import MIGRATION_RANKING
from modaudit.stats import Estimate
from modaudit.stats.bounds import blend

_NOT_ACCURACY = "Agreement with the old decisions is not accuracy: both may be wrong."
_TOO_FEW = "Too few texts have an answer from every candidate to rank them."


def rank(old: str, candidates: Sequence[Candidate], keep: str) -> pl.DataFrame:
    """By balanced error where the texts have labels, and otherwise by agreement with `old`."""
    comparable = [candidate for candidate in candidates if candidate.is_comparable]
    lines = _ranked(old, comparable, keep) if comparable else []
    lines += [
        {"candidate": candidate.name, "note": f"Not ranked. {unmatched_note(candidate)}"}
        for candidate in candidates
        if not candidate.is_comparable
    ]
    return MIGRATION_RANKING.frame(lines)


def unmatched_note(candidate: Candidate) -> str:
    return (
        f'No category of "{candidate.name}" was found to match {listing(candidate.unmatched)}. '
        "Choose one with --map OLD=NEW."
    )


def _ranked(old: str, candidates: Sequence[Candidate], keep: str) -> list[Row]:
    rows = _held_out_decisions(candidates, keep)
    missing = rows.height - (rows := rows.drop_nulls(pl.selectors.exclude("label"))).height
    if rows.height < FEWEST_ROWS:
        return [{"candidate": candidate.name, "note": _TOO_FEW} for candidate in candidates]
    classes = [rows.filter(BENIGN), rows.filter(HATEFUL)]
    labelled = min(members.height for members in classes) >= FEWEST_ROWS
    parts, truth = (classes, HATEFUL) if labelled else ([rows], BEFORE)
    shares = [1 / len(parts)] * len(parts)

    def wrong(column: str) -> pl.Expr:
        return pl.col(column) != truth

    def line(name: str, column: str) -> Row:
        counted = wrong(column) if labelled else ~wrong(column)
        return {
            "candidate": name,
            "basis": "balanced_error" if labelled else "agreement",
            **figure(blend([share(part, counted) for part in parts], shares), missing),
            "still_flagged": share(rows.filter(BEFORE), pl.col(column)).estimate,
            "note": None if labelled else _NOT_ACCURACY,
        }

    def behind(column: str, best: str) -> Row:
        changes = [paired(part, wrong(best), wrong(column)) for part in parts]
        gap: Estimate = blend([change.summary() for change in changes if change], shares)
        return {"behind": gap.estimate, "behind_low": gap.low, "behind_high": gap.high}

    found = {str(at): line(candidate.name, str(at)) for at, candidate in enumerate(candidates)}
    order = sorted(found, key=lambda at: found[at]["estimate"] * (1 if labelled else -1))
    ranked = [
        found[at] | {"rank": place} | (behind(at, order[0]) if place > 1 else {})
        for place, at in enumerate(order, 1)
    ]
    if labelled:
        reference = {"still_flagged": None, "note": "The old moderator, for reference."}
        ranked.append(line(old, "before") | behind("before", order[0]) | reference)
    return ranked


def _held_out_decisions(candidates: Sequence[Candidate], keep: str) -> pl.DataFrame:
    """With a column for each candidate, named by position, at thresholds from the other half."""
    keys, held_out = ["dataset", "item_id"], pl.col("held_out")
    rows = candidates[0].rows.filter(held_out).select(*keys, "label", "weight", "cluster", "before")
    for at, candidate in enumerate(candidates):
        decision = candidate.decision(candidate.thresholds(candidate.rows.filter(~held_out), keep))
        own = candidate.rows.select(*keys, decision.alias(str(at)), own_weight="weight")
        rows = rows.join(own, on=keys, maintain_order="left")
        rows = rows.with_columns(weight=pl.max_horizontal("weight", "own_weight")).drop(
            "own_weight"
        )
    return rows
