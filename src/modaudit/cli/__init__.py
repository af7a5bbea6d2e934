"""Arguments, progress and messages; one file a command."""

import io
import sys
from collections.abc import Sequence

from modaudit import workers
from modaudit.cli.app import app
from modaudit.cli.options import ExitStatus
from modaudit.cli.terminal import say
from modaudit.errors import ModauditError, StoppedError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Always ends by raising `SystemExit`."""
    workers.collect_less_often()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console need not be UTF-8
    try:
        app(arguments, prog_name="modaudit")
    except StoppedError as error:
        say(f"Stopped: {error}", "yellow", stderr=True)
        sys.exit(ExitStatus.STOPPED)
    except ModauditError as error:
        say(f"Error: {error}", "red", stderr=True)
        sys.exit(ExitStatus.BAD_INPUT)
