"""A request's body, inflated if need be, and refused as soon as it passes its limit."""

import asyncio
import tempfile
import zlib
from collections.abc import AsyncGenerator
from typing import NamedTuple

from starlette.requests import ClientDisconnect, Request

from bunrui.api.problems import HttpError
from bunrui.api.security import header
from bunrui.errors import quote, writing_in

_PIECE = 1 << 20
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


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


async def body_pieces(request: Request, limit: Limit) -> AsyncGenerator[bytes, None]:
    limit.check(int(header(request.scope, b"content-length") or 0))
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


async def whole_body(request: Request, limit: Limit) -> bytes:
    """A large body waits on disk until its end shows that it is within the limit."""
    declared = int(header(request.scope, b"content-length") or _PIECE)
    if declared < min(_PIECE, limit.size) and header(request.scope, b"content-encoding") is None:
        message = await request.receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            return message.get("body", b"")  # the usual case, in one piece
        return message.get("body", b"") + await request.body()
    pieces, held, size = body_pieces(request, limit), [], 0
    async for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) > 4 * _PIECE:
            break
    else:
        return b"".join(held)
    with writing_in("temporary directory"), tempfile.TemporaryFile() as spool:
        spool.writelines(held)
        async for piece in pieces:
            spool.write(piece)
        spool.seek(0)
        return await asyncio.to_thread(spool.read)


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
            inflated = self._stream.decompress(piece, _PIECE)
        except zlib.error as error:
            raise self._broken() from error
        self.may_have_more = len(inflated) == _PIECE and not self._stream.eof
        left = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
        return inflated, left

    def finish(self) -> None:
        if not self._stream.eof:
            raise self._broken()

    @staticmethod
    def _broken() -> HttpError:
        return HttpError(422, "invalid_body", "The compressed body is damaged or cut short.")
