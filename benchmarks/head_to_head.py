"""The head to head: false differences, power, coverage and speed, on simulated moderators."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.decisions.rivals import Design, called_different, covered, head_to_head, overall

TARGET = 0.05
DESIGNS = {
    "600 texts": Design(),
    "60 texts": Design(60),
    "600 texts, verdicts, no groups": Design(groups=0, verdicts=(True, True)),
    "600 texts, one gives verdicts": Design(verdicts=(True, False)),
    "100 clusters of 8": Design(100, 8),
    "600 texts, weights": Design(spread=1),
    "100 clusters of 8, weights": Design(100, 8, spread=1),
    "600 labels in 10,000 texts": Design(10_000, groups=0, hateful=0.05, labels=300),
    "600 texts, five moderators": Design(verdicts=(False,) * 5),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--audits", type=int, default=1000, help="for each design")
parser.add_argument("--texts", type=int, default=1_000_000, help="for the timing; 0 skips it")
given = parser.parse_args()

highest = 0.0
for name, design in DESIGNS.items() if given.audits else ():
    false = called_different(design, given.audits)
    highest = max(highest, false)
    print(f"{name}: equal moderators are called different in {false:.1%}", flush=True)
    if len(design.verdicts) == 2:
        rng = np.random.default_rng(1)
        held = pl.DataFrame([covered(design, rng) for _ in range(given.audits // 2)]).mean()
        print("  coverage:", ", ".join(f"{each.name} {each.item():.1%}" for each in held))
        metric = "balanced_accuracy" if any(design.verdicts) else "auc"
        audits = (design.audit(rng, (1.5, 2.0)) for _ in range(given.audits // 5))
        found = np.mean([overall(head_to_head(each))[metric]["better"] == "b" for each in audits])
        print(f"  an AUC of 0.92 against 0.86 is ranked first in {found:.0%}", flush=True)
if given.audits:
    print(f"The target of at most {TARGET:.0%} {'holds' if highest <= TARGET else 'is missed'}")

if given.texts:
    rng = np.random.default_rng(0)
    results = Design(given.texts, groups=20, verdicts=(False,) * 5).audit(rng)
    channel = pl.Series(rng.integers(500, size=given.texts)).cast(pl.String)
    results.tables["items"] = results["items"].with_columns(slice_channel=channel)
    started = time.process_time()
    table = head_to_head(results)
    print(
        f"{given.texts:,} texts, five moderators, {table['slice'].n_unique()} slices: "
        f"{table.height:,} rows in {time.process_time() - started:.1f} s of processor time"
    )
