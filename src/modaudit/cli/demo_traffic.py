"""`modaudit demo --traffic`: the weekly loop, by the commands that a user would type."""

import shlex
from pathlib import Path

import polars as pl
from typer.main import get_command

from modaudit.cli.terminal import say
from modaudit.datasets.made_up_traffic import made_up_week
from modaudit.errors import InputError
from modaudit.results import Results
from modaudit.results.files import explaining_failure

_WEEKS, _POSTS, _LABELS = 3, 10_000, 400
_AUDIT = """\
# Written by `modaudit demo --traffic`.
experiments = ["performance"]

[moderators.profanity]
kind = "profanity"

[datasets.traffic]
kind = "table"
path = "week_{week}.csv"
id = "id"
language = "en"
slices = ["channel"]
"""


def demo_traffic(out: Path) -> None:
    with explaining_failure(out):
        first = out / "week_1.toml"
        is_demo = first.is_file() and first.read_text(encoding="utf-8") == _AUDIT.format(week=1)
        if out.exists() and any(out.iterdir()) and not is_demo:
            raise InputError(f"{out} holds other files. Choose another folder with --out.")
        out.mkdir(parents=True, exist_ok=True)
    say("A real word filter on three weeks of a made-up forum. The posts are model-labelled.")
    folders = [out / f"week_{week}" for week in range(1, _WEEKS + 1)]
    for week, folder in enumerate(folders, 1):
        posts = made_up_week(week, _POSTS, rude_in="games" if week == _WEEKS else None)
        posts.drop("truth").write_csv(folder.with_suffix(".csv"))
        folder.with_suffix(".toml").write_text(_AUDIT.format(week=week), encoding="utf-8")
        _run("run", folder.with_suffix(".toml"), "--out", folder)

    last, sheet = folders[-1], out / "sheet.csv"
    _run("label", "draw", last, "--n", _LABELS)
    _run("label", "export", last, sheet, "--rater", "demo")
    say("\nPeople would label the sheet now. The demo fills in the labels that it made up.", "bold")
    truth = posts.select(item_id="id", label=pl.col("truth").cast(pl.Int8).cast(pl.String))
    pl.read_csv(sheet, infer_schema=False).update(truth, on="item_id").write_csv(sheet)
    _run("label", "import", last, sheet, "--rater", "demo")
    missed = (posts["truth"] & ~Results.read(last)["scores"]["flagged"]).sum()
    say(
        f"\nThe truth, known only in a demo: {posts['truth'].sum() / _POSTS:.1%} are hateful, and "
        f"{missed:,} hateful texts stayed up.",
        "bold",
    )
    _run("compare", *folders, "--out", out / "trends")
    filing = "--service", "Demo forum", "--period", "2026-01-19/2026-01-25"
    _run("export", last, "--format", "dsa", "--out", out / "dsa.csv", *filing)
    say('\nNext: the guide "Auditing your platform" does the same with your own export.')


def _run(*words: object) -> None:
    from modaudit.cli.app import app

    arguments = list(map(str, words))
    say(f"\n$ modaudit {shlex.join(arguments)}", "bold cyan")
    get_command(app).main(arguments, "modaudit", standalone_mode=False)
