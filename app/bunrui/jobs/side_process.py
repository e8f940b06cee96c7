"""A process for short work that must not hold up predictions, or load its libraries beside them."""

import asyncio
import logging
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from bunrui.errors import BunruiError, BusyError, InputError
from bunrui.jobs.worker import exit_with_parent

Result = TypeVar("Result")
_MOST_WAITING = 32
_IDLE_SECONDS = 600
_WARM_UP_SECONDS = 300
_log = logging.getLogger("bunrui")


class SideProcess:
    """Starts on first use, takes one call at a time, and ends when it has long been idle."""

    def __init__(self, warm_up: Callable[[], None], seconds: float) -> None:
        self.warm_up, self.seconds = warm_up, seconds
        self._thread, self._waiting = ThreadPoolExecutor(1, "side"), 0
        self._running: tuple[Any, Connection] | None = None

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        if self._waiting >= _MOST_WAITING:
            raise BusyError("Too many pictures are waiting to be drawn; ask again later.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._call, work, arguments))
        finally:
            self._waiting -= 1

    def _call(self, work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        try:
            if self._running is None or not self._running[0].is_alive():
                self._start()
            assert self._running is not None
            (pipe := self._running[1]).send((work, arguments))
            if not pipe.poll(self.seconds):
                self.close()
                raise InputError(f"This took more than {self.seconds:g} seconds.", code="timed_out")
            result = pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise BunruiError("The drawing process died.", code="worker_died") from error
        if isinstance(result, BunruiError):
            raise result
        return result

    def _start(self) -> None:
        self.close()
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(self.warm_up, far_end), daemon=True)
        process.start()
        far_end.close()
        self._running = process, pipe
        if not pipe.poll(_WARM_UP_SECONDS):
            raise TimeoutError
        pipe.recv()

    def close(self) -> None:
        running, self._running = self._running, None
        if running is not None:
            running[0].kill()
            running[0].join()


def _serve(warm_up: Callable[[], None], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent()
    if hasattr(os, "nice"):
        os.nice(5)
    warm_up()
    with suppress(EOFError, ConnectionError):
        pipe.send(None)
        while pipe.poll(_IDLE_SECONDS):
            work, arguments = pipe.recv()
            try:
                result = work(*arguments)
            except BunruiError as error:
                result = error
            except Exception:
                _log.exception("Drawing failed")
                result = BunruiError("The drawing failed unexpectedly; the server's log has why.")
            pipe.send(result)
