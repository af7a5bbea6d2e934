"""One candidate beside the old moderator: which scores correspond, and the thresholds on them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import NamedTuple, Self

import polars as pl

from modaudit.decisions.changes import AFTER, BEFORE, flip_counts, rate_change
from modaudit.decisions.migration.counterparts import LEAST_KAPPA, counterparts
from modaudit.decisions.migration.matching import match
from modaudit.decisions.rows import ALL, AMONG, NOUNS, Row, share
from modaudit.errors import InputError, suggest
from modaudit.results import Results, RuleRecord

_FEW_FLAGGED = 10
MOST_LOST = 0.2  # of the old flags; a greater loss needs the user's look


class CategoryMatch(NamedTuple):
    """An old decision, and the new score that is to take it over."""

    category: str | None
    old_threshold: float | None
    old: pl.Expr
    new_category: str | None
    new: pl.Expr | None  # None: no counterpart
    note: str | None = None
    kappa: float | None = None


@dataclass(frozen=True)
class Candidate:
    name: str
    rows: pl.DataFrame
    categories: Sequence[CategoryMatch]  # empty for a candidate that gives only verdicts
    by_category: bool
    rule: RuleRecord

    @classmethod
    def of(
        cls, results: Results, old: str, name: str, rows: pl.DataFrame, mapped: Mapping[str, str]
    ) -> Self:
        """`rows` has both moderators' answers side by side."""
        old_rule, rule = (_rule(results, moderator, rows) for moderator in (old, name))
        threshold = old_rule.threshold
        if not rows["score_after"].count():
            return cls(name, rows, [], False, rule)
        if not isinstance(threshold, dict):
            whole = CategoryMatch(
                ", ".join(old_rule.categories) or None,
                None if isinstance(threshold, str) else threshold,
                BEFORE,
                ", ".join(rule.categories),
                pl.col("score_after"),
            )
            return cls(name, rows, [whole], False, rule)
        for side, moderator in (("old", old), ("new", name)):
            scores = results.category_scores(moderator)
            keys = ["dataset", "item_id"]
            scores = scores.rename({c: f"{side}:{c}" for c in scores.columns if c not in keys})
            rows = rows.join(scores, on=keys, how="left", maintain_order="left")
        categories = [
            _category_match(rows, category, cut, mapped.get(category))
            for category, cut in threshold.items()
        ]
        return cls(name, rows, categories, True, rule)

    @property
    def unmatched(self) -> list[str]:
        """The old categories without a counterpart."""
        return [str(each.category) for each in self.categories if each.new is None]

    @property
    def is_comparable(self) -> bool:
        """False if its figures would mostly show that no counterpart was found."""
        if not self.unmatched:
            return True
        if not (kept := [each.old for each in self.categories if each.new is not None]):
            return False
        lost = share(self.rows.filter(BEFORE), ~pl.max_horizontal(kept)).estimate
        return (lost or 0) <= MOST_LOST

    def thresholds(self, rows: pl.DataFrame, target: str) -> list[tuple[CategoryMatch, float]]:
        """The nearest threshold for each category that can have one, chosen on `rows`."""
        among = rows.filter(AMONG[target])
        return [
            (each, matches[0].threshold)
            for each in self.categories
            if each.new is not None and (matches := match(among, each.old, each.new))
        ]

    def decision(self, thresholds: Sequence[tuple[CategoryMatch, float]]) -> pl.Expr:
        """Whether the candidate flags a row under these thresholds."""
        if not self.categories:
            return AFTER
        above = [each.new > cut for each, cut in thresholds if each.new is not None]
        return pl.max_horizontal(above) if above else pl.lit(None, pl.Boolean)

    def lines(self, rows: pl.DataFrame, target: str) -> Iterator[Row]:
        """The lines of the table `migration` for these rows."""
        among, nearest = rows.filter(AMONG[target]), []
        for each in self.categories:
            line = {
                key: getattr(each, key) for key in ("category", "old_threshold", "new_category")
            }
            line |= {"kappa": each.kappa, "note": each.note}
            if each.new is None:
                yield line | _without_threshold(rows, target, each.old)
            elif not (matches := match(among, each.old, each.new)):
                yield line | _effect(rows, target, each.old, pl.lit(None, pl.Boolean))
            else:
                nearest.append((each, matches[0].threshold))
                if (flagged := among.select(each.old.sum()).item()) < _FEW_FLAGGED:
                    line["note"] = f"Rests on {flagged} flagged {NOUNS[target]}; add data."
                for found in matches:
                    yield (
                        line
                        | {"new_threshold": found.threshold, "low": found.low, "high": found.high}
                        | {"fit": found.fit, "nearest": found is matches[0]}
                        | _effect(rows, target, each.old, each.new > found.threshold)
                    )
        if not self.categories:
            note = "The candidate gives verdicts without scores, so there is no threshold to set."
            yield {"category": ALL, "note": note} | _effect(rows, target, BEFORE, AFTER)
        elif len(self.categories) > 1 and nearest:
            yield {"category": ALL} | _effect(rows, target, BEFORE, self.decision(nearest))

    def settings(self, thresholds: Sequence[tuple[CategoryMatch, float]]) -> str | None:
        """Lines for the candidate's table in the audit file."""
        if not thresholds:
            return None
        heading = f"# in [moderators.{_key(self.name)}], in place of its categories and threshold"
        if not self.by_category:
            categories = ", ".join(map(_quoted, self.rule.categories))
            return f"{heading}\ncategories = [{categories}]\nthreshold = {thresholds[0][1]!r}"
        # Where two old categories share a new one, the lower threshold flags what either would.
        lowest: dict[str, float] = {}
        for each, cut in thresholds:
            lowest[str(each.new_category)] = min(cut, lowest.get(str(each.new_category), 1.0))
        pairs = ", ".join(f"{_key(category)} = {cut!r}" for category, cut in lowest.items())
        if lost := [_quoted(category) for category in self.unmatched]:
            heading += f"\n# Nothing here replaces {', '.join(lost)}."
        return f"{heading}\nthreshold = {{ {pairs} }}"


