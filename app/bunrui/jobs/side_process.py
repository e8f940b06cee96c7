"""A process for short work that must not hold up predictions, or load its libraries beside them."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from bunrui.errors import BunruiError, BusyError, InputError
from bunrui.jobs.child import Child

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
        self._child: Child | None = None

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        if self._waiting >= _MOST_WAITING:
            raise BusyError("Too many pictures are waiting to be drawn; ask again later.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._call, work, arguments))
        finally:
            self._waiting -= 1

    def _call(self, work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
        if self._child is None or not self._child.process.is_alive():
            self._child = Child("drawing", partial(_serve, self.warm_up), niceness=5)
            self._answer(self._child, _WARM_UP_SECONDS)
        self._child.send((work, arguments))
        return self._answer(self._child, self.seconds)

    def _answer(self, child: Child, seconds: float) -> Any:
        if (result := child.receive(seconds)) is None:
            child.kill()
            raise InputError(f"This took more than {seconds:g} seconds.", code="timed_out")
        if isinstance(result, BunruiError):
            raise result
        return result

    def close(self) -> None:
        if self._child is not None:
            self._child.kill()


def _serve(warm_up: Callable[[], None], pipe: Connection) -> None:
    warm_up()
    pipe.send("ready")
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
