"""The words behind a moderator's errors: by the paper's method, and by a costly reference.

Neither uses modaudit's estimators. Both cut texts into its words, and rank them by its rule.
"""

import random
import unicodedata
from collections import defaultdict
from functools import cache, partial

import numpy as np
from explain_games import Game
from whole_audit_setup import MODERATORS, TOP, datasets, kept

from modaudit import datasets as corpora
from modaudit.experiments.explain.tokens import TokenizedText
from modaudit.identity import Lexicon

SIGNS = {"fp": 1, "fn": -1}  # of a value that pushes towards the error
BASELINE_TEXTS = 100  # of each dataset and error type: modaudit's default of 200 a dataset
BASELINE_POOL = 200  # every seed draws them from one random pool, since each takes 300 queries
ORDERS = 2  # random orders of each error's words, each with its reverse
CONTENDERS = 100
SUBSETS = 96  # for each contender, each with its complement


@cache
def errors(moderator, dataset):
    """{error type: its texts, in a random order}, but for those too long to explain by words."""
    settings = corpora.parse_settings(dataset, datasets("all")[dataset])
    rows = corpora.load(dataset, settings, lexicon=Lexicon.load(None), seed=0).rows
    texts, labels = rows["text"].to_list(), rows["label"].to_list()
    found = {error: [] for error in SIGNS}
    for text, hateful, score in zip(texts, labels, MODERATORS[moderator](texts), strict=True):
        if (score > 0.5) != bool(hateful):
            cut = TokenizedText.of(text)
            if len(cut.spans) and not cut.by_phrases:
                found["fn" if hateful else "fp"].append(cut)
    for each in found.values():
        random.Random(0).shuffle(each)
    return found


def _occurrences(texts):
    """{word: [(text, position)]} for the words of more than one text."""
    places = defaultdict(list)
    for number, text in enumerate(texts):
        for position, token in enumerate(text.tokens):
            word = unicodedata.normalize("NFKC", token).lower().replace("\u2019", "'")
            places[word].append((number, position))
    return {w: at for w, at in places.items() if len({texts[n].text for n, _ in at}) > 1}


def _ranked(means, error):
    return sorted(means, key=lambda word: (-round(SIGNS[error] * means[word], 6), word))


def ranking(texts, values, error):
    """By the mean value of a word's occurrences, those first that push most towards the error."""
    places = _occurrences(texts)
    return _ranked({w: np.mean([values[n][p] for n, p in at]) for w, at in places.items()}, error)


class _Game(Game):
    def score(self, texts):
        self.asked.update(texts)
        return MODERATORS[self.moderator](texts)


def _partition_pool(moderator, dataset):
    from explain_partition import partition

    pool = {}
    for error, texts in errors(moderator, dataset).items():
        games = [_Game(moderator, text.text) for text in texts[:BASELINE_POOL]]
        pool[error] = [
            (game.text, partition(game, batch_size=20), game.asked)  # the paper's batches
            for game in games
            if game.n > 1
        ]
    return pool


def baseline_words(moderator, dataset, seeds):
    """For each seed, {error type: the top words} by Partition, and the texts that it asks."""
    pool = kept(f"partition/{moderator}-{dataset}", partial(_partition_pool, moderator, dataset))
    for seed in seeds:
        top, asked = {}, set()
        for error, explained in pool.items():
            drawn = random.Random(seed).sample(explained, min(BASELINE_TEXTS, len(explained)))
            texts, values, queries = zip(*drawn, strict=True)
            top[error] = ranking(texts, values, error)[:TOP]
            asked.update(*queries)
        yield top, asked


def _scores(moderator, queries, asked):
    """`queries` holds a text and its masks. One array of scores for each."""
    texts = [masked for text, masks in queries for masked in text.masked(masks, "[MASK]")]
    asked.update(map(hash, texts))
    ends = np.cumsum([len(masks) for _, masks in queries])
    return np.split(MODERATORS[moderator](texts), ends[:-1])


def _by_permutations(moderator, texts, asked):
    """Shapley values: what each word adds, as the words appear in a random order or its reverse."""
    rng, turns, queries = np.random.default_rng(1), [], []
    for text in texts:
        n = len(text.spans)
        drawn = rng.random((ORDERS, n)).argsort(axis=1)
        turns.append(np.vstack([drawn, n - 1 - drawn]))
        queries.append((text, (turns[-1][:, None] < np.arange(n + 1)[:, None]).reshape(-1, n)))
    return [
        np.take_along_axis(np.diff(scores.reshape(len(turn), -1)), turn, axis=1).mean(axis=0)
        for turn, scores in zip(turns, _scores(moderator, queries, asked), strict=True)
    ]


def _by_subsets(moderator, texts, word, places, half, asked):
    """One word's mean Shapley value, from what it adds to subsets of evenly spread sizes."""
    rng, queries = np.random.default_rng([half, *word.encode()]), []
    count = -(-SUBSETS // 2 // len(places))
    for number, position in places:
        shares = (np.arange(count) + rng.random(count)) / count
        drawn = rng.random((count, len(texts[number].spans))) < shares[:, None]
        masks = np.vstack([drawn, ~drawn] * 2)
        masks[:, position] = np.repeat([True, False], 2 * count)
        queries.append((texts[number], masks))
    added = [np.subtract(*s.reshape(2, -1)).mean() for s in _scores(moderator, queries, asked)]
    return np.mean(added)


def _reference(moderator, dataset):
    found = {}
    for error, texts in errors(moderator, dataset).items():
        asked = set()
        # The steps make a first pass noisy, so the words of the smooth score contend too.
        passes = [moderator, "transformer"] if moderator == "stepped" else [moderator]
        first = [ranking(texts, _by_permutations(each, texts, asked), error) for each in passes]
        places = _occurrences(texts)
        contenders = sorted({word for words in first for word in words[:CONTENDERS]})
        halves = [
            {w: _by_subsets(moderator, texts, w, places[w], half, asked) for w in contenders}
            for half in (0, 1)
        ]
        top = _ranked({w: halves[0][w] + halves[1][w] for w in contenders}, error)[:TOP]
        one, other = (set(_ranked(half, error)[:TOP]) for half in halves)
        found[error] = {
            "top": top,
            "errors": len(texts),
            "queries": len(asked),
            "halves_share": len(one & other),
            "first_pass_ranks": [min(words.index(w) for words in first) + 1 for w in top],
        }
    return found


def reference(moderator, dataset):
    """{error type: its top words over all errors, and how sure that list is}.

    A first pass gives every word of every error a value. The best words are then measured afresh,
    in two independent halves.
    """
    return kept(f"reference/{moderator}-{dataset}", partial(_reference, moderator, dataset))
