"""Where a request's work runs, so that no caller holds up those who ask for less.

Small requests stay in the API worker. The others go whole, with their bodies unparsed, to a lane
of side processes, since a thread would still share the worker's interpreter. A matrix of numbers
needs less of the interpreter than sending it there would, so a few of those stay too, while no
small request is about.
"""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from math import inf
from time import monotonic
from typing import Any, Concatenate, NamedTuple, TypeAlias, TypeVar

from starlette.requests import Request
from starlette.responses import Response

from bunrui import calls
from bunrui.api.body_stream import ARROW_TYPES, LARGEST_IN_MEMORY, Intake, Limit, Sent, media_type
from bunrui.api.connections import while_caller_waits
from bunrui.api.tables import LARGEST_COPIED_ANSWER, FileAnswer
from bunrui.errors import StorageError, writing_in
from bunrui.jobs.side_process import Parcel, SettingUp, SideProcesses
from bunrui.services.container import Services

Result = TypeVar("Result")
Handler: TypeAlias = Callable[Concatenate[Services, Sent, ...], Awaitable[Result]]
"""At the top of its module, where another process can find it."""

_SMALL_BYTES, _SMALL_SECONDS = 32 << 10, 0.02
_MATRIX_BYTES, _MATRIX_SECONDS, _MATRICES_AT_ONCE = 512 << 10, 0.1, 2
_QUIET_SECONDS = 1.0
_BATCH_BYTES, _BATCH_SECONDS, _MOST_BATCHES = LARGEST_IN_MEMORY, 1.0, 256
_COMPRESSION = 30


class Lane(NamedTuple):
    processes: SideProcesses
    most_bytes: float
    most_seconds: float


def side_lanes(setting_up: SettingUp, size: int, most_heavy: int) -> list[Lane]:
    """`setting_up` gives each process its own `Services`."""
    batch = SideProcesses("batch", setting_up, size=size, most_calls=_MOST_BATCHES, niceness=3)
    heavy = SideProcesses("heavy", setting_up, size=size, most_calls=most_heavy, niceness=8)
    return [Lane(batch, _BATCH_BYTES, _BATCH_SECONDS), Lane(heavy, inf, inf)]


class Lanes:
    def __init__(self, services: Services, intake: Intake, sides: Sequence[Lane] = ()) -> None:
        """With no `sides` all work is done here, which suits a command with one caller."""
        self.services, self.intake, self.sides = services, intake, sides
        self._own_seconds = _SMALL_SECONDS if sides else inf
        self._matrices, self._last_small = 0, -inf

    async def run(
        self,
        handler: Handler[Result],
        request: Request,
        *arguments: Any,
        limit: Limit | None = None,
        heavy: bool = False,
        predicts: bool = False,
        stores: bool = False,
        reads_file: bool = True,
        may_be_matrix: Callable[[Sent], bool] | None = None,
    ) -> Result:
        """`heavy` work is so whatever its body. What `stores` goes on if its caller leaves."""
        sent = await self.intake.receive(request, limit, self._admit)
        try:
            weight = inf if heavy else _weight(sent) if reads_file else sent.size
            if weight <= _SMALL_BYTES or not self.sides:
                self._last_small = monotonic()
                calls.most_seconds.set(self._own_seconds)
                try:
                    return await handler(self.services, sent, *arguments)
                except calls.TooLongHereError:
                    pass
            elif may_be_matrix and self._has_room_for(weight) and may_be_matrix(sent):
                with suppress(calls.TooLongHereError):
                    return await self._as_matrix(handler, sent, arguments)
            try:
                work = self._aside(weight, handler, sent, arguments)
                return await (work if stores else while_caller_waits(request, work))
            except StorageError:
                if not predicts:
                    raise
            # A side process needs the storage to start and to load a model; we may have it loaded.
            calls.most_seconds.set(inf)
            return await handler(self.services, sent, *arguments)
        finally:
            self.intake.release(sent)

    def _has_room_for(self, weight: float) -> bool:
        is_quiet = monotonic() > self._last_small + _QUIET_SECONDS
        return is_quiet and weight <= _MATRIX_BYTES and self._matrices < _MATRICES_AT_ONCE

    async def _as_matrix(
        self, handler: Handler[Result], sent: Sent, arguments: tuple[Any, ...]
    ) -> Result:
        calls.most_seconds.set(_MATRIX_SECONDS)
        calls.most_items.set(_SMALL_BYTES)
        self._matrices += 1
        try:
            return await handler(self.services, sent, *arguments)
        finally:
            self._matrices -= 1
            calls.most_items.set(inf)

    def _admit(self, size: int) -> None:
        """Spares a caller the upload of what would be refused."""
        if size > _BATCH_BYTES and self.sides:
            self.sides[-1].processes.require_room()

    async def _aside(
        self, weight: float, handler: Handler[Any], sent: Sent, arguments: tuple[Any, ...]
    ) -> Any:
        for lane in (lane for lane in self.sides if weight <= lane.most_bytes):
            order = Parcel((handler, sent.without_file(), arguments, lane.most_seconds), sent.file)
            with suppress(calls.TooLongHereError):
                (result, traffic, figures), file = await lane.processes.exchange(_handle, order)
                break
        self.services.predictions.traffic.absorb(traffic)
        self.services.monitor.absorb(figures)
        if file is None:
            return result
        return FileAnswer(file, result.headers, result.status_code)

    def end_idle(self) -> None:
        for lane in self.sides:
            lane.processes.end_idle()

    def close(self) -> None:
        for lane in self.sides:
            lane.processes.close()


def _weight(sent: Sent) -> int:
    """A file that is not text may unpack to much more than its size."""
    if (kind := media_type(sent)) in ARROW_TYPES:  # seldom compressed; many rows move it on
        return _SMALL_BYTES + sent.size
    if sent.size <= _BATCH_BYTES and kind in (b"multipart/form-data", b"text/csv"):
        try:
            sent.whole().decode()
        except UnicodeDecodeError:
            return _SMALL_BYTES + _COMPRESSION * sent.size
    return sent.size


@cache
def _runner() -> asyncio.Runner:
    return asyncio.Runner()


def _handle(services: Services, order: Parcel) -> Parcel:
    """In a side process."""
    handler, sent, arguments, most_seconds = order.value
    sent.file = order.file

    async def handled() -> Any:
        calls.most_seconds.set(most_seconds)
        return await handler(services, sent, *arguments)

    services.models.watch.current()
    result, file = _runner().run(handled(), context=copy_context()), None
    if isinstance(result, FileAnswer):
        file, result = result.file, Response(None, result.status_code, result.headers)
    elif isinstance(result, Response) and len(result.body) > LARGEST_COPIED_ANSWER:
        with writing_in("temporary directory"):
            (file := tempfile.TemporaryFile()).write(result.body)  # noqa: SIM115
            file.flush()
        result.body = b""
    return Parcel((result, services.predictions.traffic.take(), services.monitor.take()), file)
