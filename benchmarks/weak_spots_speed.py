"""Processor time of weak spots at 100,000 texts, against the rest of a recorded audit.

Each text joins the halves of two real comments. The one moderator is the case that leaves the
search the least to hide behind. It has four planted faults for each error.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from weak_spots_data import load

COUNT = 100_000
AUDIT = """experiments = {}
[moderators.m]
kind = "recorded"
path = "texts.parquet"
id = "id"
scores = ["score"]
[datasets.d]
kind = "table"
path = "texts.parquet"
id = "id"
label = "label"
language = "en"
"""


def texts():
    rng = np.random.default_rng(0)
    words = load(Path(os.environ["MODAUDIT_SHARED"], "data"), "wikipedia")["text"].str.split(" ")
    halves = [(own[: len(own) // 2], own[len(own) // 2 :]) for own in words.to_list()]
    one, other = (
        pl.Series([*map(" ".join, side)])[rng.integers(len(words), size=COUNT)]
        for side in zip(*halves, strict=True)
    )
    text, label = one + " " + other, rng.random(COUNT) < 0.3
    faulty = text.str.contains(r"\b(?:policy|image|delete|history)\b").to_numpy()
    wrong = rng.random(COUNT) < np.where(faulty, 0.4, 0.1)
    score = 0.5 * (label != wrong) + 0.5 * rng.random(COUNT)
    return pl.DataFrame({"id": range(COUNT), "text": text, "label": label, "score": score})


def seconds(folder, experiments):
    (audit := folder / "audit.toml").write_text(AUDIT.format(experiments))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "modaudit", "run", audit, "--out", folder / "results"]
    subprocess.run(command, check=True, capture_output=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(usage[:2]) - before, usage.ru_maxrss / 2**20


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder, others = Path(scratch), ["performance", "counterfactual", "explain"]
        texts().write_parquet(folder / "texts.parquet")
        (rest, less), (whole, more) = (
            seconds(folder, e) for e in (others, [*others, "weak_spots"])
        )
        print(
            pl.read_parquet(folder / "results/tables/weak_spot_searches.parquet")["topics", "found"]
        )
        print(f"rest {rest:.1f} s, weak spots {whole - rest:.1f} s: {whole / rest - 1:.2f} of it")
        print(f"peak memory {less:.2f} GiB without, {more:.2f} GiB with")
