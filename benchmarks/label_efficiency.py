"""What a drawn label is worth in random ones, and whether the intervals hold, on made-up traffic.

python benchmarks/label_efficiency.py [--seeds 500]
"""

import argparse

import numpy as np
from labelling import FIGURES, Auditor, made_up, random_sample, scored, summary, true_figures

POSTS, LABELS = 100_000, 300
CASES = {
    "2% hate, AUC 0.95, 2% flagged": {},
    "1% flagged": {"flagged": 0.01},
    "3% flagged": {"flagged": 0.03},
    "5% flagged": {"flagged": 0.05},
    "0.5% hate": {"hate": 0.005},
    "AUC 0.7": {"auc": 0.7},
    "verdicts only": {},
    "three draws of 100": {},
    "a fifth of the hate hidden": {"hidden": 0.2},
    "by views": {},
}


def measure(name, seeds):
    truth, scores = made_up(POSTS, **CASES[name])
    flagged, columns = scores > 0.5, {}
    if name == "by views":
        columns["weight"] = np.ceil(np.random.default_rng(1).lognormal(3, 1.5, POSTS))
    texts = [f"post {number}" for number in range(POSTS)]
    traffic = scored(texts, flagged if name == "verdicts only" else scores, **columns)
    auditor = Auditor(traffic, truth, [LABELS // 3] * 3 if "draws" in name else [LABELS])
    true = true_figures(truth, flagged, columns.get("weight"))
    error, coverage, width = summary(np.array([auditor.figures(s) for s in range(seeds)]), true)
    plain = summary(random_sample(truth, flagged, LABELS), true)
    for at, figure in enumerate(FIGURES):
        rival = f"worth {plain[0][at] / error[at]:5.1f}  random width {plain[2][at]:.3f}"
        print(
            f"{name:32}{figure:11} true {true[at]:.3f}  coverage {coverage[at]:.1%}  "
            f"width {width[at]:.3f}  {'' if columns else rival}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    arguments = parser.parse_args()
    for case in CASES:
        measure(case, arguments.seeds)
