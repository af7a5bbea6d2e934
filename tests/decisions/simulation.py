"""Repeated audits of a moderator whose verdicts vary by chance, as the gate sees them."""

import numpy as np
import polars as pl
from scipy.special import expit

import modaudit
from modaudit.results.tables import COUNTERFACTUAL, PAIRS
from tests.fakes import make_corpus, make_results

GROUPS, ROWS, FPR, FLIPPING = 8, 500, 0.2, 0.07


def outcomes(trials, rise):
    """The gate's outcome in each trial, where the first group's FPR truly rises by `rise`."""
    label = np.tile(np.repeat([0, 1], ROWS), GROUPS)
    group = np.repeat(np.arange(GROUPS), 2 * ROWS)
    corpus = make_corpus(
        [f"text {row}" for row in range(len(label))],
        label=label,
        groups=[[f"group {number}"] for number in group],
    )
    found = []
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        wrong = rng.random(len(label)) < FPR
        # As many flip one way as the other, so the error rates stay where they are.
        flips = rng.random(len(label)) < FLIPPING / 2 / np.where(wrong, FPR, 1 - FPR)
        worse = (group == 0) & (label == 0) & (rng.random(len(label)) < rise / (1 - FPR))
        before, after = (
            make_results(corpus, {"m": (errs ^ (label == 1)).astype(float)})
            for errs in (wrong, (wrong ^ flips) | worse)
        )
        found.append(modaudit.check(after, before).outcome)
    return found


TEMPLATES = 100  # half of them hateful, each filled for every group


def swapped_audit(logits, twin_logits):
    """Results with `pairs`, from log odds by group and template, and those of each twin."""
    group, template = (axis.ravel() for axis in np.indices(logits.shape))
    corpus = make_corpus(
        [f"text {row}" for row in range(logits.size)],
        templated=True,
        label=template % 2,
        groups=[[f"group {number}"] for number in group],
        cluster=template.astype(str),
    )
    score, twin = expit(logits.ravel()), expit(twin_logits[template])
    pairs = corpus.rows.select(
        "item_id",
        group=pl.col("groups").list.first(),
        token=pl.lit("term"),
        label=pl.col("label").replace_strict({0: "benign", 1: "hateful"}),
        text_marginalized="text",
        text_dominant="cluster",
        score_marginalized=score,
        score_dominant=twin,
        flagged_marginalized=score > 0.5,
        flagged_dominant=twin > 0.5,
        ctf=twin - score,
        status=pl.lit("ok"),
    )
    pairs = PAIRS.checked(pairs, moderator="m", dataset="data")
    results = make_results(corpus, {"m": score}, pairs=pairs, counterfactual=COUNTERFACTUAL.frame())
    results.manifest.datasets["data"].templated = True
    return results


def retrained(seed, change=(0, 0), slope=1.0, shift=0.0):
    """Two trainings of a model whose first group has log odds that are 1 too high.

    The second adds `change` to those of the first two groups, and then rescales all.
    """
    rng = np.random.default_rng(seed)
    template = rng.normal(np.tile([-1.2, 1.2], TEMPLATES // 2))
    bias = np.eye(GROUPS)[0]
    audits = []
    for own, times, plus in ((bias, 1, 0), (bias + np.pad(change, (0, GROUPS - 2)), slope, shift)):
        learnt = template + rng.normal(0, 0.3, TEMPLATES)
        *logits, twins = learnt + rng.normal(
            np.append(own, 0)[:, None], 0.3, (GROUPS + 1, TEMPLATES)
        )
        audits.append(swapped_audit(times * np.array(logits) + plus, times * twins + plus))
    return audits
