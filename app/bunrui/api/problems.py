"""Every failure becomes an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from bunrui.errors import BunruiError, ConflictError, InputError, NotFoundError, quote
from bunrui.schemas.findings import invalid
from bunrui.schemas.service import Finding, Problem

_log = logging.getLogger("bunrui")
MEDIA_TYPE = "application/problem+json"
_STATUS_OF_TYPE = {InputError: 422, NotFoundError: 404, ConflictError: 409}
_STATUS_OF_CODE = {"write_failed": 507, "unavailable": 503, "queue_full": 429, "server_busy": 429}
_MLFLOW_CODES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "RESOURCE_DOES_NOT_EXIST"}
_RETRY_AFTER = {429: {"Retry-After": "5"}, 503: {"Retry-After": "2"}}


class HttpError(BunruiError):
    """A refusal that only makes sense over HTTP."""

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(detail, code=code)
        self.status, self.headers = status, headers

    def __reduce__(self) -> tuple[Any, ...]:
        return HttpError, (self.status, self.code, self.detail), vars(self)


def status_of(error: BunruiError) -> int:
    if isinstance(error, HttpError):
        return error.status
    statuses = (status for kind, status in _STATUS_OF_TYPE.items() if isinstance(error, kind))
    return next(statuses, _STATUS_OF_CODE.get(error.code, 500))


def problem_response(error: BunruiError, path: str) -> Response:
    """Other protocols' clients look for the error in places of their own."""
    status = status_of(error)
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=error.detail.encode(errors="replace").decode(),
        code=error.code,
        errors=[Finding(**finding) for finding in error.findings],
    )
    headers = {**_RETRY_AFTER.get(status, {}), **(getattr(error, "headers", None) or {})}
    if path == "/v2" or path.startswith("/v2/"):
        return JSONResponse({"error": problem.detail}, 400 if status == 422 else status, headers)
    document = problem.model_dump()
    if path.endswith("/invocations"):
        kind = _MLFLOW_CODES.get(status, "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR")
        document |= {"error_code": kind, "message": problem.detail}
    return JSONResponse(document, status, headers, MEDIA_TYPE)


async def answer_with_problem(request: Request, error: Exception) -> Response:
    return problem_response(_translated(request, error), request.scope["path"])


def _translated(request: Request, error: Exception) -> BunruiError:
    match error:
        case BunruiError():
            return error
        case RequestValidationError():
            # FastAPI starts each location with where it looked: body, query or path.
            return invalid([{**found, "loc": found["loc"][1:]} for found in error.errors()])
        case ClientDisconnect():
            return HttpError(400, "incomplete_body", "The connection closed before the body ended.")
        case HTTPException(status_code=404):
            return HttpError(
                404, "not_found", f"There is nothing at {quote(request.scope['path'])}."
            )
        case HTTPException(status_code=status):
            code = HTTPStatus(status).name.lower()
            return HttpError(status, code, f"{error.detail.rstrip('.')}.", error.headers)
    _log.error("A request failed", exc_info=error)
    return BunruiError("The server failed unexpectedly; its log has why.")


async def _redirect_or_refuse(request: Request, error: Exception) -> Response:
    """Sends /models/ to /models by a relative URL: only a proxy knows our scheme and host."""
    sent, query = (request.scope[part].decode("latin-1") for part in ("raw_path", "query_string"))
    bare = {**request.scope, "path": request.scope["path"].rstrip("/")}
    slashes = len(sent) - len(sent.rstrip("/"))
    if slashes and any(route.matches(bare)[0] != Match.NONE for route in request.app.routes):
        place = "../" * slashes + sent.rstrip("/").rpartition("/")[2]
        return RedirectResponse(f"{place}?{query}" if query else place)
    return await answer_with_problem(request, error)


def install_problem_handlers(app: FastAPI) -> None:
    app.router.redirect_slashes = False
    app.add_exception_handler(404, _redirect_or_refuse)
    for kind in (BunruiError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, answer_with_problem)


def problem_docs() -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "4XX": {"description": "The request was refused.", "content": content},
        "5XX": {"description": "The server or its storage failed.", "content": content},
    }
