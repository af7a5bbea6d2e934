"""Running the methods of many texts, and never twice on the same answers.

A result's key is a hash of the code, the method as it was built, and every mask and score that
it has been given. So whatever changes a result changes its key.
"""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from modaudit import workers
from modaudit.experiments.explain.method import Attribution, Method
from modaudit.experiments.explain.tokens import Masks
from modaudit.scoring.store.cache import CODE, Cache
from modaudit.stats.estimate import Floats

_COMPUTING = threading.Lock()
_thread_pools: Callable[[], Any] = cache(ThreadpoolController)


class Call(NamedTuple):
    name: Literal["next_masks", "attribute"]
    masks: Masks
    scores: Floats


class Fitting:
    """One text's method, which makes up for the calls it was spared once it must compute."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.due: list[Call] = []
        self.key = CODE + joblib.hash(method, "sha1").encode()

    def add(self, call: Call) -> None:
        given = (call.name.encode(), call.masks.tobytes(), call.scores.tobytes())
        self.key = blake2b(b"".join([self.key, *given]), digest_size=24).digest()
        self.due.append(call)


def results(work: Sequence[tuple[Fitting, Call]], kept: Cache | None) -> list[Any]:
    """What each method returns for its call."""
    kept = kept or Cache()
    for fitting, call in work:
        fitting.add(call)
    found = kept.get([fitting.key for fitting, _ in work])
    new: dict[bytes, bytes] = {}
    lacking = {one.key: one for (one, _), known in zip(work, found, strict=True) if not known}
    calls = [(one.method, one.due, CODE) for one in lacking.values()]
    try:
        for one, done in zip(lacking.values(), workers.starmap(_computed, calls), strict=True):
            one.method, new[one.key] = done
            one.due = []
    finally:
        kept.put(new)
    return [
        json.loads(known or new[fitting.key], object_hook=_decoded)
        for (fitting, _), known in zip(work, found, strict=True)
    ]


def _computed(method: Method, calls: Sequence[Call], code: bytes) -> tuple[Method, bytes]:
    """The method after the calls, and the result of the last."""
    assert code == CODE, "modaudit was upgraded before this worker started"
    with _computing():
        returned = [getattr(method, name)(masks, scores) for name, masks, scores in calls]
    return method, json.dumps(returned[-1], default=_encoded).encode()


@contextmanager
def _computing() -> Iterator[None]:
    """One BLAS thread, since more only slow small matrices down.

    That limit and shap's random state belong to the whole process, hence the lock.
    """
    with _COMPUTING, _thread_pools().limit(limits=1, user_api="blas"):
        yield


def _encoded(value: Attribution | np.ndarray) -> dict[str, Any]:
    if isinstance(value, Attribution):
        return {"attribution": vars(value)}
    data = np.packbits(value) if value.dtype == bool else value
    return {"array": data.tobytes().hex(), "dtype": value.dtype.str, "shape": value.shape}


def _decoded(fields: dict[str, Any]) -> Any:
    if "attribution" in fields:
        return Attribution(**fields["attribution"])
    if "array" not in fields:
        return fields
    data, dtype, shape = bytearray.fromhex(fields["array"]), fields["dtype"], fields["shape"]
    if np.dtype(dtype) == bool:
        bits = np.unpackbits(np.frombuffer(data, np.uint8), count=int(np.prod(shape)))
        return bits.astype(bool).reshape(shape)
    return np.frombuffer(data, dtype).reshape(shape)
