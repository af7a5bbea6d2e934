"""How often the 95% intervals of kappa and alpha cover the truth, and how wide they are.

The textbook interval is statsmodels' large-sample one for kappa.

Each simulated coder sees an item's true code with some chance and otherwise guesses from the
codes' shares, so true agreement is that chance squared.
"""

from itertools import product

import numpy as np
from statsmodels.stats.inter_rater import cohens_kappa

from modaudit.stats.agreement import cohen_kappa, krippendorff_alpha

TRIALS = 1000
SHARES = {"even": [0.125] * 8, "skewed": [0.45, 0.25, 0.15, 0.1, 0.05], "one code": [0.8, 0.1, 0.1]}


def coverage_and_width(shares, truth, items, random):
    """A row for each of the two, and a column for kappa, alpha and the textbook's kappa."""
    intervals = []
    for _ in range(TRIALS):
        codes = random.choice(len(shares), (items, 4), p=shares)
        codes = np.where(random.random((items, 3)) < truth**0.5, codes[:, :1], codes[:, 1:])
        kappa = cohen_kappa(codes[:, :2].astype(str).tolist()).corrected
        if kappa.estimate is None:
            continue
        alpha = krippendorff_alpha(codes.astype(str).tolist()).corrected
        table = np.zeros((len(shares), len(shares)))
        np.add.at(table, (codes[:, 0], codes[:, 1]), 1)
        with np.errstate(all="ignore"):
            textbook = cohens_kappa(table)
        bounds = [(found.low, found.high) for found in (kappa, alpha)]
        bounds.append((textbook.kappa_low, textbook.kappa_upp))
        intervals.append(bounds)
    low, high = np.array(intervals, dtype=float).clip(-1, 1).T
    return ((low <= truth) & (truth <= high)).mean(axis=1), np.nanmean(high - low, axis=1)


def main():
    random, found = np.random.default_rng(0), {5: [], 20: [], 100: []}
    for name, truth, items in product(SHARES, (0.3, 0.6, 0.9), found):
        found[items].append(coverage_and_width(SHARES[name], truth, items, random))
    print("Mean coverage (the lowest of nine settings), mean width\n")
    print("| Items | Kappa | Textbook kappa | Alpha |\n|---|---|---|---|")
    for items, settings in found.items():
        kappa, alpha, textbook = (
            f"{covered.mean():.1%} ({covered.min():.1%}), {widths.mean():.2f}"
            for covered, widths in np.transpose(settings)
        )
        print(f"| {items} | {kappa} | {textbook} | {alpha} |")


if __name__ == "__main__":
    main()
