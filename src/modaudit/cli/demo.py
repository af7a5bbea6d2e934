import atexit
import gc
from pathlib import Path
from typing import Annotated

from typer import Option

from modaudit import workers
from modaudit.cli.terminal import say

_AUDIT = {
    "store": None,
    "moderators": {"profanity": {"kind": "profanity"}},
    "datasets": {"probes": {"kind": "probes"}},
    "explain": {"method": "guided", "embedder": "spelling"},
}


def demo(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Default: modaudit-demo, or modaudit-demo-traffic."),
    ] = None,
    traffic: Annotated[
        bool, Option("--traffic", help="Audit a made-up platform's traffic from a few labels.")
    ] = False,
) -> None:
    """Audit a real word filter on built-in sentences. Needs no key and no download."""
    if traffic:
        from modaudit.cli.demo_traffic import demo_traffic

        demo_traffic(out or Path("modaudit-demo-traffic"))
        return
    out = out or Path("modaudit-demo")
    say("Auditing alt-profanity-check on the built-in probes, a smoke test.", stderr=True)
    # Leaves quickly. Other commands may not: a user's model could have a file still to flush.
    atexit.register(gc.freeze)
    with workers.sharing(at_once=True):
        from modaudit.audit import Audit
        from modaudit.cli.running import run_audit, summarize

        summarize(run_audit(Audit.parse(_AUDIT, where="The demo"), out), out)
    say("Next: `modaudit init` writes an audit file for your own moderator and data.")
