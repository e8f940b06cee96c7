"""Feeds queued jobs to the worker.

Every API process has a dispatcher thread, and a file lock lets only one of them act. When its
process ends, another takes over.
"""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bunrui.errors import BunruiError, InputError
from bunrui.jobs.queue import SILENCE_SECONDS, JobQueue
from bunrui.jobs.work import Outcome, Work, job_error
from bunrui.jobs.worker import Progress, Worker
from bunrui.registry.signals import Pulse
from bunrui.schemas.jobs import JobError

_GLANCE = 0.01
_BEAT = 0.5
_log = logging.getLogger("bunrui")


@dataclass(frozen=True)
class JobLimits:
    seconds: float
    memory_mb: int


class _InterruptedError(Exception):
    """The job was cancelled, or the server is stopping."""


class Dispatcher:
    def __init__(
        self, queue: JobQueue, work: Work, limits: JobLimits, lock: Path, pulse: Pulse
    ) -> None:
        self.queue, self.work, self.limits, self.pulse = queue, work, limits, pulse
        self._lock = FileLock(lock)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._lead, name="dispatcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def pool_is_alive(self) -> bool:
        """Whether some process on this data directory has lately had a working worker."""
        return self.pulse.age() < SILENCE_SECONDS

    def _lead(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._lock.acquire(blocking=False):
                    self.pulse.stop()
                    while not self._stopping.is_set():
                        self._use_one_worker()
            except Timeout:
                self._stopping.wait(0.2)
            except Exception:
                _log.exception("The training pool failed, and will start again")
                self._stopping.wait(1)

    def _use_one_worker(self) -> None:
        worker = Worker(self.work)
        try:
            while not self._stopping.is_set() and worker.receive(_BEAT / 5) is None:
                self.queue.recover()
            while (job_id := self._next_job(worker)) and self._run(worker, job_id):
                pass
        finally:
            worker.kill()

    def _next_job(self, worker: Worker) -> str | None:
        while not self._stopping.is_set():
            self.pulse.beat()
            seen, until = self.queue.changed.read(), time.monotonic() + _BEAT
            self.queue.recover()
            if job_id := self.queue.claim():
                return job_id
            while self.queue.changed.read() == seen and time.monotonic() < until:
                worker.receive(_GLANCE)  # a sleep that notices the worker's death
                if self._stopping.is_set():
                    return None
        return None

    def _run(self, worker: Worker, job_id: str) -> bool:
        """See a job to its end. False if the worker had to be given up."""
        try:
            result = self._watch(worker, job_id)
            if isinstance(result, Outcome):
                self.queue.succeed(job_id, result)
            else:
                self.queue.fail(job_id, result)
        except _InterruptedError:
            worker.kill()
            if self.queue.is_running(job_id):
                self.queue.release(job_id)
            else:
                self.queue.clean_up(job_id)
            return False
        except BunruiError as error:
            worker.kill()
            self.queue.fail(job_id, job_error(error))
            return False
        # A worker that kept much of a large job's memory would count it against the next job.
        return worker.memory() < self.limits.memory_mb * 2**20 * 0.8

    def _watch(self, worker: Worker, job_id: str) -> Outcome | JobError:
        worker.send(job_id)
        progress, seen = Progress(0.0, None), b""
        started = last_beat = time.monotonic()
        while True:
            message = worker.receive(5 * _GLANCE)
            if isinstance(message, Outcome | JobError):
                return message
            if isinstance(message, Progress):
                progress = Progress(max(message.share, progress.share), message.stage)
            self._enforce_limits(worker, time.monotonic() - started)
            running = not self._stopping.is_set()
            if (signal := self.queue.changed.read()) != seen:
                seen, running = signal, running and self.queue.is_running(job_id)
            if time.monotonic() - last_beat > _BEAT:
                last_beat = time.monotonic()
                self.pulse.beat()
                with suppress(BunruiError):  # a busy registry is no reason to lose the work
                    running = self.queue.heartbeat(job_id, *progress) and running
                    self.queue.recover(own_job=job_id)
            if not running:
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
