from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say
from modaudit.errors import InputError


def init(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")] = Path("audit.toml"),
    table: Annotated[
        Path | None,
        Option("--from", metavar="TABLE", help="Look at this table, and guess its settings."),
    ] = None,
) -> None:
    """Write a commented audit file that runs as it is."""
    from modaudit.results import replacing

    if file.is_dir():
        file /= "audit.toml"
    if file.exists():
        raise InputError(f"{file} exists already. Edit it, or name another file.")
    text = (
        _drafted(table, file)
        if table
        else files("modaudit.cli").joinpath("starter.toml").read_text("utf-8")
    )
    with replacing(file) as scratch:
        scratch.write_text(text, encoding="utf-8")
    todo = "Check its guesses" if table else "Edit it"
    say(f"Wrote {file}. {todo}, then:\n  modaudit plan {file}\n  modaudit run {file}")


def _drafted(table: Path, file: Path) -> str:
    from modaudit.audit.drafting import draft_for

    draft = draft_for(table, file.parent)
    say("\n".join(draft.facts))
    for question in draft.questions:
        say(
            f"Open question: {question} Answer it in {file}; until then, that part is left out.",
            "yellow",
        )
    return draft.toml
