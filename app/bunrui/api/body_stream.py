"""A request's body, inflated if need be, and refused as soon as it passes its limit."""

import asyncio
import tempfile
import zlib
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

from starlette.requests import ClientDisconnect, Request
from starlette.types import Scope

from bunrui.api.problems import HttpError
from bunrui.api.security import Scoped, header
from bunrui.errors import BusyError, quote, writing_in
from bunrui.frames.files import MEDIA_TYPES

PIECE, LARGEST_IN_MEMORY = 1 << 20, 2 << 20
ARROW_TYPES = (MEDIA_TYPES["arrows"].encode(), MEDIA_TYPES["arrow"].encode())
_UPLOAD_TYPES = (b"multipart/form-data", *ARROW_TYPES)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_MOST_IN_MEMORY = 128 << 20
_NEVER_REFUSED = 64 << 10
_UPLOADS_AT_ONCE = 8


class Limit(NamedTuple):
    size: int
    setting: str

    def check(self, size: int) -> None:
        if size > self.size:
            raise HttpError(
                413,
                "body_too_large",
                f"The body is over the limit of {self.size / 2**20:g} MB ({self.setting}).",
            )


@dataclass(slots=True)
class Sent:
    """A request that has arrived whole. Its body is in `content`, or else in `file`."""

    scope: Scope
    json_limit: Limit
    content: bytes = b""
    file: IO[bytes] | None = None
    size: int = 0
    counted: int = 0
    """What it adds to the bytes that its `Intake` holds."""

    def whole(self) -> bytes:
        if self.file is None:
            return self.content
        self.file.seek(0)
        return self.file.read()

    def pieces(self) -> Iterator[bytes]:
        if self.file is None:
            yield self.content
        else:
            yield from pieces_of(self.file)

    def without_file(self) -> "Sent":
        """What can be pickled."""
        scope = {key: self.scope[key] for key in ("headers", "caller", "query_string")}
        return replace(self, scope=scope, file=None)


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(PIECE), b"")


def media_type(request: Scoped) -> bytes:
    return (header(request.scope, b"content-type") or b"").partition(b";")[0].strip().lower()


class Intake:
    """Takes bodies in, and bounds what they hold together until they are released."""

    def __init__(self, json_limit: Limit, upload_limit: Limit) -> None:
        self.json_limit, self.upload_limit = json_limit, upload_limit
        self._held, self._most = 0, _UPLOADS_AT_ONCE * max(json_limit, upload_limit).size
        self._surely_small = min(json_limit.size, upload_limit.size, _NEVER_REFUSED)

    async def receive(
        self, request: Request, limit: Limit | None, admit: Callable[[int], None]
    ) -> Sent:
        """`admit` hears of a large body before it is read, and may refuse it."""
        scope = request.scope
        declared = int(header(scope, b"content-length") or -1)
        if 0 <= declared <= self._surely_small and not header(scope, b"content-encoding"):
            return Sent(scope, self.json_limit, await _small_body(request), None, declared)
        if limit is None:
            is_form = media_type(request) in _UPLOAD_TYPES
            limit = self.upload_limit if is_form else self.json_limit
        limit.check(declared)
        admit(declared)
        sent, pieces = Sent(scope, self.json_limit), []
        try:
            async for piece in body_pieces(request, limit):
                sent.size += len(piece)
                pieces.append(piece)
                if sent.size > _NEVER_REFUSED:
                    self._hold(sent, pieces)
        except BaseException:
            self.release(sent)
            raise
        sent.content = b"".join(pieces)
        return sent

    def _hold(self, sent: Sent, pieces: list[bytes]) -> None:
        self._held, sent.counted = self._held + sent.size - sent.counted, sent.size
        if self._held > self._most:
            detail = "Too many large bodies are being received; send this one again later."
            raise BusyError(detail, code="server_busy")
        if sent.file or sent.size > LARGEST_IN_MEMORY or self._held > _MOST_IN_MEMORY:
            with writing_in("temporary directory"):
                sent.file = sent.file or tempfile.TemporaryFile()  # noqa: SIM115
                sent.file.writelines(pieces)
                sent.file.flush()
            pieces.clear()

    def release(self, sent: Sent) -> None:
        self._held -= sent.counted
        if sent.file is not None:
            with suppress(OSError):  # it would try again the write that has just failed
                sent.file.close()


async def _small_body(request: Request) -> bytes:
    """Nearly always in one piece, and then this spares the cost of a generator."""
    message = await request.receive()
    if message["type"] == "http.request" and not message.get("more_body"):
        return message.get("body", b"")
    return message.get("body", b"") + await request.body()


async def body_pieces(request: Request, limit: Limit) -> AsyncGenerator[bytes, None]:
    inflater = _Inflater.for_coding(header(request.scope, b"content-encoding"))
    received = produced = 0
    more = True
    while more:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        piece, more = message.get("body", b""), message.get("more_body", False)
        limit.check(received := received + len(piece))
        if inflater is None:
            yield piece
            continue
        while piece or inflater.may_have_more:
            inflated, piece = inflater.inflate(piece)
            limit.check(produced := produced + len(inflated))
            yield inflated
            await asyncio.sleep(0)  # one packet can inflate to many megabytes
    if inflater is not None:
        inflater.finish()


class _Inflater:
    def __init__(self) -> None:
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        self.may_have_more = False

    @classmethod
    def for_coding(cls, coding: bytes | None) -> "_Inflater | None":
        if coding is None or coding.lower() in (b"", b"identity"):
            return None
        if coding.lower() in (b"gzip", b"x-gzip", b"deflate"):
            return cls()
        detail = f"Content-Encoding {quote(coding.decode('latin-1'))} is not gzip or deflate."
        raise HttpError(415, "unsupported_encoding", detail)

    def inflate(self, piece: bytes) -> tuple[bytes, bytes]:
        """At most a megabyte of output, and the input that is left."""
        if self._stream.eof:
            self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)  # gzip may have several members
        try:
            inflated = self._stream.decompress(piece, PIECE)
        except zlib.error as error:
            raise self._broken() from error
        self.may_have_more = len(inflated) == PIECE and not self._stream.eof
        left = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
        return inflated, left

    def finish(self) -> None:
        if not self._stream.eof:
            raise self._broken()

    @staticmethod
    def _broken() -> HttpError:
        return HttpError(422, "invalid_body", "The compressed body is damaged or cut short.")
