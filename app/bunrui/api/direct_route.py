"""A route for small, frequent requests."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send


class DirectRoute(APIRoute):
    """Skips FastAPI's dependency solver, which costs as much as a one-row prediction.

    The endpoint and the route's dependencies must each take the request alone, and the endpoint
    must return a Response. The route keeps its place in the OpenAPI schema.
    """

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in (self.methods or ()):
            await super().handle(scope, receive, send)
            return
        request = Request(scope, receive)
        for guard in self.dependencies:
            assert guard.dependency is not None
            await guard.dependency(request)
        response = await self.endpoint(request)
        await response(scope, receive, send)
