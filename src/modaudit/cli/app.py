"""The list of commands. Each imports its heavy parts when it runs, so that --help is quick."""

from typing import Annotated

import typer

from modaudit.cli import (
    augment,
    bundle,
    cascade,
    check,
    code,
    compare,
    demo,
    explain,
    export,
    init,
    label,
    migrate,
    moderators,
    plan,
    run,
    verify,
)

app = typer.Typer(
    help="Audit text moderation services and models: whose speech they wrongly remove, "
    "whom they fail to protect, and why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks print local variables, keys among them
)
app.command()(demo.demo)
app.command()(init.init)
app.command()(plan.plan)
app.command()(run.run)
app.command()(explain.explain)
app.add_typer(code.app, name="code")
app.add_typer(label.app, name="label")
app.command()(migrate.migrate)
app.command()(cascade.cascade)
app.command()(augment.augment)
app.command()(compare.compare)
app.command()(check.check)
app.command()(export.export)
app.command()(bundle.bundle)
app.command()(verify.verify)
app.command()(moderators.moderators)


def _show_version(asked: bool) -> None:
    if asked:
        from modaudit import __version__

        typer.echo(f"modaudit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
