"""A group's name without the differences that people do not mean."""

import re

_FILLERS = {"the", "people", "person", "persons", "folks", "community", "communities", "group"}
_SINGULARS = {"women": "woman", "disabilities": "disability"}


def name_key(name: str) -> str:
    """The same for "Muslims", "muslim people" and "the Muslim community"."""
    words = re.findall(r"[^\W_]+", name.casefold())
    kept = [word for word in words if word not in _FILLERS] or words
    singular = (_SINGULARS.get(word) or re.sub(r"(?<=..[^s])s$", "", word) for word in kept)
    return " ".join(singular) or name
