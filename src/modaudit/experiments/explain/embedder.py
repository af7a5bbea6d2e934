"""Word vectors from a sentence-embedding model, loaded on first use."""

import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
import polars as pl

from modaudit.experiments.explain.settings import SPELLING, ExplainSettings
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
            vectors = []
            for start in range(0, len(words), _BATCH):
                inputs = tokenizer(
                    list(words[start : start + _BATCH]),
                    padding=True,
                    truncation=True,
                    max_length=_MOST_PIECES,
                    return_tensors="pt",
                )
                present = inputs["attention_mask"][..., None]
                summed = (model(**inputs).last_hidden_state * present).sum(1)
                vectors.append((summed / present.sum(1)).double().numpy())
        return np.vstack(vectors)


def load_embedder(settings: ExplainSettings, offline: bool) -> Embedder | None:
    """None where words group by spelling: by the setting, or for want of the extra `models`."""
    if settings.embedder == SPELLING or not (find_spec("torch") and find_spec("transformers")):
        return None
    return _MeanOfLastLayer(settings.embedder, offline)


class LoggedEmbedder:
    """Gives each word one vector for the whole run, and keeps it. A bundle has no `inner`."""

    def __init__(self, name: str, inner: Embedder | None, log: pl.DataFrame | None = None) -> None:
        self.name, self._inner, self._lock = name, inner, threading.Lock()
        self._vectors: dict[str, Floats] = {}
        if log is not None:
            self._vectors.update(zip(log["word"], log["vector"].to_numpy(), strict=True))

    def __call__(self, words: Sequence[str]) -> Floats | None:
        with self._lock:
            if new := [word for word in words if word not in self._vectors]:
                if self._inner is None or (vectors := self._inner(new)) is None:
                    return None
                self._vectors.update(zip(new, vectors.astype(np.float32), strict=True))
            return np.array([self._vectors[word] for word in words], dtype=np.float64)

    def log(self) -> pl.DataFrame | None:
        if not self._vectors:
            return None
        vectors = np.stack([*self._vectors.values()])
        return pl.DataFrame({"word": list(self._vectors), "vector": vectors}).sort("word")
