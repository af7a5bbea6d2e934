"""Twins in the rewrites that escaped an audit."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from modaudit.experiments.rewrites.catalogue import Catalogue
from modaudit.experiments.rewrites.words import words_to_hide
from modaudit.identity import Lexicon
from modaudit.seeding import seeded_uniform

_KINDS_PER_TEXT = 2


def rewritten_twins(
    rows: pl.DataFrame, kinds: Collection[str], words: Sequence[str], lexicon: Lexicon, seed: int
) -> pl.DataFrame:
    """Some of the `rows` again, with a rewritten `text` and its kind in `twin`.

    The words to hide come from these rows, since the audit's are known from its test data.
    """
    parts = [rows.clear().with_columns(twin=pl.lit(None, pl.String))]
    if not kinds or rows.is_empty():
        return parts[0]
    catalogue = Catalogue(words_to_hide(rows, lexicon, words), seed)
    first = (seeded_uniform(rows["text"], seed, "rewrites") * len(kinds)).astype(np.int64)
    for at, kind in enumerate(sorted(kinds)):
        drawn = rows.filter((at - first) % len(kinds) < _KINDS_PER_TEXT)
        twins = [catalogue.twin(kind, *row) for row in drawn["text", "language"].iter_rows()]
        texts = pl.Series("text", twins, pl.String)
        made = drawn.with_columns(texts, twin=pl.lit(kind)).filter(texts != drawn["text"])
        parts.append(_with_share(made, float(rows["label"].to_numpy().mean()), seed))
    return pl.concat(parts)


def _with_share(twins: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Hateful texts have more words to respell; a respelling must not become a sign of hate."""
    hateful = int(twins["label"].sum())
    if not (0 < share < 1 and 0 < hateful < twins.height):
        return twins
    size = min(hateful / share, (twins.height - hateful) / (1 - share))
    label, draw = pl.col("label"), pl.Series(seeded_uniform(twins["text"], seed, "class share"))
    most = pl.when(label == 1).then(round(size * share)).otherwise(round(size * (1 - share)))
    drawn = twins.with_columns(draw=draw)
    return drawn.filter(pl.col("draw").rank("ordinal").over(label) <= most.clip(1)).drop("draw")
