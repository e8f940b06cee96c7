"""The warm process that runs one job at a time, and can be killed at any moment."""

import logging
import math
import multiprocessing
import os
import signal
import threading
import time
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeAlias

import psutil

from bunrui.errors import BunruiError, InputError
from bunrui.jobs.work import Lease, Outcome, Work, job_error
from bunrui.schemas.jobs import JobError

_REPORT_INTERVAL = 0.1
_IDLE_INTERVAL = 1.0
_log = logging.getLogger("bunrui")


class Idle(NamedTuple):
    is_able: bool


class Declined(NamedTuple):
    """The job was not begun, because the work had just become unable."""


class Progress(NamedTuple):
    share: float
    stage: str | None


Message: TypeAlias = Idle | Declined | Progress | Outcome | JobError


class WorkerDiedError(BunruiError):
    code = "worker_died"


class Worker:
    """The dispatcher's handle on the process."""

    def __init__(self, work: Work) -> None:
        context = multiprocessing.get_context("spawn")  # forking would copy held locks
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, far_end), daemon=True)
        self._process.start()
        far_end.close()
        self._said_able, self._heard_at = False, -math.inf

    @property
    def is_able(self) -> bool | None:
        """None until it has warmed up, and while it is silent."""
        return self._said_able if time.monotonic() < self._heard_at + 10 * _IDLE_INTERVAL else None

    def send(self, lease: Lease) -> None:
        try:
            self._pipe.send(lease)
        except OSError:
            raise self._died() from None

    def receive(self, timeout: float) -> Message | None:
        try:
            message = self._pipe.recv() if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            raise self._died() from None
        if message is not None:
            self._heard_at = time.monotonic()
        if isinstance(message, Idle | Declined):
            self._said_able = isinstance(message, Idle) and message.is_able
        return message

    def memory(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _died(self) -> WorkerDiedError:
        self._process.join(1)
        code = self._process.exitcode or 0
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        hint = ", perhaps for lack of memory" if code == -9 else ""
        return WorkerDiedError(f"The training process {how}{hint}.")


def exit_with_parent() -> None:
    """End this child process when its parent ends, even by SIGKILL."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        assert parent is not None
        parent.join()
        os._exit(1)

    if parent is not None:
        threading.Thread(target=watch, daemon=True).start()


def _serve(work: Work, pipe: Connection) -> None:
    # A terminal or a service manager signals the whole group; the dispatcher decides when we stop.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(10)  # predictions come first; threads inherit this only if they start later
    work.warm_up()
    try:
        while True:
            pipe.send(Idle(work.is_able()))
            if pipe.poll(_IDLE_INTERVAL):
                lease = pipe.recv()
                pipe.send(_run(work, lease, pipe) if work.is_able() else Declined())
    except (EOFError, ConnectionError):
        return


def _run(work: Work, lease: Lease, pipe: Connection) -> Outcome | JobError:
    last_sent, last_stage, sending = 0.0, "", threading.Lock()

    def report(share: float, stage: str) -> None:
        nonlocal last_sent, last_stage
        if stage != last_stage or time.monotonic() - last_sent > _REPORT_INTERVAL:
            last_sent, last_stage = time.monotonic(), stage
            with sending:
                pipe.send(Progress(share, stage))

    try:
        return work.run(lease, report)
    except BunruiError as error:
        return job_error(error)
    except MemoryError:
        detail = "The training needs more memory than there is; use fewer rows or columns."
        return job_error(InputError(detail, code="out_of_memory"))
    except Exception:
        _log.exception("Job %s failed", lease.job_id)
        return job_error(BunruiError("The training failed unexpectedly; the server's log has why."))
