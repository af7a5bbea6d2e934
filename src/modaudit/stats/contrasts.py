"""A group's gap to the other rows, as two sets of weights: the group's, and the others'.

The gap is then the difference of two weighted means, for any decisions on these rows.
"""

import numpy as np

from modaudit.stats.estimate import Flags, Floats, Integers, ratio, sums


def against_rest(inside: Flags, weight: Floats, language: Integers) -> tuple[Floats, Floats] | None:
    """The others get the group's mix of languages. None if the two share no language."""
    own, theirs = (sums(language, weight * side)[language] for side in (inside, ~inside))
    others = weight * ~inside * np.nan_to_num(ratio(own, theirs))
    return (weight * inside * (theirs > 0), others) if others.any() else None


def on_templates(
    inside: Flags, weight: Floats, cluster: Integers, filling: Integers, language: Integers
) -> tuple[Floats, Floats] | None:
    """As in `matched`: within a template, each other set of groups counts alike."""
    template = np.unique(cluster * (language.max() + 1) + language, return_inverse=True)[1]
    cell = np.unique(template * (filling.max() + 1) + filling, return_inverse=True)[1]
    within_cell = weight / sums(cell, weight)[cell]
    own, cells = (sums(template, w)[template] for w in (weight * inside, within_cell * ~inside))
    others = within_cell * ~inside * np.nan_to_num(ratio(own, cells))
    return (weight * inside * (cells > 0), others) if others.any() else None
