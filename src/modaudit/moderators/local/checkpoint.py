"""A transformers sequence classifier, by hub name or folder: its version, labels and logits."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationInfo, field_validator

from modaudit.errors import InputError, require
from modaudit.moderators.base import Answer, ModeratorSettings

_FALLBACK_TOKENS = 512
_TOKENS_A_BATCH = {"cpu": 1024, "other": 16_384}


class CheckpointSettings(ModeratorSettings):
    model: str
    revision: str | None = None
    device: str | None = None

    @field_validator("model")
    @classmethod
    def _folder_beside_audit_file(cls, model: str, info: ValidationInfo) -> str:
        folder = Path((info.context or {}).get("folder", ""), model).expanduser()
        return str(folder.absolute()) if folder.is_dir() else model


class Checkpoint:
    """Each part is loaded when first used, so that a plan never loads the weights."""

    def __init__(self, settings: CheckpointSettings) -> None:
        self._settings = settings
        self._is_folder = Path(settings.model).is_dir()

    @cached_property
    def version(self) -> str:
        """The hub name with its commit, or a hash of the folder's files."""
        if self._is_folder:
            return f"folder sha256:{folder_hash(Path(self._settings.model))}"
        return f"{self._settings.model}@{self._config_file.parent.name}"

    @cached_property
    def config(self) -> dict[str, Any]:
        with self._loading():
            return dict(json.loads(self._config_file.read_bytes()))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """In the order of the logits. transformers leaves its default two out of the file."""
        names = self.config.get("id2label") or {
            index: f"LABEL_{index}" for index in range(self.config.get("num_labels", 2))
        }
        return tuple(str(names[index]) for index in sorted(names, key=int))

    def fits(self, text: str, second: str | None = None) -> bool:
        return within_limit(self._tokenizer, self.most_tokens, text, second)

    @cached_property
    def most_tokens(self) -> int:
        return token_limit(self._tokenizer, self.config.get("max_position_embeddings"))

    def logits(self, texts: Sequence[str], second: str | None = None) -> NDArray[np.float64]:
        """A row for each text, or for each (text, `second`) pair."""
        torch, model = self._library("torch"), self._model
        seconds = None if second is None else [second] * len(texts)
        encoded = self._tokenizer(
            list(texts), seconds, truncation="only_first", max_length=self.most_tokens
        )
        lengths = [len(ids) for ids in encoded["input_ids"]]
        can_pad = self._tokenizer.pad_token is not None and model.config.pad_token_id is not None
        max_tokens = _TOKENS_A_BATCH["cpu" if model.device.type == "cpu" else "other"] * can_pad
        logits = np.empty((len(texts), len(self.labels)))
        with torch.inference_mode():
            for batch in _batches_by_length(lengths, max_tokens):
                rows = {key: [column[row] for row in batch] for key, column in encoded.items()}
                padded = self._tokenizer.pad(rows, padding=can_pad, return_tensors="pt")
                logits[batch] = model(**padded.to(model.device)).logits.cpu().numpy()
        return logits

    def answers(self, categories: Collection[str], scores: NDArray[np.float64]) -> list[Answer]:
        """From a row of scores for each text."""
        rows = (dict(zip(categories, row, strict=True)) for row in scores.tolist())
        return [Answer(row, model=self.version) for row in rows]

    @cached_property
    def _config_file(self) -> Path:
        if self._is_folder:
            return Path(self._settings.model) / "config.json"
        hub = self._library("huggingface_hub")
        name, revision = self._settings.model, self._settings.revision
        with self._loading():
            # The cached commit comes first, so that a model cannot change under a resumed audit.
            cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hub.hf_hub_download(name, "config.json", revision=revision))

    @cached_property
    def _tokenizer(self) -> Any:
        return self._pretrained(self._library("transformers").AutoTokenizer)

    @cached_property
    def _model(self) -> Any:
        torch, transformers = self._library("torch"), self._library("transformers")
        transformers.logging.disable_progress_bar()
        model, found = self._pretrained(
            transformers.AutoModelForSequenceClassification,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if found["missing_keys"]:
            raise InputError(
                f"{self._settings.model} has no trained classification head, so its scores would "
                "be random. Choose a model that was fine-tuned for text classification."
            )
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        device = self._settings.device or accelerator or "cpu"
        try:
            return model.to(device).eval()
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f'Cannot run {self._settings.model} on the device "{device}": {error}. '
                'Set device = "cpu", or install a build of PyTorch for that device.'
            ) from error

    def _pretrained(self, loader: Any, **options: Any) -> Any:
        commit = None if self._is_folder else self._config_file.parent.name
        with self._loading():
            return loader.from_pretrained(
                self._settings.model, revision=commit, trust_remote_code=False, **options
            )

    def _library(self, module: str) -> Any:
        return require(module, extra="models", feature=f'The kind "{self._settings.kind}"')

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the hub, its HTTP client and each weight format have their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f'Cannot load the model "{self._settings.model}": {cause} Give the name of a text '
                "classifier on huggingface.co (set HF_TOKEN if it is gated), or the folder that "
                "save_pretrained wrote for both model and tokenizer."
            ) from error


def token_limit(tokenizer: Any, positions: int | None) -> int:
    stated: int = tokenizer.model_max_length
    positions = positions or _FALLBACK_TOKENS
    # A tokenizer with no stated limit gives 1e30. RoBERTa models reserve two positions.
    return stated if stated <= positions else positions - 2


def within_limit(tokenizer: Any, limit: int, text: str, second: str | None = None) -> bool:
    # Tokenizing is slow, and a text has hardly more tokens than bytes.
    if len((text + (second or "")).encode()) < limit - 8:
        return True
    return len(tokenizer(text, second, verbose=False)["input_ids"]) <= limit


def _batches_by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Positions of texts of similar length, so that little of a batch is padding."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > max_tokens:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def folder_hash(folder: Path) -> str:
    """Subfolders, such as a trainer's checkpoints, are not part of the model."""
    whole = hashlib.sha256()
    for name in sorted(path.name for path in folder.glob("[!.]*") if path.is_file()):
        with (folder / name).open("rb") as file:
            whole.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:32]
