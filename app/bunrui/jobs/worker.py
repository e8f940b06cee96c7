"""The warm process that runs one job at a time, and can be killed at any moment."""

import logging
import math
import threading
import time
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple, TypeAlias

from bunrui.errors import BunruiError, InputError
from bunrui.jobs.child import Child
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


class Worker(Child):
    """The dispatcher's handle on the process."""

    def __init__(self, work: Work) -> None:
        super().__init__("training", partial(_serve, work), niceness=10)
        self._said_able, self._heard_at = False, -math.inf

    @property
    def is_able(self) -> bool | None:
        """None until it has warmed up, and while it is silent."""
        return self._said_able if time.monotonic() < self._heard_at + 10 * _IDLE_INTERVAL else None

    def receive(self, timeout: float) -> Message | None:
        message = super().receive(timeout)
        if message is not None:
            self._heard_at = time.monotonic()
        if isinstance(message, Idle | Declined):
            self._said_able = isinstance(message, Idle) and message.is_able
        return message


def _serve(work: Work, pipe: Connection) -> None:
    work.warm_up()
    while True:
        pipe.send(Idle(work.is_able()))
        if pipe.poll(_IDLE_INTERVAL):
            lease = pipe.recv()
            pipe.send(_run(work, lease, pipe) if work.is_able() else Declined())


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
