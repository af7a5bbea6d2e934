"""Planted faults in real texts, and audits without one, beside sliceline.

    python -m venv peer && peer/bin/pip install sliceline
    python benchmarks/weak_spots.py --peer peer/bin/python [--tuning] [--only word pair]

The search's constants and the peer's alpha were chosen with --tuning: other texts, other seeds.
"""

import argparse
import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import sparse
from weak_spots_data import INSIDE, OUTSIDE, Faults, errors, is_match, load

from modaudit.experiments.explain.settings import ExplainSettings
from modaudit.experiments.weak_spots.topics import for_search, topics_of
from modaudit.sampling.spots import Conditions, confirmed, search_texts
from modaudit.sampling.spots.conditions import matrix_of
from modaudit.sampling.spots.topics import FINE, near_texts
from modaudit.sampling.spots.vocabulary import vocabulary_of

DATA = Path(os.environ["MODAUDIT_SHARED"], "data")
TOPICS = ("subject", "target", "meaning")
THINNED = ("target", "subject")
PEERS_CONDITIONS = 30  # it takes a dense table, and numbers its slices in floating point


def conditions_of(rows, vectors=None):
    """With `vectors` of whole sentences, as for `topics = "sentences"`."""
    vocabulary = vocabulary_of(rows["text"])
    options = {"whole": False, "offline": False, "seed": 0}
    found = topics_of(rows["text"], vocabulary, ExplainSettings(), **options)
    topics = for_search(found, vocabulary.words)
    if vectors is not None:
        topics = topics._replace(met=matrix_of(near_texts(vectors, FINE, 0), len(rows)))
    return Conditions.of(rows, vocabulary, topics)


def spots_in(conditions, hit, seed, weights=None):
    weights = [np.ones(len(hit))] if weights is None else weights
    searches = [search_texts(conditions, hit, w, seed=seed, least_gap=0.05) for w in weights]
    found = confirmed(searches, 0.05, positions=np.arange(len(hit)))
    return [spot for own in found for spot in own]


