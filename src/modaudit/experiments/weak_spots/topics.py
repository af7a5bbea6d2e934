"""A dataset's topics, from the audit's embedder. They are kept, so that a bundle needs no model."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from modaudit.experiments.explain.embedder import LoggedEmbedder, load_embedder
from modaudit.experiments.explain.settings import SPELLING, ExplainSettings
from modaudit.sampling.spots.conditions import Topics, matrix_of
from modaudit.sampling.spots.topics import (
    COARSE,
    FINE,
    Vectors,
    mean_of_words,
    near_texts,
    near_words,
)
from modaudit.sampling.spots.vocabulary import Terms, Vocabulary
from modaudit.scoring.store.cache import Cache

# A row is a word with its neighbours, or a topic's positions among the searched texts.
TOPICS = pl.Schema({"words": pl.List(pl.String), "rows": pl.List(pl.Int32)})
_MOST_PIECES = 2  # a word that the model cuts into more has no meaning to it
_MOST_WORDS = 15_000
_LETTERS_READ = 300


def topics_of(
    texts: pl.Series,
    vocabulary: Vocabulary,
    explain: ExplainSettings,
    *,
    whole: bool,
    offline: bool,
    seed: int,
    cache: Cache | None = None,
) -> pl.DataFrame:
    """Empty without an embedder. Only with `whole` does the model run on the texts."""
    if explain.embedder == SPELLING or not find_spec("transformers"):
        return TOPICS.to_frame()
    of_texts = _sentence_vectors(texts, explain, offline, cache) if whole else None
    if whole and of_texts is None:
        return TOPICS.to_frame()
    topics = [TOPICS.to_frame()]
    if known := _word_vectors(vocabulary.with_rare_words, explain.embedder, offline):
        words, vectors = known
        common = words.names.is_in(vocabulary.words.names.implode()).arg_true().to_numpy()
        lists = near_words(words.only(common.astype(np.int64)), vectors[common])
        topics += [pl.DataFrame({"words": lists})] if lists else []
        of_texts = mean_of_words(*known) if of_texts is None else of_texts
    if of_texts is not None:
        near = near_texts(of_texts, FINE if whole else COARSE, seed)
        rows = [pl.Series(each, dtype=pl.Int32) for each in near]
        topics.append(pl.DataFrame({"rows": rows}))
    return pl.concat(topics, how="diagonal")


def for_search(topics: pl.DataFrame, words: Terms) -> Topics:
    place = pl.element().cast(pl.Enum(words.names)).to_physical().cast(pl.Int32)
    listed = [each.to_numpy() for each in topics["words"].drop_nulls().list.eval(place)]
    given = [each.to_numpy() for each in topics["rows"].drop_nulls()]
    return Topics(matrix_of(given, words.met.shape[0]), np.array(listed, dtype=np.int64))


def _sentence_vectors(
    texts: pl.Series, explain: ExplainSettings, offline: bool, cache: Cache | None
) -> Vectors | None:
    if (model := load_embedder(explain, offline)) is None:
        return None
    starts = texts.fill_null("").str.head(_LETTERS_READ).to_list()
    if (vectors := LoggedEmbedder(explain.embedder, model, kept=cache)(starts)) is None:
        return None
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), dtype=np.float32)


def _word_vectors(words: Terms, model: str, offline: bool) -> tuple[Terms, Vectors] | None:
    """From the model's first layer, a table that is read in a moment and without PyTorch."""
    from safetensors import safe_open
    from tokenizers import Tokenizer

    pieces_file = _file(model, "tokenizer.json", offline)
    if not (pieces_file and (weights_file := _file(model, "model.safetensors", offline))):
        return None
    with safe_open(weights_file, "np") as weights:
        names = [name for name in weights.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
        if not names or weights.get_slice(names[0]).get_dtype() not in ("F32", "F16"):
            return None
        table = weights.get_tensor(names[0]).astype(np.float32, copy=False)
    tokenizer = Tokenizer.from_file(pieces_file)
    tokenizer.no_padding()
    special = {*tokenizer.get_added_tokens_decoder()}
    order = np.argsort(-words.counts, kind="stable")[:_MOST_WORDS]
    ids = [tokenizer.encode(word, add_special_tokens=False).ids for word in words.names[order]]
    known = [
        at for at, own in enumerate(ids) if 0 < len(own) <= _MOST_PIECES and not special & {*own}
    ]
    if not known:
        return None
    first, last = (table[[ids[at][end] for at in known]] for end in (0, -1))
    return words.only(order[known]), (first + last) / 2


def _file(model: str, name: str, offline: bool) -> str | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if Path(model).is_dir():
        return str(Path(model, name)) if Path(model, name).is_file() else None
    with suppress(OSError, ValueError):
        cached = try_to_load_from_cache(model, name)  # then an audit needs no network at all
        if isinstance(cached, str):
            return cached
        return None if offline else str(hf_hub_download(model, name))
    return None
