"""Which datasets of two audits belong together, when their names carry a date or a number."""

import re
from collections.abc import Mapping, Sequence

from modaudit.decisions.pairing import counterparts


def successors(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """The earlier name for each later one, given the datasets' kinds by name.

    Equal names go first, then names that differ in their numbers alone, then the last of a kind.
    """
    paired = counterparts(list(old), list(new))
    for trait in (lambda name, _: _stem(name), lambda _, kind: kind):
        earlier = {
            name: trait(name, kind) for name, kind in old.items() if name not in paired.values()
        }
        later = {name: trait(name, kind) for name, kind in new.items() if name not in paired}
        for value in set(later.values()):
            was, now = ([n for n, own in side.items() if own == value] for side in (earlier, later))
            if len(was) == len(now) == 1:
                paired[now[0]] = was[0]
    return {name: paired[name] for name in new if name in paired}


def common_name(names: Sequence[str]) -> str:
    """ "week_*" for "week_51" and "week_52"; the last, for names with nothing in common."""
    return _stem(names[-1]) if len(set(names)) > len(set(map(_stem, names))) == 1 else names[-1]


def _stem(name: str) -> str:
    return re.sub(r"\d+", "*", name)
