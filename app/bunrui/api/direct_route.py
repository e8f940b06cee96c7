"""Routes for small, frequent requests."""

from collections.abc import Iterable

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from bunrui.api.problems import answer_with_problem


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
        try:
            for guard in self.dependencies:
                assert guard.dependency is not None
                await guard.dependency(request)
            response = await self.endpoint(request)
        except Exception as error:
            response = await answer_with_problem(request, error)
        await response(scope, receive, send)


class Shortcut:
    """Takes a POST straight to its direct route, past the framework's layers and its router."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self.app = app
        self.routes = {route.path: route for route in routes if isinstance(route, DirectRoute)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self.routes.get(scope["path"]) if scope.get("method") == "POST" else None
        if route is None:
            await self.app(scope, receive, send)
        else:
            scope["route"] = route
            await route.handle(scope, receive, send)
