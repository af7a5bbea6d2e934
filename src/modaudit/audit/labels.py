"""A results folder's label sample: drawing it, and bringing the figures up to date with it."""

from pathlib import Path

from modaudit.results import Results


def refresh(folder: Path) -> Results:
    return Results.read(folder)
