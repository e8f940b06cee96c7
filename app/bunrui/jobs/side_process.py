"""Processes for work that must not hold up small predictions, or load its libraries beside them."""

import asyncio
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from math import inf
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any, NamedTuple, TypeAlias

from bunrui import calls
from bunrui.errors import BunruiError, BusyError, InputError, UnavailableError
from bunrui.jobs.child import Child, ChildDiedError

SettingUp: TypeAlias = Callable[[], AbstractContextManager[Any]]
_IDLE_SECONDS, _SET_UP_SECONDS, _DISMISSAL_SECONDS = 600, 300, 15
_GRACE_SECONDS = 0.5
"""Abandoned work may run this long, which costs less than a new process."""
_log = logging.getLogger("bunrui")


class Parcel(NamedTuple):
    """A value with an open file, which passes between processes without being copied."""

    value: Any
    file: IO[bytes] | None = None


def _send(pipe: Connection, parcel: Parcel, process: int | None) -> None:
    pipe.send((parcel.value, parcel.file is not None))
    if parcel.file is not None:
        parcel.file.flush()
        send_handle(pipe, parcel.file.fileno(), process)


def _with_file(pipe: Connection, value: Any, has_file: bool) -> Parcel:
    return Parcel(value, open(recv_handle(pipe), "rb") if has_file else None)  # noqa: PTH123


class _Helper:
    def __init__(self, purpose: str, setting_up: SettingUp, niceness: int) -> None:
        try:
            dismissal, self._retainer = multiprocessing.Pipe(duplex=False)
            with dismissal:
                serve = partial(_serve, purpose, setting_up, dismissal)
                self.child = Child(purpose, serve, niceness, preloaded=True)
        except (OSError, EOFError) as error:
            raise UnavailableError(f"The {purpose} process cannot start: {error}.") from error
        self.used_at = time.monotonic()

    def answer(self, seconds: float, abandoned: threading.Event) -> Parcel:
        deadline = time.monotonic() + seconds
        while (message := self.child.receive(_GRACE_SECONDS)) is None:
            if abandoned.is_set():
                raise BunruiError("The caller has left.")
            if time.monotonic() > deadline:
                raise InputError(f"This took more than {seconds:g} seconds.", code="timed_out")
        return _with_file(self.child.pipe, *message)

    def dismiss(self) -> None:
        """It first stores what it still holds of earlier work."""
        self._retainer.close()
        with suppress(ChildDiedError):
            while self.child.receive(_DISMISSAL_SECONDS) is not None:
                pass
        self.child.kill()


class SideProcesses:
    """Each starts when it is needed, takes one call at a time, and ends when long idle.

    A call's work is given what `setting_up` made in that process.
    """

    def __init__(
        self,
        purpose: str,
        setting_up: SettingUp,
        *,
        size: int = 1,
        most_calls: int = 32,
        seconds: float = inf,
        niceness: int = 5,
    ) -> None:
        self.purpose, self.most_calls, self.seconds = purpose, most_calls, seconds
        self._new_helper = partial(_Helper, purpose, setting_up, niceness)
        self._threads, self._calls = ThreadPoolExecutor(size, purpose), set[threading.Event]()
        self._idle: list[_Helper] = []
        self._choosing = threading.Lock()

    def require_room(self) -> None:
        if len(self._calls) >= self.most_calls:
            raise BusyError(
                f"{self.most_calls} requests are already waiting for a {self.purpose} process; "
                "send this one again later.",
                code="server_busy",
            )

    async def call(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return (await self.exchange(partial(_plainly, work), Parcel(arguments))).value

    async def exchange(self, work: Callable[[Any, Parcel], Parcel], parcel: Parcel) -> Parcel:
        """Cancelling this stops the work."""
        self.require_room()
        # Its own handle, as a caller that is cancelled may close the file while it is being sent.
        file = parcel.file and open(os.dup(parcel.file.fileno()), "rb")  # noqa: PTH123, SIM115
        order = Parcel((work, parcel.value, calls.request_id.get(), calls.actor.get()), file)
        self._calls.add(abandoned := threading.Event())
        future = self._threads.submit(self._exchange, order, abandoned)
        future.add_done_callback(lambda _: file and file.close())
        try:
            answer = await asyncio.wrap_future(future)
        finally:
            abandoned.set()
            self._calls.remove(abandoned)
        if isinstance(answer.value, Exception):
            raise answer.value
        return answer

    def _exchange(self, order: Parcel, abandoned: threading.Event) -> Parcel:
        helper = self._idle_helper()
        is_new, helper = helper is None, helper or self._new_helper()
        try:
            if is_new and (failure := helper.answer(_SET_UP_SECONDS, threading.Event()).value):
                raise failure
            with suppress(OSError):  # its answer says how it died
                _send(helper.child.pipe, order, helper.child.process.pid)
            answer = helper.answer(self.seconds, abandoned)
        except BaseException as error:
            if isinstance(error, ChildDiedError):
                _log.error(error.detail)
            helper.dismiss()
            raise
        with self._choosing:
            helper.used_at = time.monotonic()
            self._idle.append(helper)
        return answer

    def _idle_helper(self) -> _Helper | None:
        """The last used, which has most at hand, so that the others can end."""
        with self._choosing:
            while self._idle:
                if not (helper := self._idle.pop()).child.pipe.poll():  # or it has died
                    return helper
        return None

    def end_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        with self._choosing:
            since = time.monotonic() - seconds
            ending = [helper for helper in self._idle if helper.used_at <= since]
            self._idle = self._idle[len(ending) :]
        for helper in ending:
            helper.dismiss()

    def close(self) -> None:
        for abandoned in list(self._calls):
            abandoned.set()
        self._threads.shutdown(cancel_futures=True)
        self.end_idle(0)


def _plainly(work: Callable[..., Any], kit: Any, parcel: Parcel) -> Parcel:
    return Parcel(work(kit, *parcel.value))


def _serve(purpose: str, setting_up: SettingUp, dismissal: Connection, pipe: Connection) -> None:
    try:
        kit = (stack := ExitStack()).enter_context(setting_up())
    except BunruiError as error:
        return _send(pipe, Parcel(error), None)
    threading.Thread(target=_end_when_dismissed, args=(dismissal, stack), daemon=True).start()
    _send(pipe, Parcel(None), None)
    while True:
        _do(purpose, kit, pipe, _with_file(pipe, *pipe.recv()))


def _do(purpose: str, kit: Any, pipe: Connection, order: Parcel) -> None:
    work, value, request_id, actor = order.value
    calls.request_id.set(request_id)
    calls.actor.set(actor)
    try:
        answer = work(kit, Parcel(value, order.file))
    except BunruiError as error:
        answer = Parcel(error)
    except Exception:
        _log.exception("A request failed in the %s process", purpose)
        answer = Parcel(BunruiError("The server failed unexpectedly; its log has why."))
    _send(pipe, answer, None)
    for file in filter(None, (order.file, answer.file)):
        file.close()


def _end_when_dismissed(dismissal: Connection, stack: ExitStack) -> None:
    dismissal.poll(None)
    try:
        stack.close()
    finally:
        os._exit(0)
