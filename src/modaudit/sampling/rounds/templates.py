"""The part of an allocated sample on which groups can be compared template by template."""

import numpy as np

from modaudit.sampling import order
from modaudit.sampling.layout import Layout
from modaudit.stats.confusion import LABELS
from modaudit.stats.estimate import Flags, Floats, compact, sums


def on_whole_templates(layout: Layout, place: Floats, taken: Flags, among: Flags) -> Flags:
    """The rows of `among` that are a plain random sample of templates, each with all its groups.

    Rounds favour some groups and terms. On a template that only those have, a group would be set
    against them alone, and no weight can stand in for the groups that are absent.
    """
    stratum, left_out = order.strata(layout), among & ~taken
    first_left_out = np.full(stratum.max(initial=0) + 1, np.inf)
    np.minimum.at(first_left_out, stratum[left_out], place[left_out])
    even = among & (place < first_left_out[stratum])
    version = compact(layout.cluster * (layout.language.max(initial=0) + 1) + layout.language)
    template = compact(version * len(LABELS) + layout.label)
    cell = compact(template * len(first_left_out) + stratum)
    absent = among & (sums(cell, even.astype(float)) == 0)[cell]
    whole: Flags = even & (sums(template, absent.astype(float)) == 0)[template]
    return whole
