"""Which matrices a worker keeps for itself."""

import asyncio

from starlette.requests import Request

from bunrui.api import lanes
from bunrui.api.body_stream import Intake, Limit


def test_a_matrix_gives_way_to_small_requests_and_to_two_other_matrices(monkeypatch):
    limit, now = Limit(1 << 30, "any"), [100.0]
    worker = lanes.Lanes(None, Intake(limit, limit), sides=[None])

    async def here(*_):
        await asyncio.sleep(0.01)
        return "here"

    async def aside(*_):
        return "aside"

    async def send(size):
        async def receive():
            return {"type": "http.request", "body": bytes(size)}

        request = Request({"type": "http", "headers": []}, receive)
        return await worker.run(here, request, stores=True, may_be_matrix=lambda _: True)

    def places(*sizes):
        async def together():
            return await asyncio.gather(*map(send, sizes))

        return asyncio.run(together())

    monkeypatch.setattr(worker, "_aside", aside)
    monkeypatch.setattr(lanes, "monotonic", lambda: now[0])
    assert places(10**6, *[10**5] * 3) == ["aside", "here", "here", "aside"]
    assert places(100, 10**5) == ["here", "aside"]
    now[0] += 1.5
    assert places(10**5) == ["here"]
