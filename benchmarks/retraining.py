"""What `compare` and `check --baseline` make of real retrainings, audited on HateCheck.

The model is a logistic regression on the words of HateXplain's training posts. Each retraining
sees another random 90% of them; a rescaled one then has its log odds halved and shifted.
"""

import argparse
import json
import os
import warnings
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import modaudit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--models", type=int, default=4)
parser.add_argument("--out", type=Path, help="where to write one comparison")
options = parser.parse_args()
warnings.simplefilter("ignore", UserWarning)

data = Path(os.environ["MODAUDIT_SHARED"]) / "data"
posts = json.loads((data / "hatexplain/train_text_label.json").read_bytes())
words = TfidfVectorizer(min_df=3)
features = words.fit_transform(text for text, _ in posts)
labels = np.array([label != "normal" for _, label in posts])


def audit(seed, slope=1.0, shift=0.0):
    kept = np.random.default_rng(seed).random(len(labels)) < 0.9
    model = LogisticRegression(solver="liblinear").fit(features[kept], labels[kept])

    def score(texts):
        return expit(slope * model.decision_function(words.transform(texts)) + shift)

    hatecheck = {"kind": "hatecheck", "path": data / "hatecheck/test_suite_cases.csv"}
    return modaudit.run(
        {
            "experiments": ["performance", "counterfactual", "rewrites"],
            "rewrites": {"kinds": ["leet", "typos", "padding"]},
            "store": None,
            "moderators": {"model": {"function": score}},
            "datasets": {"hatecheck": hatecheck},
        }
    )


def tell(title, pairs):
    counts = Counter()
    for before, after in pairs:
        failed = modaudit.check(after, before).table.filter(outcome="fail")["metric"]
        counts["fails on an error rate"] += failed.is_in(["fpr", "fnr"]).any()
        counts["fails on another figure"] += not failed.is_in(["fpr", "fnr"]).all()
        rows = modaudit.compare(before, after).assessment
        ctfs = rows.filter(pl.col("metric") == "ctf")["verdict"]
        counts.update({f"a CTF is {verdict}" for verdict in ctfs.drop_nulls()})
    print(f"{title}, {len(pairs)} pairs: {dict(counts)}", flush=True)


plain = [audit(seed) for seed in range(options.models)]
rescaled = audit(options.models, slope=0.5, shift=-0.5)
if options.out:
    modaudit.compare(plain[0], rescaled, out=options.out)
tell("Retrained", list(permutations(plain, 2)))
tell("Retrained and rescaled", [(each, rescaled) for each in plain])
