"""Checks of what coders and raters type: their names and their notes."""

from modaudit import limits
from modaudit.errors import InputError


def tidy_name(name: str, role: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= limits.CODER_NAME_CHARACTERS or not name.isprintable():
        raise InputError(
            f"A {role}'s name must have 1 to {limits.CODER_NAME_CHARACTERS} printable characters."
        )
    return name


def check_note(note: str) -> None:
    if len(note) > limits.NOTE_CHARACTERS:
        raise InputError(f"The note is over {limits.NOTE_CHARACTERS:,} characters. Shorten it.")


def renamed_error(former: str, name: str, role: str, command: str) -> InputError:
    """One person under two names would pass for perfect agreement."""
    return InputError(
        f'"{former}" is now called "{name}". Use --{role} "{name}", for earlier sheets too. If '
        f'"{former}" is someone else, start under another name, and then take this one with '
        f"`modaudit {command} rename`."
    )
