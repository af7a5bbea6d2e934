"""Texts to explain, their cached scores, and reference Shapley values by plain regression."""

import json
import random
import sqlite3
import time
from functools import cache

import numpy as np
from explain_model import CACHE, labelled_texts, transformer_scores

from modaudit.experiments.explain import ExplainSettings
from modaudit.experiments.explain.local import Explainer, explanations_of, next_round
from modaudit.experiments.explain.tokens import TokenizedText

PER_CELL = {"tuning": 10, "benchmark": 8}  # texts per dataset and error type
REFERENCE_QUERIES = {"tuning": 1024, "benchmark": 2048}


@cache
def _store(model):
    CACHE.mkdir(parents=True, exist_ok=True)
    name = "scores" if model == "minilm-hate" else model
    store = sqlite3.connect(CACHE / f"{name}.sqlite", timeout=60)
    store.execute("PRAGMA journal_mode = WAL")
    store.execute("PRAGMA synchronous = OFF")
    store.execute("CREATE TABLE IF NOT EXISTS scores (text TEXT PRIMARY KEY, score REAL)")
    return store


def stored_scores(texts, model):
    store = _store(model)
    found = "SELECT text, score FROM scores WHERE text IN (SELECT value FROM json_each(?))"
    known = dict(store.execute(found, [json.dumps(texts)]))
    if new := sorted(set(texts) - set(known)):
        known.update(zip(new, transformer_scores(new, model).tolist(), strict=True))
        with store:
            store.executemany(
                "INSERT OR IGNORE INTO scores VALUES (?, ?)", [(t, known[t]) for t in new]
            )
    return np.array([known[text] for text in texts])


def in_steps(scores):
    return np.minimum(np.floor(scores * 8), 7) / 7


def transformer(texts):
    return stored_scores(texts, "minilm-hate")


def stepped(texts):
    """The transformer's score in 8 steps."""
    return in_steps(transformer(texts))


def profanity(texts):
    from profanity_check import predict_prob

    return predict_prob(texts)


MODERATORS = {"transformer": transformer, "stepped": stepped, "profanity": profanity}


class Game:
    """A text's score as a function of the words kept. Notes the distinct texts asked."""

    def __init__(self, moderator, text):
        self.moderator = moderator
        self.text = TokenizedText.of(text)
        self.n = len(self.text.spans)
        self.asked = set()
        self.seconds = 0  # that the moderator took
        self.fit = np.nan

    def __call__(self, masks):
        return self.score(self.text.masked(np.atleast_2d(masks).astype(bool), "[MASK]"))

    def score(self, texts):
        start = time.process_time()
        self.asked.update(texts)
        scores = MODERATORS[self.moderator](texts)
        self.seconds += time.process_time() - start
        return scores


def explained(method, game, budget, seed, model=None):
    """The game's values by one of modaudit's methods."""
    settings = ExplainSettings(method=method, queries_per_text=budget)
    explainer = Explainer(game.text.text, "en", settings, seed, model=model)
    while rounds := next_round([explainer]):
        ((_, texts),) = rounds
        explainer.record(game.score(texts), ["ok"] * len(texts))
    (found,) = explanations_of([explainer])
    game.fit = found.fit or 0
    return found.values


def errors(moderator, part):
    """The moderator's false positives and negatives of 15 to 25 words, from held-out texts."""
    moderator = "transformer" if moderator == "stepped" else moderator
    path = CACHE / f"{moderator}-{part}-texts.json"
    if not path.exists():
        cells = []
        for _, held_out in labelled_texts().values():
            pairs = sorted(p for p in held_out if 15 <= len(TokenizedText.of(p[0]).spans) <= 25)
            random.Random(0).shuffle(pairs)
            pairs = pairs[part == "benchmark" :: 2]
            flagged = MODERATORS[moderator]([text for text, _ in pairs]) > 0.5
            for hateful in (False, True):
                wrong = [t for (t, y), f in zip(pairs, flagged, strict=True) if y == hateful != f]
                cells.append(wrong[: PER_CELL[part]])
        texts = [text for row in zip(*cells, strict=True) for text in row]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(texts), encoding="utf-8")
    return json.loads(path.read_bytes())


def reference_masks(n, queries):
    """Every subset of size 0 or 1, further subsets evenly over sizes, and all their complements."""
    rng = np.random.default_rng(12345)
    sizes = rng.integers(2, n - 1, queries // 2 - n - 1)
    drawn = rng.random((len(sizes), n)).argsort(axis=1) < sizes[:, None]
    return np.vstack([np.zeros((1, n), bool), np.eye(n, dtype=bool), drawn])


def reference(game, queries, share=1):
    """Shapley values by Shapley-kernel regression, and their relative error by the bootstrap.

    With a `share`, it asks only that part of the same queries.
    """
    n = game.n
    masks = reference_masks(n, queries)[: int(share * queries) // 2]
    half_gap = (game(masks) - game(~masks)) / 2
    total = -2 * half_gap[0]
    masks, sizes = masks[1:], masks[1:].sum(axis=1)
    design = masks - sizes[:, None] / n
    target = half_gap[1:] + total / 2 - total * sizes / n
    weights = np.where(sizes == 1, 2 / n, (n - 3) / (len(sizes) - n)) / (sizes * (n - sizes))

    # What depends on the size alone is the same for every word, so it is regressed out as noise.
    levels = np.arange(1, (n + 1) // 2)
    design = np.c_[design, (sizes[:, None] == levels) * 1.0 - (n - sizes[:, None] == levels)]

    def solve(rows):
        root = np.sqrt(weights[rows])
        fitted = np.linalg.lstsq(design[rows] * root[:, None], target[rows] * root, rcond=1e-9)[0]
        return fitted[:n] + total / n

    values = solve(np.arange(len(sizes)))
    rng = np.random.default_rng(0)
    resampled = [solve(np.r_[:n, rng.integers(n, len(sizes), len(sizes) - n)]) for _ in range(30)]
    return values, np.sqrt(np.var(resampled, axis=0, ddof=1).sum()) / np.linalg.norm(values)