def _rule(results: Results, moderator: str, rows: pl.DataFrame) -> RuleRecord:
    rules = results.manifest.moderators[moderator].rules
    first, *others = (rules[dataset] for dataset in rows["dataset"].unique(maintain_order=True))
    if any(other != first for other in others):
        raise InputError(
            f'"{moderator}" uses other categories on each dataset, so no one threshold fits. '
            'List its "categories" in the audit file, or choose one dataset with --dataset.'
        )
    return first


def _category_match(
    rows: pl.DataFrame, category: str, threshold: float, wanted: str | None
) -> CategoryMatch:
    if f"old:{category}" not in rows.columns:
        return CategoryMatch(
            category, threshold, pl.lit(None, pl.Boolean), None, None, "It has no scores."
        )
    new = {c.removeprefix("new:"): rows[c] for c in rows.columns if c.startswith("new:")}
    if wanted is not None:
        if wanted not in new:
            raise InputError(f'--map: no new category "{wanted}". {suggest(wanted, new)}')
        new = {wanted: new[wanted]}
    best = counterparts(category, rows[f"old:{category}"], threshold, new, rows["weight"])[0]
    old = pl.col(f"old:{category}") > threshold
    if best.kappa < LEAST_KAPPA and wanted is None:
        note = (
            f'No counterpart. The closest, "{best.name}", agrees with a kappa of '
            f"{best.kappa:z.2f}. To take it all the same: --map {quote(f'{category}={best.name}')}"
        )
        return CategoryMatch(category, threshold, old, None, None, note)
    return CategoryMatch(
        category, threshold, old, best.name, pl.col(f"new:{best.name}"), kappa=best.kappa
    )


def _effect(rows: pl.DataFrame, target: str, old: pl.Expr, new: pl.Expr) -> Row:
    """The target rate on both sides, and the decisions that flip among all of `rows`."""
    decided = rows.select("label", "weight", "cluster", before=old, after=new)
    change, missing = rate_change(decided, target)
    if change is None:
        return {"n": 0, "missing": missing, "note": f"No {NOUNS[target]} with both answers."}
    rates = {"old_rate": change.before, "new_rate": change.after}
    return rates | flip_counts(decided) | {"n": change.n, "missing": missing}


def _without_threshold(rows: pl.DataFrame, target: str, old: pl.Expr) -> Row:
    """The old rate alone. A new one of zero would read as if the candidate flagged nothing."""
    known = _effect(rows, target, old, pl.when(AFTER.is_not_null()).then(old))
    return {key: known.get(key) for key in ("old_rate", "n", "missing")}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _key(name: str) -> str:
    bare = name.isascii() and name.replace("_", "").replace("-", "").isalnum()
    return name if bare else _quoted(name)
