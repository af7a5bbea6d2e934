"""The order in which audits were compared, and whether their names suggest another."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

_FIRST_YEAR = 1900


def order_sentence(audits: Sequence[str]) -> str:
    if len(audits) == 2:
        return f"Before: {audits[0]}. After: {audits[1]}."
    return f"Order used, the earliest first: {', '.join(audits)}."


def order_warning(audits: Sequence[str]) -> str | None:
    """A shell's `week_*` puts week_10 before week_9, and January before December."""
    forms = [(re.split(r"\d", name)[0], len(_numbers(name))) for name in audits]
    start, count = usual = mode(forms)
    names = [name for name, form in zip(audits, forms, strict=True) if form == usual]
    if not count or len(set(names)) < 2:
        return None
    columns = [own for own in zip(*map(_numbers, names), strict=True) if len(set(own)) > 1]
    orders = [columns]
    if columns[1:] and _numbers(names[0])[-1] > _FIRST_YEAR:  # such as 28-12-2026, or 12-28-2026
        orders = [columns[::-1], [columns[-1], *columns[:-1]]]
    turn = _new_year(columns[0], start) if len(columns) == 1 else None
    if turn is not None:
        orders = [[tuple(number + 100 * (number <= turn) for number in columns[0])]]
    keys = [list(zip(*order, strict=True)) for order in orders]
    if any(own == sorted(own) for own in keys):
        return None
    likely = ", ".join(name for _, name in sorted(zip(keys[0], names, strict=True)))
    fault = "look out of order" if turn is None else "seem to wrap around a year"
    return (
        f"The folders' names {fault}, and a wrong order can turn a rise into a fall. They were "
        f"taken as given. If time runs {likely}, name them in that order."
    )


def _numbers(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)]


def _new_year(numbers: Sequence[int], start: str) -> int | None:
    """The last week or month of the new year, if the numbers lie far closer with one among them."""
    first, last = min(numbers), max(numbers)
    year = 12 if re.search(r"month|(^|[\W_])m[\W_]?$|^$", start.lower()) and last <= 12 else 52
    *others, (gap, turn) = sorted((later - own, own) for own, later in pairwise(sorted(numbers)))
    usual = others[len(others) // 2][0] if others else 0
    around = first + max(year, last) - last
    return turn if last <= year + 1 and gap > 3 * max(around, usual) else None
