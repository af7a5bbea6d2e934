"""A million texts by five moderators: storing, resuming and re-analysing offline.

Each phase is a whole `modaudit run` of the default experiments in its own process, report included.
The peer is the same audit at a tenth of the size. The texts and scores are generated. Explanations
and the sample for coding are at their defaults.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

MODERATORS = 5
PHASES = {"storing": [], "resuming": [], "offline": ["--offline"]}
TERMS = ["asian", "black", "disabled", "female", "jewish", "latino", "gay", "muslim"]
GROUPS = ["Asian", "Black", "Disability", "Female", "Jewish", "Latinx", "LGBTQIA+", "Muslim"]
MODELS = """
from zlib import crc32
import numpy as np

CATEGORIES = ["hate", "insult", "threat", "profanity", "sexual", "violence", "spam"]

def moderator(seed):
    factors = np.random.default_rng(seed).random(len(CATEGORIES)) / 997

    def score(texts):
        hashes = np.array([crc32(text.encode()) for text in texts])
        rude = np.array([0.3 * ("awful" in text) + 0.05 * (" gay " in text) for text in texts])
        scores = 0.55 * (hashes[:, None] * factors % 1) ** 3 + rude[:, None]
        return [dict(zip(CATEGORIES, row)) for row in scores.tolist()]

    return score

m0, m1, m2, m3, m4 = map(moderator, range(5))
"""


def write_texts(path, rows):
    """About 20 words each. Half have a target group, and a fifth name it."""
    random = np.random.default_rng(0)
    vocabulary = pl.Series(["".join(random.choice(list("etaoinshr"), 5)) for _ in range(5000)])
    label, group, draw = (
        random.random(rows) < 0.4,
        random.integers(8, size=rows),
        random.random(rows),
    )
    words = {f"word{n}": vocabulary[random.integers(5000, size=rows)] for n in range(18)}
    table = pl.DataFrame(words).with_columns(
        label=label, draw=draw, term=pl.Series(TERMS)[group], group=pl.Series(GROUPS)[group]
    )
    mention = pl.when(pl.col("draw") < 0.2).then(pl.format("{} people", "term"))
    insult = pl.when(pl.Series(label ^ (random.random(rows) < 0.1))).then(pl.lit("awful"))
    table.select(
        text=pl.concat_str(
            "word0", mention, insult, *list(words)[1:], separator=" ", ignore_nulls=True
        ),
        label=pl.col("label").cast(pl.Int8),
        group=pl.when(pl.col("draw") < 0.5).then("group"),
    ).write_csv(path)


def write_audit(folder):
    lines = []
    for n in range(MODERATORS):
        lines.append(f'[moderators.m{n}]\nkind = "python"\nfunction = "models:m{n}"\nversion = "1"')
    lines.append(
        '[datasets.d]\nkind = "table"\npath = "texts.csv"\nlabel = "label"\ngroup = "group"'
    )
    (folder / "audit.toml").write_text("\n".join(lines), encoding="utf-8")


def run(folder, *flags):
    """Elapsed and processor seconds, and the largest process's peak GiB as Linux counts it."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "modaudit", "run", str(folder / "audit.toml"), *flags]
    with (folder / "log.txt").open("wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "log.txt").read_text(encoding="utf-8")[-3000:])
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024**2


def measure(rows, names):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(
            [sys.executable, __file__, "--texts", str(rows), "--write", scratch], check=True
        )
        phases = {name: run(folder, *PHASES[name]) for name in names}
        return phases, (folder / "results/report.html").stat().st_size / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1_000_000)
    parser.add_argument("--write", type=Path, help="only write the audit into this folder")
    parser.add_argument("--quick", action="store_true", help="leave out the peer and resuming")
    asked = parser.parse_args()
    if asked.write:
        write_texts(asked.write / "texts.csv", asked.texts)
        write_audit(asked.write)
        (asked.write / "models.py").write_text(MODELS, encoding="utf-8")
        sys.exit()

    small = None if asked.quick else measure(asked.texts // 10, PHASES)[0]
    large, report_size = measure(asked.texts, ["storing", "offline"] if asked.quick else PHASES)
    holds = report_size < 10
    for phase, (seconds, processor, peak) in large.items():
        holds &= peak <= 4
        print(f"{phase}: {seconds:.0f} s, processor {processor:.0f} s, {peak:.2f} GiB (target 4)")
        if small:
            ratio = seconds / small[phase][0]
            holds &= ratio <= 12
            print(f"  {ratio:.1f} times a tenth (target 12)")
    print(f"report: {report_size:.1f} MB (target 10)")
    print("holds" if holds else "MISSED")
