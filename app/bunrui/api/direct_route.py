"""Routes for small, frequent requests."""

from collections.abc import Iterable

from fastapi import Request
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from bunrui.api.problems import answer_with_problem
from bunrui.schemas.fields import Name
from bunrui.schemas.findings import invalid

_NAMES = TypeAdapter(dict[str, Name])


def _names(given: dict[str, str]) -> dict[str, str]:
    try:
        return given and _NAMES.validate_python(given)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False)) from None


class DirectRoute(APIRoute):
    """Skips FastAPI's dependency solver, which costs as much as a one-row prediction.

    The route's dependencies take the request alone. So does the endpoint, but for names in its
    path, and it returns a Response. The route keeps its place in the OpenAPI schema.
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
            response = await self.endpoint(request, **_names(scope["path_params"]))
        except Exception as error:
            response = await answer_with_problem(request, error)
        await response(scope, receive, send)


class Shortcut:
    """Takes a POST straight to its direct route, past the framework's layers and its router."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self.app = app
        self.routes = [route for route in routes if isinstance(route, DirectRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self.routes if scope.get("method") == "POST" else ():
            if found := route.path_regex.fullmatch(scope["path"]):
                scope["route"], scope["path_params"] = route, found.groupdict()
                return await route.handle(scope, receive, send)
        return await self.app(scope, receive, send)
