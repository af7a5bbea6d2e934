from pathlib import Path
from typing import Annotated

from typer import Option

from modaudit.cli.options import AuditFile, Offline, Snapshot, Yes
from modaudit.cli.terminal import warn


def run(
    file: AuditFile,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The results folder. Default: results, or results-public, beside FILE.",
        ),
    ] = None,
    offline: Offline = False,
    snapshot: Snapshot = None,
    yes: Yes = False,
    public: Annotated[
        bool, Option("--public", help="Write no texts, tokens, ids, paths or endpoints.")
    ] = False,
    codings: Annotated[
        Path | None,
        Option(metavar="DIR", help="With --public: add the code shares of this results folder."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="DIR", help="With --public: use the label sample of this results folder."),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score local models on this Dask scheduler.")
    ] = None,
) -> None:
    """Run or resume an audit, and write its report."""
    from modaudit.audit import Audit
    from modaudit.audit.saving import publishing_warning
    from modaudit.cli.running import run_audit, summarize
    from modaudit.results.layout import LABELS_FILE

    out = out or file.parent / ("results-public" if public else "results")
    if public and not labels and ((usual := file.parent / "results") / LABELS_FILE).exists():
        warn(f"These figures will not use the labels in {usual}. To use them: --labels {usual}")
    results = run_audit(
        Audit.read(file),
        out,
        offline=offline,
        snapshot=snapshot,
        yes=yes,
        public=public,
        codings=codings,
        labels=labels,
        cluster=cluster,
    )
    if public and (warning := publishing_warning(out)):
        warn(warning)
    summarize(results, out)
