"""Drawing and importing a label sample, as parts of the time of the run that scored the posts.

python benchmarks/label_speed.py [--posts 1000000]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from modaudit.datasets.made_up_traffic import made_up_week

DATASET = '[datasets.d]\nkind = "table"\npath = "posts.parquet"\nid = "id"\nslices = ["channel"]\n'
ALONE = 'experiments = ["performance"]\n'
FILTER = '[moderators.m]\nkind = "profanity"\n'
RECORDED = (
    '[moderators.m]\nkind = "recorded"\npath = "posts.parquet"\nid = "id"\nscores = ["score"]\n'
)
AUDITS = {
    "a word filter, the default experiments": FILTER,
    "a word filter, performance alone": ALONE + FILTER,
    "recorded scores": ALONE + RECORDED,
}


def seconds(folder, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "modaudit", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    posts = made_up_week(1, parser.parse_args().posts)
    noise = np.random.default_rng(0).normal(size=posts.height)
    posts = posts.with_columns(
        score=1 / (1 + np.exp(3.3 - 1.5 * noise - 3.5 * posts["truth"].to_numpy()))
    )
    truth = posts.select(item_id="id", label=pl.col("truth").cast(pl.Int8).cast(pl.String))
    for name, audit in AUDITS.items():
        with TemporaryDirectory() as folder:
            posts.write_parquet(Path(folder, "posts.parquet"))
            Path(folder, "audit.toml").write_text(audit + DATASET, encoding="utf-8")
            run = seconds(folder, "run", "audit.toml")
            draw = seconds(folder, "label", "draw", "results", "--n", "300")
            seconds(folder, "label", "export", "results", "sheet.csv", "--rater", "a")
            sheet = Path(folder, "sheet.csv")
            pl.read_csv(sheet, infer_schema=False).update(truth, on="item_id").write_csv(sheet)
            taken = seconds(folder, "label", "import", "results", "sheet.csv", "--rater", "a")
        print(
            f"{name}: run {run:.0f} s, draw {draw:.1f} s ({draw / run:.0%}), "
            f"import {taken:.1f} s ({taken / run:.0%})",
            flush=True,
        )
