"""Spreads a training's fits over a Dask cluster. Its workers need no database and no store."""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import cycle
from typing import Any

import joblib

from bunrui.errors import BunruiError, UnavailableError, needs_extra
from bunrui.fitting.executor import Executor, Item, Output, Progress, Shared
from bunrui.numerics.threads import use_threads

with needs_extra("dask", "BUNRUI_DASK_ADDRESS"):
    import dask
    from distributed import Client, Future, KilledWorker, Security, get_worker

_VERSION = version("bunrui")
_GLANCE = 0.1
_PATIENCE_WITHOUT_WORKERS = 20.0
_LONGEST_IDLE_PAUSE = 5
_log = logging.getLogger("bunrui")


@dataclass
class DaskExecutor(Executor):
    address: str
    tls: dict[str, str]
    """The arguments of a `Security`."""
    _client: Any = None
    _shared: dict[int, tuple[object, Any]] = field(default_factory=dict)
    _failure: str = ""

    def is_able(self) -> bool:
        try:
            if self._client is None or self._client.status != "running":
                self._connect()
            self.width = sum(worker["nthreads"] for worker in self._running().values())
        except (OSError, CancelledError, RuntimeError) as error:
            if (failure := str(error.__cause__ or error)) != self._failure:
                _log.warning("Dask: %s", failure)
            self.width, self._failure = 0, failure
        return self.width > 0

    def _workers(self) -> dict[str, Any]:
        """`Client.scheduler_info` would hide a lost scheduler behind its last answer."""
        if (scheduler := self._client.scheduler) is None:
            raise ConnectionError("The scheduler was lost.")
        return self._client.sync(scheduler.identity, n_workers=-1)["workers"]

    def _running(self) -> dict[str, Any]:
        """A worker that is short of memory is paused, and starts no task."""
        return {at: it for at, it in self._workers().items() if it["status"] == "running"}

    def _is_manned(self) -> bool:
        """A paused worker still finishes its fit, which may be what fills its memory."""
        return any(
            worker["status"] == "running" or worker["metrics"]["task_counts"].get("executing")
            for worker in self._workers().values()
        )

    def _connect(self) -> None:
        earlier, self._client = self._client, None
        if earlier is not None:
            with suppress(OSError):
                earlier.close(1)
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        security = Security(**self.tls) if self.tls else None
        self._client = Client(self.address, security=security, timeout=3, set_as_default=False)

    def map(
        self,
        work: Callable[[Shared, Item, Progress], Output],
        shared: Shared,
        items: Sequence[Item],
        begin: Callable[[], Progress],
    ) -> list[Output]:
        futures: list[Future] = []
        try:
            if self._client is None or self._client.status != "running":
                raise ConnectionError
            # As a task and not scattered, so that the scheduler can remake it for a new worker.
            if id(shared) not in self._shared:
                self._shared[id(shared)] = shared, self._submit(_unpack, _pack(shared))
            held = self._shared[id(shared)][1]
            # Left alone, Dask would queue them all on the worker that has the shared data.
            places = cycle((self._least_busy_first() if len(items) > 1 else []) or [None])
            futures = [
                self._submit(_run, held, _pack((work, item)), on=next(places)) for item in items
            ]
            return [self._result(future, begin()) for future in futures]
        except KilledWorker as error:
            detail = "A fit killed each Dask worker that ran it, perhaps for lack of memory."
            raise BunruiError(detail, code="worker_died") from error
        except (OSError, CancelledError) as error:
            raise UnavailableError("The Dask cluster was lost during the training.") from error
        finally:
            for future in futures:
                future.release()

    def _least_busy_first(self) -> list[Any]:
        load = self._client.processing()
        return sorted(self._running(), key=lambda at: len(load.get(at, ())))

    def _submit(self, function: Callable[..., Any], *arguments: Any, on: Any = None) -> Any:
        return self._client.submit(
            function, *arguments, pure=False, workers=on, allow_other_workers=on is not None
        )

    def _result(self, future: Any, progress: Progress) -> Any:
        checked = manned = time.monotonic()
        while True:
            with suppress(TimeoutError):
                if future.exception(_GLANCE) is None or future.done():
                    return future.result()
            progress(0.0)
            if time.monotonic() > checked + 1:
                checked = time.monotonic()
                manned = checked if self._is_manned() else manned
                if checked > manned + _PATIENCE_WITHOUT_WORKERS:
                    raise ConnectionError

    def forget(self) -> None:
        self._shared.clear()


def _pack(value: object) -> bytes:
    """As bytes, Dask neither walks a value for tasks nor unpickles it on the scheduler."""
    return pickle.dumps((_VERSION, pickle.dumps(value, 5)), 5)


def _unpack(packed: bytes) -> Any:
    theirs, content = pickle.loads(packed)
    if theirs != _VERSION:
        raise BunruiError(f"The server runs Bunrui {theirs}, and a Dask worker runs {_VERSION}.")
    return pickle.loads(content)


def _run(shared: Any, packed: bytes) -> Any:
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_abandoned(_: float) -> None:
        """Dask lets a cancelled task run on."""
        if task.state == "cancelled":
            raise CancelledError

    work, item = _unpack(packed)
    return work(shared, item, stop_if_abandoned)


async def _restart_when_stuck(worker: Any) -> None:
    """Paused with no fit to end, it would keep its memory, and the tasks it was given, for good."""
    seconds = 0
    while seconds < _LONGEST_IDLE_PAUSE:
        await asyncio.sleep(1)
        is_stuck = worker.status.name == "paused" and not worker.state.executing_count
        seconds = seconds + 1 if is_stuck else 0
    _log.warning("This worker is short of memory even with no fit running, so it restarts.")
    await worker.close(nanny=False, reason="paused-while-idle")


def dask_setup(worker: Any) -> None:
    """Dask calls this in each worker that preloads this module."""
    from bunrui.fitting import warm_up

    use_threads(max(1, joblib.cpu_count() // worker.state.nthreads))
    warm_up.load_the_default_svm()
    worker.loop.add_callback(_restart_when_stuck, worker)
