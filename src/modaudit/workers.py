"""Other processes that share this one's computing, on the machine's other cores.

Each is a fresh interpreter, so it needs no main guard and works from a notebook. This process
computes too, never waits for one to start, and does again whatever one fails at. So a result
does not depend on who computed it, and neither does an error.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_MOST_WORKERS = 3  # each takes about 300 MB
_WORTH_STARTING = 2.0  # seconds of work done; a worker takes about that long to start
# Imported before a worker takes its first job, so that nobody waits for them.
_MODULES = ("modaudit.audit.runner", "matplotlib.backends.backend_pdf")
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# A worker finds the same modules as this process, and leaves Ctrl-C to it.
_PROGRAM = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from modaudit.workers import serve; serve()"
)


class _Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    outcome: Future[Any]


class _Pool:
    def __init__(self) -> None:
        self.batches: SimpleQueue[list[_Job] | None] = SimpleQueue()
        self.seconds = 0.0  # that this process has computed for
        self.started = False
        self._lock = threading.Lock()
        self.workers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []

    def start(self) -> None:
        from joblib import cpu_count  # knows a container's limits

        with self._lock, suppress(OSError):
            wanted = 0 if self.started else min(cpu_count(True) - 1, _MOST_WORKERS)
            self.started = True
            for _ in range(wanted):
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | _ONE_THREAD,
                )
                thread = threading.Thread(target=self._feed, args=(process,), daemon=True)
                self.workers.append((process, thread))
                thread.start()

    def stop(self) -> None:
        with self._lock:
            self.started = True
        for process, _ in self.workers:
            process.kill()
            self.batches.put(None)
        for _, thread in self.workers:
            thread.join()

    def _feed(self, process: subprocess.Popen[bytes]) -> None:
        def ask(message: object) -> Any:
            assert process.stdin and process.stdout
            process.stdin.write(pickle.dumps(message))
            process.stdin.flush()
            return pickle.load(process.stdout)

        with suppress(Exception), process:
            ask(sys.path)
            for job in self._jobs():
                if job.outcome.set_running_or_notify_cancel():
                    try:
                        job.outcome.set_result(ask(job[:2]))
                    except Exception as error:
                        job.outcome.set_exception(error)
                        raise

    def _jobs(self) -> Iterator[_Job]:
        """From the end of each batch, since this process works from its start."""
        while (batch := self.batches.get()) is not None:
            with suppress(IndexError):
                while True:
                    yield batch.pop()


_pool: _Pool | None = None


@contextmanager
def sharing(*, at_once: bool = False) -> Iterator[None]:
    """Lets `starmap` use workers. None outlives the block.

    They start when there is enough work to pay for that, unless the caller knows there will be.
    """
    global _pool
    if _pool:
        yield
        return
    _pool = pool = _Pool()
    try:
        if at_once:
            pool.start()
        yield
    finally:
        _pool = None
        pool.stop()


def are_started() -> bool:
    return bool(_pool and _pool.workers)


def starmap(function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> Iterator[T]:
    """The results in order. `function` may get copies of its arguments."""
    if (pool := _pool) is None or len(calls) < 2:
        yield from (function(*arguments) for arguments in calls)
        return
    jobs = [_Job(function, arguments, Future()) for arguments in calls]
    offered = jobs.copy()
    for _ in range(_MOST_WORKERS):
        pool.batches.put(offered)
    began = time.thread_time()
    try:
        for job in jobs:
            if not job.outcome.cancel():
                while wait([job.outcome], timeout=0.2).not_done:  # Windows cannot interrupt a wait
                    pass
            is_done = not (job.outcome.cancelled() or job.outcome.exception())
            yield job.outcome.result() if is_done else function(*job.arguments)
            if pool.seconds + time.thread_time() - began > _WORTH_STARTING:
                pool.start()
    finally:
        pool.seconds += time.thread_time() - began
        offered.clear()


def collect_less_often() -> None:
    """For a process of our own. By default, Python spends a tenth of an audit seeking garbage."""
    gc.set_threshold(100_000)


def serve() -> None:
    """A worker's life. It ends with its first error, or with the process that started it."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    collect_less_often()
    for name in _MODULES:
        import_module(name)
    result = None
    while True:
        replies.write(pickle.dumps(result))
        replies.flush()
        function, arguments = pickle.load(sys.stdin.buffer)
        result = function(*arguments)
