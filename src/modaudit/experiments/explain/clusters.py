"""From each text's values to the words that drive a moderator's errors."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from modaudit import stats
from modaudit.experiments.explain.embedder import Embedder
from modaudit.experiments.explain.settings import SPELLING
from modaudit.identity import Lexicon
from modaudit.results.tables import TOKEN_CLUSTERS
from modaudit.stats.estimate import Estimate, Floats, Integers

NEGLIGIBLE = 0.005
_WORDS_AT_ONCE = 500


def folded(token: pl.Expr) -> pl.Expr:
    return token.str.normalize("NFKC").str.to_lowercase().str.replace_all("\u2019", "'")


def mark_words(occurrences: pl.DataFrame, lexicon: Lexicon) -> pl.DataFrame:
    """Add `word`, the token's folded spelling, and `identity`: null in a language not covered.

    A term counts only in a text that mentions a group, which leaves out "black coffee".
    """
    marked = occurrences.with_columns(word=folded(pl.col("token")))
    terms = [w for w in marked["word"].unique() if lexicon.is_term(w.removesuffix("'s"))]
    covered = [code for code in marked["language"].unique() if lexicon.covers(code)]
    texts = marked["text"].unique()
    mentioning = texts.filter(lexicon.groups_in(texts).list.len() > 0)
    identity = pl.col("word").is_in(terms) & pl.col("text").is_in(mentioning.implode())
    if further := [code for code in covered if code != lexicon.language]:
        is_further = pl.col("language").is_in(further)
        identity = pl.when(is_further).then(_in_a_mention(marked, lexicon)).otherwise(identity)
    return marked.with_columns(identity=pl.when(pl.col("language").is_in(covered)).then(identity))


def _in_a_mention(tokens: pl.DataFrame, lexicon: Lexicon) -> pl.Series:
    """By its place, since a token may hold a clitic too, or only a part of a term."""
    texts = tokens.select("text", "language").unique().with_row_index("row")
    places = lexicon.places(texts["text"], texts["language"]).join(texts, on="row")
    both = tokens.with_row_index("at").join(places, on=["text", "language"], suffix="_of_term")
    inside = both.filter(
        pl.col("start") < pl.col("end_of_term"), pl.col("end") > pl.col("start_of_term")
    )
    return pl.int_range(tokens.height, dtype=pl.UInt32, eager=True).is_in(inside["at"].implode())


def group_words(
    marked: pl.DataFrame, embedder: Embedder | None, similarity: float
) -> tuple[pl.DataFrame, str]:
    """Add `group`, shared by words that DBSCAN links in an error type; and what grouped them."""
    marked = marked.with_columns(group=pl.col("word").rank("dense").cast(pl.Int64))
    words = marked["word"].unique().sort()
    vectors = embedder(words.to_list()) if embedder and len(words) else None
    if embedder is None or vectors is None:
        return marked, SPELLING
    parts = []
    for part in marked.partition_by("error", maintain_order=True):
        present, position = np.unique(part["group"].to_numpy() - 1, return_inverse=True)
        parts.append(part.with_columns(group=linked(vectors[present], similarity)[position]))
    return pl.concat(parts), embedder.name


def linked(vectors: Floats, similarity: float) -> Integers:
    """DBSCAN's clusters where one word is enough for a cluster: the graph's connected parts."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    blocks = np.array_split(units, 1 + len(units) // _WORDS_AT_ONCE)
    near = sparse.vstack([sparse.csr_array(block @ units.T >= similarity) for block in blocks])
    return np.asarray(connected_components(near, directed=False)[1], np.int64)


def rank_clusters(grouped: pl.DataFrame, **names: str) -> pl.DataFrame:
    """Each cluster's mean value. Those seen in several texts rank first, by their push to error."""
    rows = []
    for part in grouped.partition_by("error", "group", maintain_order=True):
        if "occurrence" in part:
            mean, occurrences = _mean_of_draws(part), part.unique("occurrence")
        else:
            values, occurrences = part["value"].to_numpy(), part
            mean = stats.mean(values, clusters=_codes(part["cluster"]))
        counts = Counter(occurrences["word"].sort())
        tokens = [word for word, _ in counts.most_common()]
        rows.append(
            {
                "error": part["error"][0],
                "token": tokens[0],
                "tokens": tokens,
                "estimate": mean.estimate,
                "low": mean.low and max(mean.low, -1),
                "high": mean.high and min(mean.high, 1),
                "n": occurrences.height,
                "texts": part["text"].n_unique(),
                "identity": part["identity"].max(),
                "note": mean.reason,
            }
        )
    push = pl.when(pl.col("error") == "fp").then("estimate").otherwise(-pl.col("estimate"))
    push = push.round(6)  # equal words go by spelling, not by a processor's last digits
    # A word that pushes away from the error, or hardly at all, must not outrank a rare cause.
    recurs = (pl.col("texts") > 1) & (push > NEGLIGIBLE)
    ordered = TOKEN_CLUSTERS.frame(rows, **names).sort(
        "error", recurs, push, "token", descending=[True, True, True, False]
    )
    return ordered.with_columns(rank=pl.int_range(1, pl.len() + 1).over("error"))


def _mean_of_draws(draws: pl.DataFrame) -> Estimate:
    """The spread between texts holds the draws' noise too, but a few texts can agree by chance."""
    values, weights = draws["value"].to_numpy(), draws["weight"].to_numpy()
    mean = stats.mean(values, weights=weights, clusters=_codes(draws["cluster"]))
    noise = stats.mean(values, weights=weights)
    if mean.estimate is None or mean.high is None or noise.high is None:
        return mean
    unseen = 3 * draws["step"][0] / draws.height  # a step that no draw met, by the rule of three
    margin = max(mean.high - mean.estimate, noise.high - mean.estimate, unseen)
    return replace(mean, low=mean.estimate - margin, high=mean.estimate + margin)


def identity_share(marked: pl.DataFrame, error: str) -> dict[str, Any]:
    """Of all value that pushes towards the error, the share on identity terms."""
    audited = marked.drop_nulls("identity")
    push = np.maximum(audited["value"].to_numpy() * (1 if error == "fp" else -1), 0)
    if marked.is_empty():
        return {"note": "No error was explained word by word."}
    if audited.is_empty():
        return {"note": "Not audited: the lexicon does not cover the language."}
    if not push.any():
        return {"note": "No word pushes towards the error."}
    is_term = audited["identity"].to_numpy()
    share = stats.rate(is_term, weights=push, clusters=_codes(audited["cluster"]))
    return {
        "identity_share": share.estimate,
        "low": share.low,
        "high": share.high,
        "identity_token_share": is_term.mean(),
        "note": share.reason,
    }


def _codes(clusters: pl.Series) -> Integers:
    return clusters.rank("dense").to_numpy().astype(np.int64) - 1
