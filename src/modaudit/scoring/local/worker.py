"""The part of a cluster run that lives on each Dask worker."""

import sys
import threading
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

from modaudit.errors import InputError
from modaudit.moderators.base import Local
from modaudit.scoring.batches import Batch
from modaudit.scoring.local.runner import score_to_blocks
from modaudit.scoring.store.blocks import Block


class ModelPlugin(WorkerPlugin):  # type: ignore[misc]
    """Dask hands it to every worker, even one that joins late. Each builds the moderator once."""

    def __init__(self, moderator: Local[Any]) -> None:
        self._arguments = type(moderator), moderator.name, moderator.settings
        self._key = moderator.store_key()

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()  # a model need not be thread-safe
        self._moderator: Local[Any] | None = None
        if folder := getattr(self._arguments[2], "folder", None):
            _forget_modules_in(folder)

    def score(self, batch: Batch) -> list[Block]:
        with self._lock:
            self._moderator = self._moderator or self._build()
            return score_to_blocks(self._moderator, batch)

    def _build(self) -> Local[Any]:
        kind, name, settings = self._arguments
        moderator = kind(name, settings)
        if moderator.store_key() != self._key:
            raise InputError(
                f'A worker has another version of "{name}" than this machine. Give all workers '
                "the same packages and model files."
            )
        return moderator


def score_batch(plugin: str, batch: Batch) -> list[Block]:
    model: ModelPlugin = get_worker().plugins[plugin]
    return model.score(batch)


def _forget_modules_in(folder: Path) -> None:
    """A worker outlives a run, and must not answer the next with a model since retrained."""
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        file = Path(vars(module).get("__file__") or "") if hasattr(module, "__dict__") else Path()
        own = file == folder / f"{package}.py" or file.is_relative_to(folder / package)
        if own and package != "modaudit":
            del sys.modules[name]
