"""Pinned files: fetched once, checked against their hash, and kept in the user's cache."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from modaudit import limits
from modaudit.errors import InputError

Progress = Callable[[str, int, int | None], None]  # file name, bytes so far, bytes in all

GITHUB = "https://raw.githubusercontent.com"
HUGGING_FACE = "https://huggingface.co"
_CHUNK_BYTES = 256 * 1024
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PinnedFile:
    url: str
    sha256: str
    also_at: str = ""  # where else a person can get it

    @property
    def name(self) -> str:
        return urlsplit(self.url).path.rpartition("/")[2]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(file: PinnedFile, *, offline: bool = False, progress: Progress | None = None) -> Path:
    import pooch

    cache = Path(os.environ.get("MODAUDIT_CACHE") or pooch.os_cache("modaudit")).expanduser()
    path = cache / file.sha256[:12] / file.name

    def failure(cause: str) -> InputError:
        other = f" or from {file.also_at}" if file.also_at else ""
        return InputError(
            f"Cannot download {file.name}: {cause}. Get it from {file.url}{other}, and name it in "
            f'the dataset\'s settings: path = "{file.name}".'
        )

    is_hub = file.url.startswith(HUGGING_FACE + "/")
    token = os.environ.get("HF_TOKEN", "").strip() if is_hub else ""
    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressBar(file.name, progress, failure),
        chunk_size=_CHUNK_BYTES,
        timeout=_TIMEOUT_SECONDS,
        headers={"Authorization": f"Bearer {token}"} if token else {},
    )
    pooch.get_logger().setLevel("WARNING")
    try:
        if path.is_file() and sha256_of(path) == file.sha256:
            return path
        if offline:
            raise failure("this run is offline, and the file is not in the cache")
        pooch.retrieve(file.url, f"sha256:{file.sha256}", path.name, path.parent, None, downloader)
    except OSError as error:  # the HTTP client's errors are of this kind too
        raise failure(_cause(error, cache)) from None
    except ValueError:
        raise failure(
            "what arrived is not the pinned file (a login page, or a new version)"
        ) from None
    return path


def _cause(error: OSError, cache: Path) -> str:
    """In our own words, since the client's may quote a header that holds the token."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return "it needs a login (for Hugging Face, accept the terms there and set HF_TOKEN)"
    if status:
        return f"the server answered with status {status}"
    if error.strerror:
        return f"{error.strerror} in {cache} (MODAUDIT_CACHE names another folder)"
    return f"the connection failed ({type(error).__name__})"


@dataclass
class _ProgressBar:
    """The progress bar that pooch expects. It also ends a download that has no end."""

    name: str
    progress: Progress | None
    failure: Callable[[str], InputError]
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        if max(self.done, self.total) > limits.DATA_FILE_BYTES:
            raise self.failure(f"it is over {limits.DATA_FILE_BYTES // limits.GIB} GiB, the limit")
        if self.progress:
            self.progress(self.name, min(self.done, self.total or self.done), self.total or None)

    def reset(self) -> None:
        self.total, self.done = self.total or self.done, 0

    def close(self) -> None:
        if self.progress:
            self.progress(self.name, self.total, self.total)
