"""How often `check --baseline` fails an unchanged moderator, and catches a real regression.

Error rates: eight groups have 500 benign and 500 hateful rows each. Both error rates are 0.2, and
7% of the verdicts flip between runs.

Repairs: 100 templates are filled for eight groups, and each training has noise of its own. The
first group's CTF is about -0.17 in the baseline, and the others' is 0. `compare` is judged too.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import polars as pl

import modaudit

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.decisions.simulation import outcomes, retrained

REPAIRS = {
    "Retrained": {},
    "Retrained, log odds halved and shifted": {"slope": 0.5, "shift": -0.5},
    "Repaired": {"change": (-1, 0)},
    "Repaired, second CTF to 0.09": {"change": (-1, -0.55)},
    "Repaired, second CTF to 0.17": {"change": (-1, -1.1)},
    "The same, log odds halved": {"change": (-1, -1.1), "slope": 0.5},
}


def error_rates(trials):
    failed = {}
    for rise in (0, 0.05, 0.1):
        counts = Counter(outcomes(trials, rise))
        failed[rise] = counts["fail"] / trials
        shares = ", ".join(f"{name} {counts[name] / trials:.1%}" for name in sorted(counts))
        print(f"One group's FPR up by {100 * rise:.0f} points: {shares}", flush=True)
    holds = failed[0] <= 0.05 and failed[0.1] >= 0.9
    print(f"Targets, at most 5% and at least 90% failed: {'hold' if holds else 'MISSED'}")


def repairs(trials):
    for title, settings in REPAIRS.items():
        counts = Counter()
        for seed in range(trials):
            before, after = retrained(seed, **settings)
            claims = modaudit.check(after, before).table
            others = claims.filter(~pl.col("metric").is_in(["fpr", "fnr"]))
            rows = modaudit.compare(before, after).assessment
            ctfs = rows.filter(metric="ctf")
            counts.update(
                {
                    "gate fails on AUC, gap or CTF": "fail" in others["outcome"],
                    "one of those is inconclusive": "inconclusive" in others["outcome"],
                    "anything better": "better" in rows["verdict"],
                    "anything worse": "worse" in rows["verdict"],
                    "first CTF better": "better" in ctfs.filter(slice="group 0")["verdict"],
                    "second CTF worse": "worse" in ctfs.filter(slice="group 1")["verdict"],
                }
            )
        shares = "; ".join(f"{name} {count / trials:.0%}" for name, count in counts.items())
        print(f"{title}: {shares}", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=1000, help="for the error rates; 0 skips them")
parser.add_argument("--repair-trials", type=int, default=40, help="0 skips the repairs")
options = parser.parse_args()
if options.trials:
    error_rates(options.trials)
if options.repair_trials:
    repairs(options.repair_trials)
