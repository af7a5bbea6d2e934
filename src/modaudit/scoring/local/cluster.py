"""Running a local moderator on Dask workers. Answers come back to the one store."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from modaudit.errors import InputError, ModauditError, StoppedError, require
from modaudit.moderators.base import Local
from modaudit.scoring.batches import Batch
from modaudit.scoring.budget import CapError
from modaudit.scoring.job import Job
from modaudit.scoring.local.runner import LocalAsker, booked_batches
from modaudit.scoring.store.blocks import Block

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 1800  # long enough for a batch system's queue

_TASKS_A_WORKER = 2  # one running and one waiting
_SMALLEST_TASK = 32
_POLL = 0.2


class ClusterAsker(LocalAsker):
    def __init__(self, moderator: Local[Any], address: str) -> None:
        super().__init__(moderator)
        self._distributed = require("distributed", extra="cluster", feature="--cluster")
        self._address = address
        self._client: Any = None
        self._plugin = f"modaudit-{uuid4().hex}"

    def ask(self, job: Job) -> None:
        share = ceil(len(job.queries) / (4 * max(self._workers(), 1)))
        size = min(self.moderator.batch_size, max(share, _SMALLEST_TASK))
        waiting: Iterator[Batch] = booked_batches(job, size)
        running: dict[Any, Batch] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        capped: CapError | None = None
        last_worker = time.monotonic()
        try:
            while not job.context.stopped:
                workers = self._workers()
                try:
                    while len(running) < _TASKS_A_WORKER * max(workers, 1):
                        if (batch := next(waiting, None)) is None:
                            break
                        running[future := self._submit(batch)] = batch
                        future.add_done_callback(finished.put)
                except CapError as error:
                    capped = error
                if not running:
                    break
                last_worker = time.monotonic() if workers else last_worker
                if time.monotonic() - last_worker > WORKERLESS_SECONDS:
                    raise self._stopped("has no workers")
                job.note = None if workers else "waiting for a worker to join the cluster"
                with suppress(Empty):
                    future = finished.get(timeout=_POLL)
                    job.commit(self._result(future))
                    del running[future]
                job.report()
        finally:
            self._cancel(running, job)
        if capped:
            raise capped

    def close(self) -> None:
        if self._client is not None:
            with suppress(Exception):  # the scheduler may be gone
                if self._client.status == "running":
                    self._client.unregister_worker_plugin(self._plugin)
            self._client.close()
            self._client = None

    def _blocks(self, batch: Batch) -> Sequence[Block]:
        return self._result(self._submit(batch))

    def _cancel(self, running: dict[Any, Batch], job: Job) -> None:
        for future, batch in running.items():
            if future.status == "finished":
                job.commit(self._result(future))
            else:
                job.account.refund(batch, unsent=True)
                future.release()

    def _connected(self) -> Any:
        from modaudit.scoring.local.worker import ModelPlugin

        if self._client is None:
            try:
                self._client = self._distributed.Client(
                    self._address, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {self._address} ({error}). Start one with "
                    "`dask scheduler`, and give the address that it prints."
                ) from None
            try:
                self._client.register_plugin(ModelPlugin(self.moderator), name=self._plugin)
            except Exception as error:
                raise InputError(
                    f'"{self.moderator.name}" cannot be sent to the cluster ({error}). Install the '
                    "same modaudit on the scheduler and every worker, and name a function as "
                    '"module:name".'
                ) from None
        return self._client

    def _workers(self) -> int:
        client = self._connected()
        with suppress(OSError):
            if client.status == "running":
                return len(client.nthreads())
        raise self._stopped("lost its scheduler")

    def _submit(self, batch: Batch) -> Any:
        from modaudit.scoring.local.worker import score_batch

        return self._connected().submit(score_batch, self._plugin, batch, pure=False)

    def _result(self, future: Any) -> Sequence[Block]:
        try:
            blocks: Sequence[Block] = future.result()
        except ModauditError:
            raise
        except self._distributed.KilledWorker:
            raise self._stopped("lost several workers to one batch; they may lack memory") from None
        except Exception as error:
            raise self._stopped(f"failed ({type(error).__name__}: {error})") from None
        return blocks

    def _stopped(self, what: str) -> StoppedError:
        return StoppedError(
            f"The cluster at {self._address} {what}. Fix that and run the same command again."
        )
