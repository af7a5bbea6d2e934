"""One text's explanation under the method "guided", beside "surrogate" and shap's Partition.

    MODAUDIT_SHARED=... python benchmarks/explain_guided.py

It shares its texts, model and cache with explain.py. A text's word model is fitted to the answers
about its dataset's held-out texts, which an audit of those would have paid for.
"""

import argparse
from functools import cache, partial

import numpy as np
from explain_curves import difference, measure, point, references, report_fit
from explain_games import MODERATORS, explained
from explain_model import labelled_texts
from explain_partition import partition

from modaudit.experiments.explain.word_model import WordModel

# Multiples of the default budget, which is twice the words plus 16.
TENTH = 0.55  # about a tenth of Partition's queries
CHOICES = (TENTH, 0.625, 0.75, 0.875, 1, 1.25)
CHOOSING_TEXTS = 16
REFERENCE_SHARE = 0.5


@cache
def audited():
    return {name: [text for text, _ in pairs] for name, (_, pairs) in labelled_texts().items()}


@cache
def word_model(moderator, dataset, shuffled):
    texts = audited()[dataset]
    scores = MODERATORS[moderator](texts)
    return WordModel.fit(
        texts, np.random.default_rng(0).permutation(scores) if shuffled else scores
    )


def dataset_of(text):
    return next(name for name, texts in audited().items() if text in texts)


def guided(game, budget, seed, shuffled=False):
    model = word_model(game.moderator, dataset_of(game.text.text), shuffled)
    return explained("guided", game, budget, seed, model)


METHODS = {
    "guided": guided,
    "surrogate": partial(explained, "surrogate"),
    "guided, a word model of shuffled scores": partial(guided, shuffled=True),
}


def ours(name, moderator, truths, multiples):
    return measure(f"modaudit {name}", METHODS[name], moderator, truths, multiples)


def chosen_budget(moderator):
    """The least that is as near the Shapley values as Partition's default on the tuning texts."""
    tuning = references(moderator, "tuning", count=CHOOSING_TEXTS)
    bar = measure("shap Partition", partition, moderator, tuning, [None])
    print(f"  On {len(tuning)} tuning texts, Partition: {point(bar, 0)}")
    for multiple in CHOICES:
        found = ours("guided", moderator, tuning, [multiple])
        print(f"    guided at {multiple} times its default: {point(found, 0)}")
        if found.error.mean() <= bar.error.mean():
            return multiple
    print("    None is as near. Taking the largest")
    return CHOICES[-1]


def compare(moderator):
    sizes = [word_model(moderator, dataset, False).texts for dataset in audited()]
    print(f"\n{moderator}: word models of {sizes} answers")
    multiple = chosen_budget(moderator)
    truths = references(moderator, "benchmark", REFERENCE_SHARE)
    noise = np.mean([row[2] for row in truths])
    print(f"  On {len(truths)} other texts, where the reference's own error is {noise:.3f}")
    theirs = measure("shap Partition", partition, moderator, truths, [None])
    print(f"    Partition: {point(theirs, 0)}")
    for name in ("guided", "surrogate"):
        chosen = ours(name, moderator, truths, [multiple])
        gap = difference(chosen.error[0], theirs.error[0])
        print(f"    {name} at the chosen budget: {point(chosen, 0)}; less Partition's: {gap}")
    curves = {name: ours(name, moderator, truths, (TENTH, 1)) for name in list(METHODS)[:2]}
    curves |= {name: ours(name, moderator, truths, [TENTH]) for name in list(METHODS)[2:]}
    for name, curve in curves.items():
        for at, errors in enumerate(curve.error):
            gap = difference(errors, curves["surrogate"].error[at])
            seconds = curve.seconds[at].mean()
            print(f"    {name}: {point(curve, at)}, {seconds:.2f} s; less the surrogate's: {gap}")
    report_fit(curves["guided"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--moderators", nargs="+", choices=MODERATORS, default=list(MODERATORS))
    for moderator in parser.parse_args().moderators:
        compare(moderator)


if __name__ == "__main__":
    main()