def audits(faults, kind, seeds, *, sentences=False):
    """Ten audits in a row share their texts where the fault thins them."""

    @cache
    def built(kept):
        rows = np.frombuffer(kept, dtype=bool)
        return conditions_of(faults.rows.filter(rows), faults.vectors[rows] if sentences else None)

    for seed in seeds:
        rng = np.random.default_rng([seed, 0])
        kept, faulty = getattr(faults, kind)(seed // 10 if kind in THINNED else rng)
        hit = errors(faulty[kept], np.random.default_rng([seed, 1]))
        yield built(kept.tobytes()), faulty[kept], hit, seed


def ours(cases):
    found, named, covered, widths = [], [], [], []
    for conditions, faulty, hit, seed in cases:
        spots = spots_in(conditions, hit, seed)
        found.append(any(is_match(spot.rows, faulty) for spot in spots[:3]))
        named.append(bool(spots))
        for spot in spots:
            true = np.where(faulty, INSIDE, OUTSIDE)[spot.rows[spot.held_out]].mean()
            covered.append(spot.rate.low <= true <= spot.rate.high)
            widths.append(spot.rate.high - spot.rate.low)
    rates = f", coverage {np.mean(covered):.1%} at width {np.mean(widths):.2f}" if widths else ""
    return f"found {np.mean(found):.0%}, any named {np.mean(named):.1%} of {len(found)}{rates}"


def with_word_sets(conditions):
    """The peer learns no lists, so it gets each word with its nearest neighbours as a topic."""
    lists = [own[:size] for own in conditions.neighbours for size in (5, 10, 20, 40)]
    sets = conditions.met @ matrix_of(lists, conditions.met.shape[1])
    topic = np.append(conditions.is_topic, np.ones(len(lists), dtype=bool))
    return sparse.hstack([conditions.met, sets], format="csc"), topic


def peers(cases, python, alpha):
    """It sees all rows, and those of our conditions that stand out most, pairs' parts included."""
    given = {}
    for audit, (conditions, _, hit, _) in enumerate(cases):
        met, topic = with_word_sets(conditions)
        size, excess = met.sum(axis=0), met.T @ (hit - hit.mean())
        z = np.where(size >= 0.01 * len(hit), excess / np.sqrt(size * (1 - size / len(hit))), 0)
        best = [*np.argsort(-z * topic)[:5], *np.argsort(-z * ~topic)[: PEERS_CONDITIONS - 5]]
        given |= {f"met{audit}": met[:, best].toarray(), f"errors{audit}": hit}
    with TemporaryDirectory() as folder:
        np.savez(source := Path(folder, "given.npz"), **given)
        script, target = Path(__file__).with_name("weak_spots_rival.py"), Path(folder, "found.npz")
        subprocess.run([python, script, source, target, str(alpha)], check=True)
        slices = [*np.load(target).values()]
    found, named, large = [], [], []
    for own, (_, faulty, hit, _) in zip(slices, cases, strict=True):
        found.append(any(is_match(np.flatnonzero(rows), faulty) for rows in own))
        named.append(len(own) > 0)
        odds = [[hit[s].mean() / (1 - hit[s].mean()) for s in (rows, ~rows)] for rows in own]
        large.append(any(inside >= 2 * outside for inside, outside in odds))
    return (
        f"found {np.mean(found):.0%}, any named {np.mean(named):.0%} of {len(found)} "
        f"({np.mean(large):.0%} with twice the odds)"
    )


def harder_nulls(conditions, seeds):
    """Both errors are searched in each, as in an audit."""
    cases = pl.read_csv(DATA / "hatecheck/test_suite_cases.csv")
    templates = Conditions.of(cases.select(text="test_case", cluster="templ_id"))
    hateful, size = (cases["label_gold"] == "hateful").to_numpy(), len(conditions.cluster)
    named = {"templates that err alike": [], "a label sample": [], "weights of views": []}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        hit = rng.random(len(cases)) < rng.beta(0.2, 0.8, len(cases))[templates.cluster]
        own = [spots_in(templates, hit, seed, [hateful * 1.0, ~hateful * 1.0])]
        hit, label = rng.random(size) < OUTSIDE, rng.random(size) < 0.3
        chance = np.where(hit != label, 0.5, 0.05) * rng.uniform(0.3, 1.7, size)
        for weight in ((rng.random(size) < chance) / chance, rng.lognormal(0, 1.5, size)):
            own.append(spots_in(conditions, hit, seed, [weight * label, weight * ~label]))
        for name, spots in zip(named, own, strict=True):
            named[name].append(bool(spots))
    return ", ".join(f"{name} {np.mean(own):.1%}" for name, own in named.items())


if __name__ == "__main__":
    kinds = ["word", "phrase", "pair", *TOPICS, "none", "harder"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--alpha", type=float, nargs="+", default=[0.96])
    parser.add_argument("--audits", type=int, default=100)
    parser.add_argument("--peer-audits", type=int, default=100)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--cache", type=Path, default=Path(), help="for the sentence vectors")
    arguments = parser.parse_args()
    names = ("hatexplain", "sbic") if arguments.tuning else ("wikipedia", "toxigen")
    plain, topical = (Faults(load(DATA, name), arguments.cache / f"{name}.npy") for name in names)
    first = 0 if arguments.tuning else 1000
    for kind in arguments.only:
        seeds = range(first, first + arguments.audits * (2 if kind == "none" else 1))
        if kind == "harder":
            print("none, any named:", harder_nulls(conditions_of(plain.rows), seeds), flush=True)
            continue
        cases = [*audits(topical if kind in TOPICS else plain, kind, seeds)]
        print(f"{kind}: {ours(cases)}", flush=True)
        if kind in TOPICS:
            print("  sentences:", ours(audits(topical, kind, seeds, sentences=True)), flush=True)
        for alpha in arguments.alpha if arguments.peer else ():
            some = cases[:: max(1, len(cases) // arguments.peer_audits)]
            print(f"  sliceline, alpha {alpha}: {peers(some, arguments.peer, alpha)}", flush=True)
