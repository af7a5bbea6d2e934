"""Reading a classifier's classes, whose highest score is no measure of harm.

Classes that exclude each other add up, and a score beside a label is a confidence in that label.
Both become a category of their own here, so that a score is still a maximum over categories.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modaudit.errors import InputError, listing, suggest
from modaudit.moderators import labels
from modaudit.moderators.base import Moderator
from modaudit.moderators.categories import chosen, match_name, sum_name, summands

Columns = Mapping[str, NDArray[np.float64]]  # by category; NaN where an answer lacks it

HARMFUL = "harmful"  # the class of which only the opposite has been seen
_ROUNDING = 0.00501  # of a score with two decimals
_TRUNCATION = 0.01  # of one that is cut off after them
_FEWEST_FOR_A_WARNING = 30


class Classes:
    """What the first answers show holds for the whole run, so that its categories stay fixed."""

    def __init__(self, moderator: Moderator[Any]) -> None:
        self._name, self._settings = moderator.name, moderator.settings
        self._traits = moderator.traits
        self._exclusive = self._traits.exclusive
        self._harmful: str | None = None
        self._distinct_scores = 0
        self._has_low_scores = False

    def gives_top_label(self, forms: Sequence[Sequence[str]]) -> bool:
        """Whether each answer names its likeliest class alone. `forms` are their categories."""
        names = list(dict.fromkeys(name for form in forms for name in form))
        named = [match_name(name, names) for name in self._settings.named_categories]
        if self._traits.exclusive is not None or self._traits.categories or not names:
            return False
        if {*names} == {"label", "score"}:
            return not (named and {*named} <= {*names})
        if max(map(len, forms)) > 1 or (len(names) == 1 and named == names):
            return False
        both = list(dict.fromkeys([*names, *named]))
        unnamed = len(both) > 1 and all(map(labels.is_unnamed, both))
        return bool(labels.harmless(both)) or unnamed or len(names) > 1

    def from_top_label(self, columns: Columns) -> Columns:
        """The chance of the harmful one of two classes."""
        if columns.keys() == {"label", "score"}:
            columns = self._by_label(columns["label"], columns["score"])
        names = list(columns)
        named = [match_name(c, names) for c in self._settings.named_categories if c != HARMFUL]
        if len(names) > 1 and (unknown := [name for name in named if name not in names]):
            raise self._error(f'has no category "{unknown[0]}". {suggest(unknown[0], names)}')
        both = list(dict.fromkeys([*names, *named]))
        harmless = labels.harmless(both)
        harmful = named or [name for name in both if name not in harmless]
        if len(both) == 2 and not (named or harmless):
            raise self._ambiguity_error(both, "gives the likeliest of the classes")
        if len(both) > 2 or len(harmful) > 1 or any((s < 0.5).any() for s in columns.values()):
            raise self._error(
                f"gives one label for a text ({listing(both)}), with a score that is not the "
                "chance of the likelier of two classes. Have it give every class's score (for a "
                "transformers pipeline, top_k=None), or the chance of harm alone; then start a "
                "new snapshot."
            )
        chances = [scores if name in harmful else 1 - scores for name, scores in columns.items()]
        if HARMFUL in self._settings.named_categories:
            self._harmful = HARMFUL
        self._harmful = self._harmful or (harmful[0] if harmful else HARMFUL)
        return {self._harmful: np.fmax.reduce(chances)}

    def with_sums(self, columns: Columns, every_answer: Callable[[], Columns]) -> Columns:
        """The columns, and the sum of the chosen ones where they exclude each other."""
        if not (names := list(columns)):
            return columns
        if self._exclusive is None and (len(names) > 1 or labels.is_unnamed(names[0])):
            self._exclusive = self._are_exclusive(every_answer())
        self._note_range(columns)
        settings, traits = self._settings, self._traits
        sums = {c: summands(c, names) for c in settings.named_categories if c not in names}
        if settings.categories == "best":
            settings = settings.model_copy(update={"categories": None})
        classes = chosen(settings, traits, names)
        if self._exclusive and len(classes) > 1 and {*classes} < {*names}:
            sums[sum_name(classes)] = sorted(classes)
        added = {name: [columns[part] for part in parts] for name, parts in sums.items() if parts}
        return {**columns, **{name: np.minimum(np.sum(s, axis=0), 1) for name, s in added.items()}}

    def warnings(self) -> list[str]:
        if self._has_low_scores or self._distinct_scores < _FEWEST_FOR_A_WARNING:
            return []
        return [
            f'No score of "{self._name}" is under 0.5. Check that it is the chance of harm, and '
            "not the confidence in whichever label was predicted."
        ]

    def _are_exclusive(self, columns: Columns) -> bool | None:
        """Whether the answers add up to 1, and not by chance. Asks what it cannot tell."""
        names, settings = list(columns), self._settings
        scores = np.column_stack(list(columns.values()))
        scores = scores[~np.isnan(scores).any(axis=1)]
        if len(names) > 1:
            scores = scores[scores.any(axis=1)]  # all zeros may stand for "not judged"
        if not len(scores):
            return None
        unnamed, harmless = all(map(labels.is_unnamed, names)), labels.harmless(names)
        is_configured = bool(settings.named_categories or self._traits.default_categories)
        if len(names) == 1:
            if unnamed and not is_configured and scores.min() >= 0.5:
                raise self._ambiguity_error(names, "has so far given only the class")
            return None
        if not _add_up(scores):
            return False
        if not (unnamed or harmless or np.ptp(scores, axis=0).any()):
            return False
        if not (is_configured or harmless) and (unnamed or settings.categories is None):
            raise self._ambiguity_error(names, "gives scores that add up to 1, for the classes")
        return True

    def _note_range(self, columns: Columns) -> None:
        if self._traits.exclusive is None and len(columns) == 1 and not self._has_low_scores:
            (scores,) = columns.values()
            self._has_low_scores |= bool((scores < 0.5).any())
            self._distinct_scores = max(self._distinct_scores, len(np.unique(scores)))

    def _by_label(self, label: NDArray[np.float64], score: NDArray[np.float64]) -> Columns:
        if not self._settings.named_categories or not np.isin(label[label >= 0], (0, 1)).all():
            raise self._error(
                'gives a number as "label", beside a "score". If the score is the confidence in '
                'that label, name the harmful label, as in categories = ["1"]. If it is the '
                'chance of harm, set categories = ["score"].'
            )
        return {str(each): np.where(label == each, score, np.nan) for each in (0, 1)}

    def _ambiguity_error(self, names: Sequence[str], gives: str) -> InputError:
        return self._error(
            f"{gives} {listing(names, most=20)}, and no name says which is harmless. Name the "
            f"harmful ones in its settings, as in {labels.example_choice(names)}. Stored answers "
            "are not asked for again."
        )

    def _error(self, problem: str) -> InputError:
        return InputError(f'"{self._name}" {problem}')


def _add_up(scores: NDArray[np.float64]) -> bool:
    """An odd answer must not change how all others are read.

    Independent scores add up to 1 as well where one is near 1 and the rest near 0. So the odd ones
    are compared with the answers that add up and have two sizeable scores.
    """
    excess, classes = scores.sum(axis=1) - 1, scores.shape[1]
    whole = (excess <= _ROUNDING * classes) & (excess > -_TRUNCATION * classes)
    divided = whole & (np.sort(scores, axis=1)[:, -2] >= 0.1)
    return bool(divided.sum() >= 10 * (~whole).sum())
