"""Callers who stall are dropped, and work stops for those who leave."""

import asyncio
from collections.abc import Awaitable
from math import inf
from typing import Any, TypeVar

from starlette.requests import Request
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from bunrui.api.problems import HttpError

Result = TypeVar("Result")
_LEAST_BYTES = 1024
"""To be moved in each period, so that a byte now and then holds no connection."""
_LONGEST_HEAD = 1 << 20


class _Corked:
    """Sends a response's head with the start of its body, which saves a system call."""

    __slots__ = ("_head", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class ImpatientProtocol(HttpToolsProtocol):
    """uvicorn itself only times the pause between two requests, with a new timer for each."""

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_seconds = stall_seconds
        self._received = self._in_head = self._drains = 0
        self._last_seen: tuple[object, int] | None = None
        self._idle_since = inf

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._in_head, self._idle_since = self._in_head + len(data), inf
        super().data_received(data)
        if self._in_head > _LONGEST_HEAD:
            self.send_400_response("The request's head is too long.")

    def on_body(self, body: bytes) -> None:
        self._received, self._in_head = self._received + len(body), 0
        super().on_body(body)

    def on_headers_complete(self) -> None:
        self._in_head = 0
        super().on_headers_complete()
        if self.scope["method"] == "POST" and not self.expect_100_continue and self.cycle:
            self.cycle.transport = _Corked(self.transport)  # type: ignore[assignment]

    def on_response_complete(self) -> None:
        if self.pipeline or self.transport.is_closing():
            return super().on_response_complete()
        self.server_state.total_requests += 1
        self._idle_since = self.loop.time()
        return self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _awaited(self) -> tuple[object, int] | None:
        """What we are waiting for the caller to do, if anything, and how far that has got."""
        cycle = self.cycle
        if unsent := self.transport.get_write_buffer_size():
            return (cycle, self._drains), unsent
        if cycle is None or cycle.response_complete:
            return None if self._idle_since < inf else ((cycle, "head"), self._received)
        is_ours = self.flow.read_paused or cycle.waiting_for_100_continue or not cycle.more_body
        return None if is_ours else ((cycle, "body"), self._received)

    def _check(self) -> None:
        before, now = self._last_seen, self._awaited()
        if before and now and before[0] == now[0] and abs(now[1] - before[1]) < _LEAST_BYTES:
            return self.transport.abort()
        self._last_seen = now
        if self.loop.time() - self._idle_since >= self.timeout_keep_alive:
            self.transport.close()  # once what is unsent has gone, so that is still watched
        self._next_check = self.loop.call_later(self._stall_seconds, self._check)
        return None


async def while_caller_waits(request: Request, work: Awaitable[Result]) -> Result:
    """Cancels `work` if the connection closes. The body must have been read."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(_departure(request))
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        working.cancel()
    if not working.done():
        raise HttpError(400, "caller_left", "The connection closed before the answer.")
    return working.result()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
