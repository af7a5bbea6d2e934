"""What a category is called in tables, and which ones a moderator's settings choose."""

import re
from collections.abc import Collection, Iterable, Sequence

from modaudit.moderators import labels
from modaudit.moderators.base import ModeratorSettings, Traits

_PLUS = " + "
# The tables' own columns, and what Polars reads as a selection of columns.
_RESERVED = re.compile(r"dataset|item_id|\*|\^.*\$", re.DOTALL)


def column_name(category: str) -> str:
    """The name itself, unless no table could have a column of that name. Idempotent."""
    name = category.encode(errors="backslashreplace").decode().replace("\0", r"\0")
    if not name.strip():
        return "(unnamed)"
    return f"{name} (category)" if _RESERVED.fullmatch(name) else name


def sum_name(classes: Iterable[str]) -> str:
    """The category that holds the sum of classes which exclude each other."""
    return _PLUS.join(sorted(classes))


def summands(category: str, known: Collection[str]) -> list[str]:
    """The classes that a category adds up; none if it is not a sum."""
    parts = category.split(_PLUS)
    return parts if len(parts) > 1 and all(part in known for part in parts) else []


def known_categories(traits: Traits, seen: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*map(column_name, traits.categories), *seen]))


def match_name(category: str, known: Sequence[str]) -> str:
    """A name from the settings as the moderator writes it, if it has such a category."""
    name = column_name(category)
    if name in known:
        return name
    return next((other for other in known if other.casefold() == name.casefold()), name)


def chosen(settings: ModeratorSettings, traits: Traits, seen: Sequence[str]) -> tuple[str, ...]:
    """The categories that make the score; for "best", those that it may choose from."""
    known = known_categories(traits, seen)
    if settings.named_categories:
        return tuple(dict.fromkeys(match_name(name, known) for name in settings.named_categories))
    if settings.categories is None and traits.default_categories:
        return tuple(map(column_name, traits.default_categories))
    left_out = {*map(column_name, traits.benign_categories), *labels.without_harm(known)}
    if settings.categories is None:
        left_out.update(labels.mentions(known))
    return tuple(c for c in seen or known if c not in left_out and not summands(c, known))
