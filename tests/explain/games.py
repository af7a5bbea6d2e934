"""Made-up moderators, and Shapley values straight from their definition."""

import math
import zlib
from functools import cache
from itertools import combinations

import numpy as np

from modaudit.experiments import explain
from modaudit.experiments.base import Scored
from modaudit.scoring.rule import Rule
from tests.fakes import FakeScorer

RULE = Rule(("score",), 0.5)
EFFECTS = {"zorblax": 3.5, "awful": 1.5, "kind": -1.2, "people": 0.5, "never": -0.4, "are": 0.2}
SENTENCE = "those zorblax people are never kind and not awful today"


def toy_score(text):
    words = [word.strip(".,!").lower() for word in text.split()]
    logit = -2 + sum(EFFECTS.get(word, 0) for word in words)
    logit -= 2 * ("not awful" in text)
    return 1 / (1 + math.exp(-logit))


def hashed(text):
    return zlib.crc32(text.encode()) / 2**32


def scorer_of(score=toy_score, **options):
    return FakeScorer(lambda texts: [score(text) for text in texts], **options)


def explain_one(text, scorer=None, *, rule=RULE, seed=0, **settings):
    settings = explain.ExplainSettings(**settings)
    return explain.explain_text(scorer or scorer_of(), rule, text, "en", settings, seed)


def scored_by(scorer, corpus):
    answers = scorer.score(corpus.rows, "test")
    rows = corpus.rows.hstack(RULE.apply(answers)).with_columns(evaluated=True)
    return Scored(scorer.name, corpus, RULE, answers, rows, corpus.design)


@cache
def brute_force(text, score=toy_score, mask="[MASK]"):
    words = text.split()
    n = len(words)

    def worth(kept):
        return score(" ".join(word if i in kept else mask for i, word in enumerate(words)))

    values = np.zeros(n)
    for i in range(n):
        for size in range(n):
            weight = math.factorial(size) * math.factorial(n - size - 1) / math.factorial(n)
            for others in combinations(set(range(n)) - {i}, size):
                values[i] += weight * (worth({*others, i}) - worth(others))
    return values


def relative_error(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(truth)
