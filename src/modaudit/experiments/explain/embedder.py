"""Word vectors from a sentence-embedding model, loaded on first use."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from modaudit.experiments.explain.settings import SPELLING, ExplainSettings
from modaudit.moderators.local.checkpoint import folder_hash
from modaudit.scoring.store.cache import CODE, Cache
from modaudit.stats.estimate import Floats

_BATCH = 128
_MOST_PIECES = 32


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, words: Sequence[str]) -> Floats | None:
        """A vector for each word; None if the model cannot be had."""


class _MeanOfLastLayer:
    def __init__(self, name: str, offline: bool) -> None:
        self.name = name
        self._offline = offline
        self._lock = threading.Lock()

    def key(self, words: Sequence[str]) -> bytes | None:
        """For their vectors in a cache. None until the model is on this machine."""
        from huggingface_hub import try_to_load_from_cache

        model: object = None
        with suppress(OSError, ValueError):
            if (folder := Path(self.name)).is_dir():
                model = folder_hash(folder)
            else:  # the path names the commit
                model = try_to_load_from_cache(self.name, "config.json")
        if not isinstance(model, str):
            return None
        described = repr([model, version("torch"), version("transformers"), *words])
        return blake2b(CODE + described.encode()).digest()

    @cached_property
    def _loaded(self) -> tuple[Any, Any] | None:
        import transformers

        transformers.logging.disable_progress_bar()
        options = {"local_files_only": self._offline}
        try:
            return (
                transformers.AutoTokenizer.from_pretrained(self.name, **options),
                transformers.AutoModel.from_pretrained(self.name, **options).eval(),
            )
        except (OSError, ValueError):
            return None

    def __call__(self, words: Sequence[str]) -> Floats | None:
        import torch

        with self._lock, torch.inference_mode():
            if self._loaded is None:
                return None
            tokenizer, model = self._loaded
            # Words of like length share a batch, so that little of it is padding.
            pieces = tokenizer(list(words), verbose=False)["input_ids"]
            order = np.argsort([*map(len, pieces)], kind="stable")
            vectors = []
            for start in range(0, len(words), _BATCH):
                inputs = tokenizer(
                    [words[at] for at in order[start : start + _BATCH]],
                    padding=True,
                    truncation=True,
                    max_length=_MOST_PIECES,
                    return_tensors="pt",
                )
                present = inputs["attention_mask"][..., None]
                summed = (model(**inputs).last_hidden_state * present).sum(1)
                vectors.append((summed / present.sum(1)).double().numpy())
        return np.vstack(vectors)[order.argsort()]


def load_embedder(settings: ExplainSettings, offline: bool) -> Embedder | None:
    """None where words group by spelling: by the setting, or for want of the extra `models`."""
    if settings.embedder == SPELLING or not (find_spec("torch") and find_spec("transformers")):
        return None
    return _MeanOfLastLayer(settings.embedder, offline)


class LoggedEmbedder:
    """Gives each word one vector for the whole run, and keeps it. A bundle has no `inner`."""

    def __init__(
        self,
        name: str,
        inner: Embedder | None,
        log: pl.DataFrame | None = None,
        kept: Cache | None = None,
    ) -> None:
        self.name, self._inner, self._lock = name, inner, threading.Lock()
        self._kept = kept or Cache()
        self._vectors: dict[str, Floats] = {}
        if log is not None:
            self._vectors.update(zip(log["word"], log["vector"].to_numpy(), strict=True))

    def __call__(self, words: Sequence[str]) -> Floats | None:
        with self._lock:
            key = self._key(words)
            if known := key and self._kept.get([key])[0]:
                rows = np.frombuffer(known, "<f4").reshape(len(words), -1)
                self._vectors = dict(zip(words, rows, strict=True)) | self._vectors
            if new := [word for word in words if word not in self._vectors]:
                if self._inner is None or (vectors := self._inner(new)) is None:
                    return None
                self._vectors.update(zip(new, vectors.astype(np.float32), strict=True))
            found = np.array([self._vectors[word] for word in words], dtype=np.float64)
            if not known and (key := self._key(words)):  # loading may have fetched a newer model
                self._kept.put({key: found.astype("<f4").tobytes()})
            return found

    def _key(self, words: Sequence[str]) -> bytes | None:
        return self._inner.key(words) if isinstance(self._inner, _MeanOfLastLayer) else None

    def log(self) -> pl.DataFrame | None:
        if not self._vectors:
            return None
        vectors = np.stack([*self._vectors.values()])
        return pl.DataFrame({"word": list(self._vectors), "vector": vectors}).sort("word")
