"""Label samples on real comments and scores, beside ppi-python and ssepy.

ssepy pins an old NumPy, so the peers run in an environment of their own:

    python -m venv peers && peers/bin/pip install ppi-python ssepy
    python benchmarks/label_peers.py gc.csv peers/bin/python [--seeds 2000]
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from labelling import FIGURES, Auditor, random_sample, scored, summary, true_figures

PEERS = Path(__file__).with_name("label_peers_rivals.py")


def of_peers(python, truth, scores, count, seeds):
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, truth=truth, scores=scores, count=count, seeds=seeds)
        subprocess.run([python, PEERS, given, found], check=True)
        return dict(np.load(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comments", type=Path)
    parser.add_argument("python")
    parser.add_argument("--seeds", type=int, default=2000)
    arguments = parser.parse_args()
    table = pl.read_csv(arguments.comments)
    truth, scores = table["label"].to_numpy() == 1, table["api"].to_numpy()
    traffic, true = scored(table["text"], scores), true_figures(truth, scores > 0.5)
    for count in (200, 500):
        auditor = Auditor(traffic, truth, [count])
        methods = {
            "modaudit": np.array([auditor.figures(seed) for seed in range(arguments.seeds)]),
            "random sample, exact": random_sample(truth, scores > 0.5, count),
            **of_peers(arguments.python, truth, scores, count, arguments.seeds),
        }
        for name, found in methods.items():
            error, coverage, width = summary(found, true)
            figures = (
                f"{figure} error {error[at] ** 0.5:.4f} coverage {coverage[at]:.1%} "
                f"width {width[at]:.3f}"
                for at, figure in enumerate(FIGURES)
            )
            print(f"{count} {name:34}", " | ".join(figures), flush=True)
