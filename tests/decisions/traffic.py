"""Weeks of made-up traffic with known flag rates."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

import modaudit
from modaudit.results import Results
from tests.fakes import make_corpus, make_results


def scores(rng, rates):
    """A score for each post, above 0.5 with the chance given."""
    return expit(1.5 * (ndtri(rates) + rng.standard_normal(len(rates))))


def posts(week, rates, size=500):
    """`rates` has each channel's flag rate, and `size` is one for all or one for each."""
    channel = np.repeat(list(rates), size)
    score = scores(np.random.default_rng(week), np.repeat(list(rates.values()), size))
    texts = [f"post {row} of week {week}" for row in range(len(channel))]
    return pl.DataFrame({"text": texts, "channel": channel, "score": score})


def audited(out=None, *, threshold=0.5, public=False, options=None, **datasets):
    """A real run. Each dataset is a frame with the moderator's `score`."""
    by_text = {t: s for rows in datasets.values() for t, s in rows.select("text", "score").rows()}
    tables = {
        name: {"frame": rows.drop("score"), "slices": ["channel"] * ("channel" in rows.columns)}
        | {key: key for key in ("id", "label", "weight") if key in rows.columns}
        | (options or {})
        for name, rows in datasets.items()
    }
    moderator = {"function": lambda texts: map(by_text.get, texts), "threshold": threshold}
    given = {"experiments": ["performance"], "store": None, "moderators": {"m": moderator}}
    results = modaudit.run(given | {"datasets": tables}, public=public)
    if out:
        results.write(out)
    return results


@cache
def _corpus(week, count):
    return make_corpus([f"post {row} of week {week}" for row in range(count)], name=f"week_{week}")


def simulated(rng, week, rates, size=2000, *, wobble=0.0, views=False):
    """The `items` and `scores` of a week, without the time that a run takes."""
    truth = expit(logit(rates) + wobble * rng.standard_normal(len(rates)))
    results = make_results(
        _corpus(week, size * len(rates)), {"m": scores(rng, np.repeat(truth, size))}
    )
    weight = pl.Series(1 + rng.pareto(1.2, size * len(rates))) if views else pl.lit(1.0)
    channel = (pl.int_range(pl.len()) // size).cast(pl.String)
    items = results["items"].with_columns(slice_channel=channel, weight=weight)
    tables = {"items": items, "scores": results["scores"].with_columns(weight=weight)}
    return Results(tables, results.manifest)
