"""Error against queries: modaudit's surrogate beside shap and shapiq.

    MODAUDIT_SHARED=... python benchmarks/explain.py [--plot FILE]

It needs Python 3.12, as today's shapiq does. The first run fine-tunes a transformer and takes
hours. The model, its scores and every estimate stay in MODAUDIT_BENCH_CACHE (default: the temporary
folder). Whatever is chosen is chosen on the tuning texts, and reported on the others.
"""

import argparse
from functools import partial
from importlib.metadata import version

import numpy as np
from explain_curves import Curve, difference, estimate, measure, point, references, report_fit
from explain_games import MODERATORS, explained
from explain_model import CACHE
from explain_partition import partition
from explain_peers import SAMPLERS, shapleig
from explain_plot import plot

# Budgets are multiples of modaudit's default, which is twice the words plus 16.
OURS = (0.375, 0.5, 0.625, 0.75, 0.875, 1, 2)
DEFAULT = OURS.index(1)
SAMPLED = (0.5, 1, 2, 4)
ADAPTIVE = (0.5, 1, 1.5)
# ShaplEIG takes minutes a text. Where it gets fewer texts, modaudit is set against it on those.
ADAPTIVE_TEXTS = {"transformer": 32, "stepped": 12, "profanity": 12}
PARTITION = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, None)
UNLIMITED = 1000
CHOOSING_TEXTS = 16  # of the tuning texts, for the choice among the samplers

surrogate = partial(explained, "surrogate")


def best_sampler(moderator, tuning, truths):
    """At each budget, the estimator and settings that did best there on the tuning texts."""
    tried = {
        name: measure(name, method, moderator, tuning[:CHOOSING_TEXTS], SAMPLED).error.mean(axis=1)
        for name, method in SAMPLERS.items()
    }
    points = []
    for at, multiple in enumerate(SAMPLED):
        name = min(tried, key=lambda name: tried[name][at])
        print(f"  Best of {len(tried)} samplers at {multiple} times the default budget: {name}")
        points.append(measure(name, SAMPLERS[name], moderator, truths, [multiple]))
    return Curve(*np.concatenate(points, axis=1))


def owen_values(moderator, truths):
    """What Partition itself aims at: its values with no limit on its queries."""
    return [
        (text, estimate("shap Partition", partition, moderator, text, UNLIMITED, seed)[0], 0)
        for seed, (text, _, _) in enumerate(truths)
    ]


def ratio(ours, peer):
    """The peer's queries for the error of modaudit's default, as a multiple of that default's."""

    def of(texts):
        own = ours.of_texts(texts)
        needed = peer.of_texts(texts).queries_for(own.error[DEFAULT].mean())
        return needed / own.queries[DEFAULT].mean()

    def words(value):
        most = peer.queries[-1].mean() / ours.queries[DEFAULT].mean()
        return f"{value:.1f}" if np.isfinite(value) else f"over {most:.1f}"

    count = ours.error.shape[1]
    resampled = [
        of(texts) for texts in np.random.default_rng(0).integers(count, size=(2000, count))
    ]
    low, high = np.quantile(resampled, [0.025, 0.975], method="nearest")
    return f"{words(of(np.arange(count)))} times the queries (95%: {words(low)} to {words(high)})"


def report_budget_for_partition(moderator, tuning, ours, theirs):
    bar = measure("shap Partition", partition, moderator, tuning, [None]).error.mean()
    for at, multiple in enumerate(OURS):
        if measure("modaudit", surrogate, moderator, tuning, [multiple]).error.mean() <= bar:
            print(
                f"  The least budget that is as near the Shapley values as Partition's default on "
                f"the tuning texts: {point(ours, at)} here, against {point(theirs, -1)}; "
                f"{difference(ours.error[at], theirs.error[-1])}"
            )
            return
    print("  On the tuning texts, no budget is as near the Shapley values as Partition's default")


def compare(moderator):
    tuning, truths = references(moderator, "tuning"), references(moderator, "benchmark")
    noise = np.mean([row[2] for row in truths])
    print(f"\n{moderator}: {len(truths)} texts, mean error of the reference itself {noise:.3f}")
    ours = measure("modaudit", surrogate, moderator, truths, OURS)
    peers = {
        "shapiq ShaplEIG": measure(
            "shapiq ShaplEIG", shapleig, moderator, truths[: ADAPTIVE_TEXTS[moderator]], ADAPTIVE
        ),
        "Best sampler": best_sampler(moderator, tuning, truths),
        "Partition, from its own Owen values": measure(
            "shap Partition", partition, moderator, owen_values(moderator, truths), PARTITION
        ),
    }
    from_shapley = measure("shap Partition", partition, moderator, truths, PARTITION)
    curves = {"modaudit": ours, **peers, "Partition, from Shapley values": from_shapley}
    for name, curve in curves.items():
        print(f"  {name:36}", "  ".join(point(curve, at) for at in range(len(curve.error))))
    for (name, peer), multiples in zip(peers.items(), (ADAPTIVE, SAMPLED, PARTITION), strict=True):
        own = ours.of_texts(slice(count := peer.error.shape[1]))
        same_budget = difference(own.error[DEFAULT], peer.error[multiples.index(1)])
        print(
            f"  {name}, {count} texts (modaudit: {point(own, DEFAULT)}): {ratio(own, peer)}; "
            f"our error less its, same budget: {same_budget}"
        )
    report_budget_for_partition(moderator, tuning, ours, from_shapley)
    report_fit(ours)
    print(
        f"  Estimating a text: modaudit {ours.seconds[DEFAULT].mean():.2f} s at its default, "
        f"ShaplEIG {peers['shapiq ShaplEIG'].seconds[-1].mean():.0f} s at its largest",
        flush=True,
    )
    return curves


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--moderators", nargs="+", choices=MODERATORS, default=list(MODERATORS))
    parser.add_argument("--plot", default=CACHE / "explain-queries.png")
    arguments = parser.parse_args()
    print(f"shap {version('shap')}, shapiq {version('shapiq')}")
    plot({moderator: compare(moderator) for moderator in arguments.moderators}, arguments.plot)
    print(f"\nPlot: {arguments.plot}")


if __name__ == "__main__":
    main()
