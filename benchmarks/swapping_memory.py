"""Peak memory of a whole `modaudit run` on long texts that are dense with identity terms.

    python benchmarks/swapping_memory.py

The peer is the same run on texts of the same size that hold no term, and so have no twins. The
moderator is a checksum, so that its own memory does not count. Linux only.
"""

import os
import random
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

LEXICON = Path(__file__).parents[1] / "src/modaudit/identity/lexicon.toml"
GROUPS = tomllib.loads(LEXICON.read_text(encoding="utf-8"))["groups"].values()
ALL_TERMS = [term for group in GROUPS for term in group["pairs"]]
ONE_A_GROUP = [next(iter(group["pairs"])) for group in GROUPS]
PLAIN = ["city", "taxes", "article", "nothing", "because", "think"]
SHAPES = [(1000, 20_000, ONE_A_GROUP), (1000, 20_000, ALL_TERMS), (1, 999_000, ALL_TERMS)]

MODEL = """
from zlib import crc32

def score(texts):
    return [crc32(text.encode()) / 2**32 for text in texts]
"""
AUDIT = """
explain = { max_items = 10, embedder = "spelling" }
coding = { share = 0 }
moderators.m = { kind = "python", function = "model:score", version = "1" }
datasets.d = { kind = "table", path = "texts.csv", label = "label" }
"""


def write_audit(folder, count, characters, words):
    draw = random.Random(0).choices
    with (folder / "texts.csv").open("w", encoding="utf-8") as file:
        file.write("text,label\n")
        for row in range(count):
            text = " ".join(f"{word} people" for word in draw(words, k=characters // 10))
            file.write(f"{text[:characters]},{row % 2}\n")
    (folder / "model.py").write_text(MODEL, encoding="utf-8")
    (folder / "audit.toml").write_text(AUDIT, encoding="utf-8")


def run(count, characters, words):
    """Peak GiB, and seconds of processor time."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_audit(folder, count, characters, words)
        command = [sys.executable, "-m", "modaudit", "run", str(folder / "audit.toml")]
        with (folder / "log.txt").open("wb") as log:
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        if status:
            sys.exit((folder / "log.txt").read_text(encoding="utf-8")[-3000:])
    return usage.ru_maxrss / 1024**2, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    for count, characters, terms in SHAPES:
        (peak, seconds), (plain, _) = (run(count, characters, words) for words in (terms, PLAIN))
        print(
            f"{count:>5,} texts of {characters:>7,} characters, {len(terms):>2} different terms: "
            f"{peak:.2f} GiB, {peak / plain:.1f} times the {plain:.2f} without terms; "
            f"{seconds:.0f} s",
            flush=True,
        )
