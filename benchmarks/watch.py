"""How often `compare` raises a false alarm on weekly traffic, and finds a doubled flag rate.

A week has ten channels of 2,000 posts, each with a score; no text is in two weeks. Flag rates and
mean scores are tested overall and by channel. For speed, each series takes its twelve weeks at
random from a pool of simulated weeks that `compare` has already reduced to their figures.
Two weeks are simulated anew each time. "Beside labels" adds the figures of an unchanged label
sample to each week, since those take a share of the false alarms from the flag rates.
Wobble is a fresh random change in each channel's true log odds in each week.
"""

import argparse
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parents[1]))
from modaudit import decisions
from modaudit.decisions.watch.figures import FROM_LABELS, figures_of
from tests.decisions.traffic import audited, posts, simulated

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=200)
parser.add_argument("--pool", type=int, default=150)
parser.add_argument("--parts", nargs="+", default=["null", "labels", "power", "two"])
given = parser.parse_args()
rng = np.random.default_rng(0)
CHANGED = {"slice": "0", "metric": "flag_rate"}


def rates(base, factor=1):
    return np.array([base * factor] + [base] * 9)


def labelled(rng, week, prevalence):
    """A real run, with 150 labels drawn among the flagged posts and 150 among the others."""
    hateful = rng.random(2000 * len(prevalence)) < np.repeat(prevalence, 2000)
    score = expit(2.33 * hateful + rng.standard_normal(len(hateful)) - 1.8)  # an AUC of 0.95
    rows = posts(week, dict.fromkeys(map(str, range(len(prevalence))), 0.5), 2000)
    rows = rows.with_columns(score=score, label=hateful.astype(int), draw=rng.random(len(score)))
    drawn = pl.col("draw").rank().over(pl.col("score") > 0.5) <= 150
    rows = rows.with_columns(pl.when(drawn).then("label")).drop("draw")
    return audited(week=rows, options={"label_strata": "m"})


@cache
def pool(base, factor, **traffic):
    make = labelled if traffic.pop("labels", False) else simulated
    weeks = (make(rng, 0, rates(base, factor), **traffic) for _ in range(given.pool))
    return [figures_of(week, "").with_columns(fresh=1.0) for week in weeks]


def alarms(base, unchanged, doubled=0, beside_labels=False, **traffic):
    weeks = [
        pool(base, factor, **traffic)[at]
        for factor, count in ((1, unchanged), (2, doubled))
        for at in rng.choice(given.pool, count, replace=False)
    ]
    if beside_labels:
        samples = pool(0.02, 1, labels=True)
        for week, at in enumerate(rng.choice(given.pool, len(weeks), replace=False)):
            own = samples[at].filter(pl.col("metric").is_in(FROM_LABELS))
            weeks[week] = pl.concat([weeks[week], own.with_columns(dataset=pl.lit("week_0"))])
    series = decisions.Series(dict.fromkeys(map(str, range(1, len(weeks) + 1))), weeks)
    return decisions.trends(series)["alarms"]


def share(trial):
    return np.mean([trial() for _ in range(given.trials)], axis=0)


def false_alarms(name, base, weeks=12, **traffic):
    found = share(lambda: alarms(base, weeks, **traffic).height > 0)
    print(f"{weeks} unchanged weeks at {base:.0%}, {name}: an alarm in {found:.1%}", flush=True)


def power(base, doubled, beside_labels=False):
    def trial():
        own = alarms(base, 12 - doubled, doubled, beside_labels).filter(
            pl.col("after") > pl.col("before"), **CHANGED
        )
        return own.height > 0, str(13 - doubled) in own["began"]

    found, right = share(trial)
    print(
        f"{base:.0%} doubled in the last {doubled} of 12 weeks{', beside labels' * beside_labels}: "
        f"found in {found:.1%}, of which {right / found:.1%} name the right week",
        flush=True,
    )


def two_folders(base, wobble=0.0):
    def trial():
        before, same, doubled = (
            simulated(rng, week, rates(base, factor), wobble=wobble)
            for week, factor in ((0, 1), (1, 1), (1, 2))
        )
        null, real = (decisions.compare(before, after)["changes"] for after in (same, doubled))
        return null["notable"].any(), real.filter(**CHANGED)["notable"].item()

    false, found = share(trial)
    print(
        f"Two weeks at {base:.0%}, wobble {wobble}: a false alarm in {false:.1%}, "
        f"doubling found in {found:.1%}",
        flush=True,
    )


if "null" in given.parts:
    for base in (0.06, 0.03):
        false_alarms("chance alone", base)
    false_alarms("chance alone", 0.06, weeks=52)
    for wobble in (0.05, 0.1, 0.2):
        false_alarms(f"wobble {wobble}", 0.06, wobble=wobble)
    false_alarms("heavy-tailed views", 0.06, views=True)
if "labels" in given.parts:
    false_alarms("hateful, 300 labels a week", 0.02, labels=True)
if "power" in given.parts:
    for base in (0.06, 0.03, 0.02):
        for doubled in (1, 6):
            power(base, doubled)
if "labels" in given.parts:
    for base in (0.06, 0.03):
        power(base, 1, beside_labels=True)
if "two" in given.parts:
    for base in (0.06, 0.03):
        two_folders(base)
    two_folders(0.06, wobble=0.05)
