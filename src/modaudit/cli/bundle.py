from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from modaudit.cli.terminal import say, warn


def bundle(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: DIR.zip.")] = None,
    without_texts: Annotated[
        bool, Option("--without-texts", help="Leave out the texts, their words and the codings.")
    ] = False,
) -> None:
    """Pack results with the answers they used, so that anyone can recompute them."""
    from modaudit.audit.bundle import packing as bundles
    from modaudit.datasets.download import sha256_of

    out = out or Path(f"{folder.resolve()}.zip")
    if others := bundles.bundle(folder, out, with_texts=not without_texts):
        warn(f"Left out, since they do not follow from the audit's answers: {', '.join(others)}")
    say(f"Wrote {out}, {'without' if without_texts else 'with'} the texts.")
    say(f"SHA-256, to publish beside it: {sha256_of(out)}")
    say(f"Anyone can check it offline: modaudit verify {out.name}")
