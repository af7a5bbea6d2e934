"""From a moderator's categories to one score and one decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import polars as pl

from modaudit.errors import InputError, listing, suggest
from modaudit.moderators import labels
from modaudit.moderators.base import ModeratorSettings, Traits
from modaudit.moderators.categories import chosen, known_categories, match_name, sum_name, summands
from modaudit.scoring.answers import Answers
from modaudit.status import Status


@dataclass(frozen=True)
class Rule:
    """Score: the maximum over `categories`. Flagged: above the threshold."""

    categories: tuple[str, ...]  # empty for a moderator that gives only verdicts
    threshold: float | Literal["vendor"] | Mapping[str, float]
    # False for a vendor's own set of categories. Some of those are left out by design, and the
    # scorer, which knows which, has already marked the answers that lack any other.
    needs_all: bool = True

    @classmethod
    def of(
        cls, name: str, settings: ModeratorSettings, traits: Traits, seen: Sequence[str] = ()
    ) -> Self:
        """The rule that the settings ask for; `seen` are the categories in the answers.

        For "best" it takes every category, for the performance experiment to narrow down.
        """
        known = known_categories(traits, seen)
        wanted, threshold = settings.categories, settings.threshold
        categories = chosen(settings, traits, seen)
        for category in categories if known and settings.named_categories else ():
            if category not in known and not summands(category, known):
                hint = suggest(category, known)
                raise InputError(f'"{name}" has no category "{category}". {hint}')
        if isinstance(threshold, dict):
            each = {match_name(category, known): cut for category, cut in threshold.items()}
            listed = isinstance(wanted, list) and {match_name(c, known) for c in wanted} == {*each}
            if not each or (wanted and not listed):
                raise InputError(
                    f"[moderators.{name}]: a table of thresholds chooses the categories. Give each "
                    'category a threshold there, and leave "categories" out.'
                )
            return cls(tuple(each), each)
        if not categories and known and labels.harmless(known) == tuple(known):
            raise InputError(
                f'"{name}" scores only {listing(known)}, which reads as the absence of harm. Give '
                'it a score that rises with harm; if this one does, name it in "categories".'
            )
        if not categories:
            return cls((), "vendor")
        if sum_name(categories) in seen:  # the scorer found that they exclude each other
            categories = (sum_name(categories),)
        needs_all = bool(settings.named_categories) or not traits.default_categories
        cut = traits.default_threshold if threshold is None else threshold
        return cls(categories, cut, needs_all)

    def apply(self, answers: Answers) -> pl.DataFrame:
        """The outcomes with `score` and `flagged`, both null unless the status is ok."""
        given = [name for name in self.categories if name in answers.categories.columns]
        frame = answers.outcomes.with_columns(
            score=pl.lit(None, pl.Float64), flagged=pl.lit(None, pl.Boolean)
        )
        if given and (len(given) == len(self.categories) or not self.needs_all):
            scores = answers.categories[given]
            frame = frame.with_columns(score=scores.max_horizontal())
            if self.needs_all:  # a maximum over the rest would take a gap for a score of 0
                whole = scores.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
                frame = frame.with_columns(pl.when(whole).then("score"))
        if isinstance(self.threshold, Mapping):
            if given:
                above = [answers.categories[name] > self.threshold[name] for name in given]
                scored = pl.when(pl.col("score").is_not_null())
                frame = frame.with_columns(
                    flagged=scored.then(pl.DataFrame(above).max_horizontal())
                )
        elif self.threshold == "vendor":
            frame = frame.with_columns(flagged=pl.col("verdict"))
        else:
            frame = frame.with_columns(flagged=pl.col("score") > self.threshold)
        ok = pl.col("status") == Status.OK
        decided = ok & pl.col("flagged").is_not_null()
        return frame.with_columns(
            pl.when(decided).then(pl.col("score", "flagged")),
            status=pl.when(ok & ~decided).then(pl.lit(Status.FAILED.value)).otherwise("status"),
        )


def candidates(traits: Traits, seen: Sequence[str]) -> list[str]:
    """What "best" may choose from: no harmless class, and no class that is part of a sum."""
    left_out = {*traits.benign_categories, *labels.without_harm(seen)}
    left_out.update(part for name in seen for part in summands(name, seen))
    return [name for name in seen if name not in left_out]
