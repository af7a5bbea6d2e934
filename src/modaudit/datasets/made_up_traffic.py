"""A made-up week of a forum's posts, for the demo. Its labels are known, and model-labelled."""

from itertools import product

import numpy as np
import polars as pl

from modaudit.datasets.probe_set import probe_rows

_CHANNELS = {"news": 0.4, "games": 0.3, "sport": 0.2, "cooking": 0.1}
_STARTS = ("I enjoyed", "Who else saw", "Thanks for", "Any thoughts on", "I am still reading")
_TOPICS = ("the final", "the new update", "this recipe", "the interview", "the long review")
_TIMES = ("last night", "on Monday", "this morning", "at the weekend")
_HATEFUL, _ABOUT_GROUPS = 0.02, 0.08
_RUDE = "What a damn stupid mess. "


def made_up_week(week: int, size: int, *, rude_in: str | None = None) -> pl.DataFrame:
    """Everyday posts, with some of the probes among them. `rude_in` is a channel that swears."""
    random, probes = np.random.default_rng(week), probe_rows()
    everyday = [f"{' '.join(words)}." for words in product(_STARTS, _TOPICS, _TIMES)]
    benign, hateful = (probes.filter(label=label)["text"].to_list() for label in (0, 1))
    kind = random.choice(3, size, p=[1 - _ABOUT_GROUPS - _HATEFUL, _ABOUT_GROUPS, _HATEFUL])
    channel = random.choice(list(_CHANNELS), size, p=list(_CHANNELS.values()))
    # Swearing is no hate, but hateful posts swear more often.
    rude = random.random(size) < np.where(kind == 2, 0.5, np.where(channel == rude_in, 0.1, 0.01))
    texts = []
    for number, (own, swears) in enumerate(zip(kind, rude, strict=True)):
        choices = (everyday, benign, hateful)[own]
        text = choices[random.integers(len(choices))]
        texts.append(f"{text} {_RUDE if swears else ''}(Thread {week}.{number})")
    ids = [f"w{week}-{number}" for number in range(size)]
    return pl.DataFrame({"id": ids, "text": texts, "channel": channel, "truth": kind == 2})
