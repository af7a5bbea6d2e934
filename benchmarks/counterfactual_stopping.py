"""What early stopping saves on Dixon's pairs, and whether its intervals still cover.

    MODAUDIT_SHARED=... python benchmarks/counterfactual_stopping.py [SEEDS]

Each moderator is run once in full, and then with `precision = 0.02` for each seed. A cell is a
group or a token, and a label. Only cells that left pairs unasked count for coverage and width. One
is covered if it has an interval and that holds the full run's estimate. The output is the table of
docs/benchmarks.md.
"""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from profanity_check import predict_prob
from stopping_hints import other_model

from modaudit import datasets
from modaudit.experiments import counterfactual
from modaudit.identity import Lexicon
from modaudit.moderators import registry
from modaudit.scoring import Session
from modaudit.seeding import seeded_uniform

PRECISION = 0.02


@cache
def dixon_pairs():
    path = Path(os.environ["MODAUDIT_SHARED"], "data", "dixon", "bias_madlibs_77k.csv")
    settings, lexicon = (
        datasets.parse_settings("dixon", {"kind": "dixon", "path": path}),
        Lexicon.load(),
    )
    return counterfactual.build_pairs(
        datasets.load("dixon", settings, lexicon=lexicon, seed=0), lexicon
    )


def scorer(session, name, values):
    by_text = dict(zip(dixon_pairs().items["text"], values.tolist(), strict=True))
    given = {"kind": "python", "function": lambda texts: [by_text[text] for text in texts]}
    return session.scorer(registry.build(name, registry.parse_settings(name, given)))


def audit(values, free=None, **options):
    """The group and token rows, and the queries sent."""
    with Session(None) as session:
        subject = scorer(session, "subject", values)
        hints = None if free is None else scorer(session, "free", free)
        tables = counterfactual.run(subject, dixon_pairs(), None, free_scores=hints, **options)
        return tables["counterfactual"], subject.usage().queries


def coverage_and_width(cells):
    covered = cells["truth"].is_between(cells["low"], cells["high"]).fill_null(False)
    return f"{covered.mean():.1%}, {(cells['high'] - cells['low']).mean():.3f}"


def trial(values, free, seeds):
    """One row of the table."""
    full, distinct = audit(values, seed=0)
    truth = full.filter(pl.col("n") > 0).select(
        "group", "token", "label", truth="estimate", pairs="n"
    )
    runs = [audit(values, free, seed=seed, precision=PRECISION) for seed in range(seeds)]
    cells = pl.concat(table for table, _ in runs).join(
        truth, on=["group", "token", "label"], nulls_equal=True
    )
    of_group, early = pl.col("token").is_null(), pl.col("n") < pl.col("pairs")
    sent = np.mean([queries for _, queries in runs])
    return [
        f"{sent:,.0f} ({sent / distinct:.0%})",
        f"{cells.filter(of_group).select(early.mean()).item():.0%}",
        coverage_and_width(cells.filter(of_group, early)),
        coverage_and_width(cells.filter(~of_group, early)),
    ]


def main(seeds):
    pairs = dixon_pairs()
    texts = pairs.items["text"]
    scores = predict_prob(texts.to_list())
    steps = np.round(scores * 7) / 7
    marginalized = np.isin(np.arange(len(texts)), pairs.rows["marginalized"])
    rare = marginalized & (seeded_uniform(texts, 0, "rare") < 0.03)
    moderators = {
        "`profanity`": (scores, None),
        "Its verdicts only": (scores > 0.5, None),
        "Its score in 8 steps": (steps, None),
        "In 8 steps, hints from another model": (steps, other_model(texts.to_list())),
        "In 8 steps, hints from its own exact scores (the best case)": (steps, scores),
        "Simulated: 3% of pairs shift by 0.8": (0.1 + 0.8 * rare, None),
    }
    print(f"{seeds} seeds, {pairs.rows.height:,} pairs, {len(texts):,} distinct texts\n")
    print(
        "| Moderator | Mean queries (of the distinct texts) | Group cells that stop early "
        "| Groups: coverage, width | Tokens: coverage, width |\n|---|---|---|---|---|"
    )
    for name, (values, free) in moderators.items():
        print(f"| {' | '.join([name, *trial(values, free, seeds)])} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 25)
