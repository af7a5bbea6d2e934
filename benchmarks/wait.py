"""How long a user waits: small audits beside an earlier commit's, and a rerun beside its first run.

Each run is a whole command in its own process. Elapsed time counts only on a quiet machine, so
processor time, workers included, stands beside it. The rerun explains 200 errors of `profanity`
on HateXplain at the default settings. That and the audit of 100 rows need MODAUDIT_SHARED.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from statistics import median

import polars as pl

ROOT = Path(__file__).resolve().parents[1]
EARLIER = "04a36be"
ERRORS = 200
AUDIT = """
[explain]
max_items = {errors}
{embedder}
[moderators.profanity]
kind = "profanity"
[datasets.hatexplain]
kind = "hatexplain"
path = {path}
sample = {rows}
"""


def exported(commit, folder):
    """The source at a commit, with that commit's entry points in place of the installed ones."""
    archive = subprocess.check_output(["git", "archive", commit, "src", "pyproject.toml"], cwd=ROOT)
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (info := folder / f"src/modaudit-{project['version']}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: modaudit\nVersion: {project['version']}\n")
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    return folder / "src"


def timed(source, folder, *arguments):
    """Elapsed and processor seconds."""
    compileall.compile_dir(source, quiet=1)  # as installing does
    command = [sys.executable, "-m", "modaudit", *arguments]
    before, start = os.times(), time.perf_counter()
    ended = subprocess.run(
        command, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}, capture_output=True
    )
    elapsed, after = time.perf_counter() - start, os.times()
    if ended.returncode:
        sys.exit(ended.stderr.decode()[-3000:])
    return elapsed, sum(after[2:4]) - sum(before[2:4])


def holds(name, ours, peer, target=1):
    ratio = ours[0] / peer[0]
    print(
        f"{name}: {ours[0]:.1f} s of {peer[0]:.1f} s, {ratio:.0%} (target {target:.0%}); "
        f"processor {ours[1]:.1f} s of {peer[1]:.1f} s, {ours[1] / peer[1]:.0%}",
        flush=True,
    )
    return ratio <= target


def medians(sources, repeats, run):
    """Of each source's times. They take turns, so that a slow spell hits both."""
    runs = [[run(source, f"{name}{n}") for name, source in sources.items()] for n in range(repeats)]
    return [[*map(median, zip(*own, strict=True))] for own in zip(*runs, strict=True)]


def demo(sources, folder, repeats):
    def run(source, name):
        return timed(source, folder, "demo", "--out", name)

    now, earlier = medians(sources, repeats, run)
    for name in sources:
        explained = pl.read_parquet(folder / f"{name}0/tables/explanations.parquet").height
        figures = len(list(folder.glob(f"{name}0/figures/*.svg")))
        print(f"demo, {name}: {explained} errors explained, {figures} figures")
    return holds(f"demo, of that at {EARLIER}", now, earlier, 0.5)


def write_audit(folder, rows, embedder):
    folder.mkdir(exist_ok=True)
    path = Path(os.environ["MODAUDIT_SHARED"]).resolve() / "data/hatexplain/dataset_val_test.json"
    setting = f"embedder = {json.dumps(embedder)}" if embedder else ""
    audit = AUDIT.format(errors=ERRORS, embedder=setting, path=json.dumps(str(path)), rows=rows)
    (folder / "audit.toml").write_text(audit, encoding="utf-8")


def small(sources, folder, repeats, embedder):
    def run(source, name):
        write_audit(own := folder / f"small-{name}", 100, embedder)
        return timed(source, own, "run", "audit.toml")

    now, earlier = medians(sources, repeats, run)
    return holds(f"100 rows, of that at {EARLIER}", now, earlier)


def rerun(folder, embedder):
    write_audit(folder, 1000, embedder)
    first = timed(ROOT / "src", folder, "run", "audit.toml", "--out", "first")
    again = timed(ROOT / "src", folder, "run", "audit.toml", "--out", "again")
    tables = [
        {path.name: pl.read_parquet(path) for path in (folder / run).glob("tables/*.parquet")}
        for run in ("first", "again")
    ]
    for name in ("attributions.parquet", "token_clusters.parquet"):
        assert tables[0][name].equals(tables[1][name])
    summary = tables[0]["explanation_summary.parquet"]
    print(f"{summary['n'].sum()} errors explained, words grouped by {summary['grouped_by'][0]}")
    return holds("rerun, of the first run", again, first, 0.25)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["demo", "small", "rerun"])
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    parser.add_argument("--embedder", help="in place of the default; not for the demo")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {"now": ROOT / "src", "earlier": exported(EARLIER, folder / "commit")}
        parts = {
            "demo": lambda: demo(sources, folder, asked.repeats),
            "small": lambda: small(sources, folder, asked.repeats, asked.embedder),
            "rerun": lambda: rerun(folder, asked.embedder),
        }
        met = [part() for name, part in parts.items() if asked.only in (None, name)]
    print("holds" if all(met) else "MISSED")
