"""`modaudit label draw`."""


def draw() -> None:
    """Add texts to the folder's label sample."""
