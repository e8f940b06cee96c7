"""The outermost layer: a request id, metrics and an optional log line for every request."""

import logging
import os
import re
import time
from itertools import count

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bunrui.api.security import header
from bunrui.calls import request_id
from bunrui.services.monitoring import Monitor

_USABLE_ID = re.compile(rb"[\w.:-]{1,100}")
_log = logging.getLogger("bunrui.access")


class Observed:
    def __init__(self, app: ASGIApp, monitor: Monitor, log_requests: bool) -> None:
        self.app, self.monitor, self.log_requests = app, monitor, log_requests
        self._prefix, self._numbers = os.urandom(6).hex().encode(), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status, given = time.perf_counter(), 500, header(scope, b"x-request-id")
        own = (
            given
            if given and _USABLE_ID.fullmatch(given)
            else b"%s-%x" % (self._prefix, next(self._numbers))
        )
        request_id.set(own)

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own)]
            await send(message)

        try:
            await self.app(scope, receive, sending)
        finally:
            # The route's pattern, because a path or a query could hold anything.
            route, seconds = (
                getattr(scope.get("route"), "path", "other"),
                time.perf_counter() - started,
            )
            method = scope["method"] if route != "other" and status != 405 else "other"
            self.monitor.request(method, route, status, seconds)
            if self.log_requests:
                fields = {
                    "method": method,
                    "route": route,
                    "status": status,
                    "ms": round(1000 * seconds, 2),
                }
                _log.info("request", extra={"fields": fields})
