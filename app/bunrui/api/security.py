"""Who may call: the API key where one is set, and otherwise only this machine's own programs."""

import hmac
import re
from collections.abc import Collection

from fastapi import Request
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from starlette.types import ASGIApp, Receive, Scope, Send

from bunrui.api.problems import HttpError, problem_response
from bunrui.errors import quote

_LOOPBACK_HOST = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_PORT = re.compile(r":[0-9]*$")


def header(scope: Scope, name: bytes) -> bytes | None:
    for key, value in scope["headers"]:
        if key == name:
            return value
    return None


class KeyCheck(SecurityBase):
    """The routers' dependency. As a security scheme, it also gives /docs its Authorize button."""

    def __init__(self, key: str) -> None:
        self.model, self.scheme_name = HTTPBearer(), "API key"
        self._key = key.encode()

    async def __call__(self, request: Request) -> None:
        scheme, _, key = (header(request.scope, b"authorization") or b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(key.strip(), self._key):
            detail = "Send a valid API key, as 'Authorization: Bearer <key>'."
            raise HttpError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})


class LocalOnly:
    """Keeps web pages from driving a server that has no key.

    A page on another site betrays itself by its Origin. One that has pointed its own domain at
    this machine betrays itself by its Host.
    """

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str]) -> None:
        self.app, self.allowed_hosts = app, {host.lower() for host in allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (problem_response(refusal) if refusal else self.app)(scope, receive, send)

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
