"""Who may call: API keys where there are any, and otherwise only this machine's own programs."""

import re
from collections.abc import Collection
from typing import Protocol, get_args

from fastapi import Depends, Request
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from starlette.types import ASGIApp, Receive, Scope, Send

from bunrui import calls
from bunrui.api.problems import HttpError, problem_response
from bunrui.errors import quote
from bunrui.registry.keys import Caller
from bunrui.schemas import access as scopes
from bunrui.services.access import Access

_LOOPBACK_HOST = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_PORT = re.compile(r":[0-9]*$")
_RANK = {scope: rank for rank, scope in enumerate(get_args(scopes.Scope))}


class Scoped(Protocol):
    """A request, here or in a side process."""

    @property
    def scope(self) -> Scope: ...


def header(scope: Scope, name: bytes) -> bytes | None:
    """The first of that name."""
    if (by_name := scope.get("headers_by_name")) is None:
        by_name = scope["headers_by_name"] = dict(reversed(scope["headers"]))
    return by_name.get(name)


async def identify(access: Access, request: Request) -> Caller | None:
    if not access.watch.is_current:
        await access.watch.caught_up()
    scheme, _, key = (header(request.scope, b"authorization") or b"").partition(b" ")
    return access.caller(key.strip() if scheme.lower() == b"bearer" else None)


def has_scope(request: Scoped, needed: scopes.Scope) -> bool:
    """Only behind a `KeyCheck`."""
    return _RANK[request.scope["caller"].scope] >= _RANK[needed]


def require_scope(request: Scoped, needed: scopes.Scope, what: str = "This") -> None:
    if not has_scope(request, needed):
        own = request.scope["caller"].scope
        raise HttpError(
            403, "forbidden_scope", f"{what} needs the {needed} scope, and the key has {own}."
        )


class KeyCheck(SecurityBase):
    """The routers' dependency. As a security scheme, it also gives /docs its Authorize button."""

    def __init__(self, access: Access, needed: scopes.Scope) -> None:
        self.model, self.scheme_name = HTTPBearer(), "bearer"
        self.access, self.needed = access, needed

    async def __call__(self, request: Request) -> None:
        caller = await identify(self.access, request)
        if caller is None:
            detail = "Send a valid API key, as 'Authorization: Bearer <key>'."
            raise HttpError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        request.scope["caller"] = caller
        calls.actor.set(caller.name)
        require_scope(request, self.needed)


class Guards:
    """For each scope, the dependencies of a route that needs it."""

    def __init__(self, access: Access) -> None:
        self.predict, self.outcomes, self.train, self.admin = (
            [Depends(KeyCheck(access, scope))] for scope in get_args(scopes.Scope)
        )


class LocalOnly:
    """Keeps web pages from driving a server that has no key.

    A page on another site betrays itself by its Origin. One that has pointed its own domain at
    this machine betrays itself by its Host.
    """

    def __init__(self, app: ASGIApp, access: Access, allowed_hosts: Collection[str]) -> None:
        self.app, self.access = app, access
        self.allowed_hosts = {host.lower() for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if self.access.is_open and scope["type"] == "http" else None
        await (problem_response(refusal, scope["path"]) if refusal else self.app)(
            scope, receive, send
        )

    def _refusal(self, scope: Scope) -> HttpError | None:
        authority = (header(scope, b"host") or b"").decode("latin-1").lower()
        host = _PORT.sub("", authority)
        if not (_LOOPBACK_HOST.fullmatch(host) or host in self.allowed_hosts):
            return HttpError(
                403,
                "forbidden_host",
                f"Host {quote(host)} is not served without a key; set BUNRUI_API_KEY, or add it "
                "to BUNRUI_ALLOWED_HOSTS.",
            )
        origin = header(scope, b"origin")
        if origin is not None and origin.decode("latin-1").lower().partition("://")[2] != authority:
            detail = (
                f"Pages from Origin {quote(origin.decode('latin-1'))} may not call this server."
            )
            return HttpError(403, "forbidden_origin", detail)
        return None
