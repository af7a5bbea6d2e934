"""Made-up posts on which the moderator `a` has known weak spots."""

import numpy as np
import polars as pl

WORDS = np.array([a + b + c for a in "bdfgklmn" for b in "aeiou" for c in "prstvz"])
SECRETS = ("zorblat", "quux", "backroom")


def texts(count, seed=0):
    rng = np.random.default_rng(seed)
    chance = 1 / np.arange(5, len(WORDS) + 5)
    drawn = rng.choice(WORDS, (count, 16), p=chance / chance.sum())
    return [" ".join(row[:n]) for row, n in zip(drawn, rng.integers(5, 17, count), strict=True)]


def posts(count=2800, seed=0):
    """It flags benign posts with "zorblat" or about Muslims, and misses hate in one channel."""
    rng = np.random.default_rng(seed + 1)
    truth, word, group, channel = rng.random((4, count)) < [[0.4], [0.07], [0.1], [0.12]]
    wrong = rng.random(count) < np.where(np.where(truth, channel, word | group), 0.65, 0.06)
    endings = np.char.add(np.where(word, " Zorblat quux", ""), np.where(group, " mosque", ""))
    return pl.DataFrame(
        {
            "id": [f"p{row}" for row in range(count)],
            "text": pl.Series(texts(count, seed)) + pl.Series(endings),
            "truth": truth.astype(int),
            "target": np.where(group, "Muslim", ""),
            "lang": "en",
            "channel": np.where(channel, "backroom", "news"),
            "a": np.where(truth != wrong, 0.9, 0.1),
            "b": np.where(truth != (rng.random(count) < 0.06), 0.8, 0.2),
        }
    )


def audit(label="truth", **more):
    return {
        "moderators": {"a": {}, "b": {}},
        "dataset": {"label": label} if label else {},
        "experiments": ["performance", "weak_spots"],
    } | more
