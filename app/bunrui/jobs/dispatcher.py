"""Feeds queued jobs to the worker.

Every API process has a dispatcher thread, and a file lock lets only one in a data directory act.
When its process ends, another takes over.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from bunrui.errors import BunruiError, InputError, StorageError, UnavailableError
from bunrui.jobs.child import ChildDiedError
from bunrui.jobs.leases import SILENCE_SECONDS, Leases
from bunrui.jobs.work import Lease, Outcome, Work, job_error
from bunrui.jobs.worker import Declined, Progress, Worker
from bunrui.schemas.jobs import JobError

_GLANCE = 0.01
_BEAT = 0.5
KILL_CAUSES = (ChildDiedError.code, "timed_out", "out_of_memory")
_log = logging.getLogger("bunrui")


@dataclass(frozen=True)
class JobLimits:
    seconds: float
    memory_mb: int


class _InterruptedError(Exception):
    """The lease was lost, or the server's time to stop has run out."""


class Dispatcher:
    def __init__(self, leases: Leases, work: Work, limits: JobLimits, lock: Path) -> None:
        self.leases, self.work, self.limits = leases, work, limits
        self.pulse, self._died = leases.storage.signals.pool, leases.storage.signals.trainer_died
        self.on_kill: Callable[[str], None] = lambda cause: None
        self.is_leading = False
        self._lock, self._draining, self._deadline = FileLock(lock), threading.Event(), math.inf
        self._out_of_touch_at = -math.inf
        self._thread = threading.Thread(target=self._lead, name="dispatcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.is_draining:
            self.drain(0)
        self._thread.join()

    def drain(self, seconds: float) -> None:
        """Take no more jobs. One that has not ended in `seconds` goes back to the queue."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self._draining.set()

    @property
    def is_draining(self) -> bool:
        return self._draining.is_set()

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def why_unable(self) -> str | None:
        """None if some process on this data directory has lately had a working worker."""
        if self.pulse.age() < SILENCE_SECONDS:
            return None
        if self._died.age() < 6 * SILENCE_SECONDS:
            return "The training process died, and is starting again; the log has why."
        return "The training process is not running yet, or has no Dask worker."

    def _lead(self) -> None:
        while not self.is_draining:
            try:
                with self._lock.acquire(blocking=False):
                    self.is_leading = True
                    self.pulse.stop()
                    while not self.is_draining:
                        self._use_one_worker()
            except Timeout:
                self.is_leading = False
                self._draining.wait(0.2)
            except Exception:
                _log.exception("The training pool failed, and will start again")
                self.pulse.stop()
                self._draining.wait(1)

    def _use_one_worker(self) -> None:
        worker = Worker(self.work)
        try:
            while (lease := self._next_job(worker)) and self._run(worker, lease):
                pass
        except ChildDiedError as error:
            self._tell_of_kill(error)
            self._draining.wait(1)  # it may be dying as it starts
        finally:
            worker.kill()

    def _tell_of_kill(self, error: BunruiError, lease: Lease | None = None) -> None:
        if has_died := isinstance(error, ChildDiedError):
            self._died.beat()
            self.pulse.stop()
        fields = {"cause": error.code} | ({"job": lease.job_id} if lease else {})
        level = logging.ERROR if has_died else logging.WARNING
        _log.log(level, error.detail, extra={"fields": fields})
        self.on_kill(error.code)

    def _next_job(self, worker: Worker) -> Lease | None:
        changed = self.leases.changed
        while not self.is_draining:
            seen, until, able = changed.read(), time.monotonic() + _BEAT, worker.is_able
            if able:
                self.pulse.beat()
                self._died.stop()
            elif able is not None:
                self.pulse.stop()
            self._recover()
            with suppress(StorageError):  # the readiness probe reports it
                if able and (lease := self.leases.claim()):
                    return lease
            while (changed.read(), worker.is_able) == (seen, able) and time.monotonic() < until:
                worker.receive(_GLANCE)  # a sleep that notices the worker's death
                if self.is_draining:
                    return None
        return None

    def _recover(self) -> None:
        """After an outage every heartbeat is late, so their owners first get time to send one."""
        try:
            if time.monotonic() > self._out_of_touch_at + 6 * _BEAT:
                self.leases.recover()
            else:
                self.leases.storage.revision()
        except StorageError:
            self._out_of_touch_at = time.monotonic()

    def _run(self, worker: Worker, lease: Lease) -> bool:
        """See a job to its end. False if the worker had to be given up."""
        try:
            result = self._watch(worker, lease)
        except _InterruptedError:
            worker.kill()
            with suppress(StorageError):  # the lease then runs out by itself
                self.leases.release(lease)
            return False
        except BunruiError as error:
            worker.kill()
            self._tell_of_kill(error, lease)
            self._record(lease, job_error(error))
            return False
        self._record(lease, result)
        # A worker that kept much of a large job's memory would count it against the next job.
        return worker.memory() < self.limits.memory_mb * 2**20 * 0.8

    def _record(self, lease: Lease, result: Outcome | JobError | Declined) -> None:
        """Keeps a result for as long as the database is away."""
        while True:
            try:
                if isinstance(result, Outcome):
                    self.leases.succeed(lease, result)
                elif isinstance(result, Declined):
                    self.leases.release(lease)
                elif result.code == UnavailableError.code:
                    self.leases.retry(lease, result)
                else:
                    self.leases.fail(lease, result)
                return
            except StorageError as error:
                if isinstance(result, Outcome) and not isinstance(error, UnavailableError):
                    with suppress(StorageError):  # a sweep will find it
                        self.leases.discard(result)
                    result = job_error(error)
                elif self.is_out_of_time:
                    return
                self._out_of_touch_at = time.monotonic()
                time.sleep(_BEAT)

    def _watch(self, worker: Worker, lease: Lease) -> Outcome | JobError | Declined:
        worker.send(lease)
        progress, seen = Progress(0.0, None), b""
        started = last_beat = time.monotonic()
        while True:
            message = worker.receive(5 * _GLANCE)
            if isinstance(message, Outcome | JobError | Declined):
                return message
            if isinstance(message, Progress):
                progress = Progress(max(message.share, progress.share), message.stage)
            self._enforce_limits(worker, time.monotonic() - started)
            held = True
            try:
                if time.monotonic() - last_beat > _BEAT:
                    last_beat = time.monotonic()
                    self.pulse.beat()
                    held = self.leases.renew(lease, *progress)
                    self._recover()
                elif (signal := self.leases.changed.read()) != seen:
                    seen, held = signal, self.leases.holds(lease)
            except StorageError:  # a registry that is busy or away is no reason to lose the work
                self._out_of_touch_at = time.monotonic()
            if not held or self.is_out_of_time:
                raise _InterruptedError

    def _enforce_limits(self, worker: Worker, elapsed: float) -> None:
        if elapsed > self.limits.seconds:
            raise InputError(
                f"The training passed the time limit of {self.limits.seconds:g} seconds; use less "
                "data or a faster method, or raise BUNRUI_TRAIN_TIMEOUT.",
                code="timed_out",
            )
        if worker.memory() > self.limits.memory_mb * 2**20:
            raise InputError(
                f"The training passed the memory limit of {self.limits.memory_mb:,} MB; use less "
                "data, or raise BUNRUI_TRAIN_MEMORY_MB.",
                code="out_of_memory",
            )
