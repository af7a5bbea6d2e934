"""Which words of like meaning share a high rate, where no one word has the rows to show it.

Each seed word stands for a subject. Its neighbours belong to that with a chance that falls with
their rank, and each one's own rows then speak for or against it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from modaudit.stats.estimate import Floats, Integers, sums

_ODDS_RATIOS = (4.0, 16.0)  # of a subject's rows against the others
_FIRST_CHANCE, _HALVING_RANK, _DECAY = 0.85, 6, 1.5
_TEMPER = 0.7  # a row with two of the words counts twice, so the evidence is overstated
_SHARED = 0.1  # of their neighbours, for two seeds to be on one subject
_LEAST_CHANCE = 0.3


class Subject(NamedTuple):
    words: tuple[int, ...]
    evidence: float  # the best seed's log Bayes factor against no subject
    cost: float  # of naming it among all seeds, in the same unit


def likeliest_subject(neighbours: Integers, hits: Floats, total: Floats, usual: float) -> Subject:
    """`neighbours` has a row a seed, the nearest first. `hits` and `total` are effective counts."""
    prior = _FIRST_CHANCE / (1 + (np.arange(neighbours.shape[1]) / _HALVING_RANK) ** _DECAY)
    rate = expit(logit(usual) + np.log(_ODDS_RATIOS))[:, None]
    by_word = hits * np.log(rate / usual) + (total - hits) * np.log((1 - rate) / (1 - usual))
    belongs = np.log(prior) + by_word[:, neighbours]
    either = np.logaddexp(belongs, np.log1p(-prior))
    evidence = either.sum(axis=2).round(6)
    odds, seed = np.unravel_index(evidence.argmax(), evidence.shape)
    best = evidence[odds, seed]

    alike = np.isin(neighbours, neighbours[seed]).mean(axis=1) >= _SHARED
    say = np.exp(_TEMPER * (evidence[odds] - best)) * alike
    chances = np.exp(belongs[odds] - either[odds]) * say[:, None] / say.sum()
    chance = sums(neighbours.ravel(), chances.ravel(), len(hits))
    words = np.flatnonzero(chance.round(6) > _LEAST_CHANCE)
    cost = np.log(len(neighbours) / (np.exp(evidence[odds] - best) @ alike))
    return Subject(tuple(words.tolist()), float(best), float(cost))
