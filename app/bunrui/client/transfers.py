"""Sends a request. If it has an `into`, a successful answer's body goes to that file."""

from typing import IO, Any

import httpx


def send(http: httpx.Client, into: IO[bytes] | None = None, **request: Any) -> httpx.Response:
    if into is None:
        return http.request(**request)
    into.truncate(into.seek(0))  # an earlier try may have been cut short
    with http.stream(**request) as response:
        if response.is_success:
            into.writelines(response.iter_bytes())
        else:
            response.read()
    return response


async def send_async(
    http: httpx.AsyncClient, into: IO[bytes] | None = None, **request: Any
) -> httpx.Response:
    if into is None:
        return await http.request(**request)
    into.truncate(into.seek(0))
    async with http.stream(**request) as response:
        if response.is_success:
            async for piece in response.aiter_bytes():
                into.write(piece)
        else:
            await response.aread()
    return response
