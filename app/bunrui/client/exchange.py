"""One request with its retries, as steps that a blocking or an asynchronous client carries out."""

import random
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeAlias, TypeVar

import httpx

from bunrui.schemas.jobs import JobInfo

Result = TypeVar("Result")
Steps: TypeAlias = Generator[dict[str, Any] | float, Any, Result]
"""Yields httpx's arguments and gets the response or its error, or yields seconds to sleep."""

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LONGEST_PAUSE = 30.0


class ClientError(Exception):
    """`detail` is one sentence naming the cause, and `code` is stable."""

    def __init__(self, detail: str, code: str) -> None:
        super().__init__(detail)
        self.detail, self.code = detail, code


class UnreachableError(ClientError):
    """No answer came."""


class ServerError(ClientError):
    """The server refused the request, or failed."""

    def __init__(self, response: httpx.Response) -> None:
        self.status, problem = response.status_code, {}
        if response.headers.get("content-type") == "application/problem+json":
            problem = response.json()
        fallback = f"The server answered {self.status} {response.reason_phrase}."
        super().__init__(problem.get("detail", fallback), problem.get("code", "unknown"))
        self.errors: list[dict[str, str]] = problem.get("errors", [])


class JobFailedError(ClientError):
    """A training failed or was cancelled."""

    def __init__(self, job: JobInfo) -> None:
        self.job = job
        if job.error is None:
            super().__init__("The job was cancelled.", "job_cancelled")
        else:
            super().__init__(job.error.detail, job.error.code)


def _unreachable(error: httpx.TransportError) -> UnreachableError:
    place, why = error.request.url.netloc.decode(), str(error) or type(error).__name__
    return UnreachableError(f"No answer came from {place}: {why}.", "unreachable")


@contextmanager
def reaching() -> Iterator[None]:
    """Around a stream, which is not sent again."""
    try:
        yield
    except httpx.TransportError as error:
        raise _unreachable(error) from error


def exchange(request: dict[str, Any], repeatable: bool, retries: int) -> Steps[httpx.Response]:
    """A request that is not `repeatable` goes again only if the server surely did not act on it."""
    for attempt in count():
        answer = yield request
        pause = 0.25 * 2**attempt * random.uniform(1, 1.5)
        if isinstance(answer, httpx.TransportError):
            if attempt >= retries or not (repeatable or isinstance(answer, _NEVER_SENT)):
                raise _unreachable(answer) from answer
        elif answer.is_success:
            break
        else:
            status = answer.status_code
            if attempt >= retries or not (
                status == 429 or (repeatable and status in (502, 503, 504))
            ):
                raise ServerError(answer)
            asked = answer.headers.get("retry-after", "")
            pause = max(pause, int(asked) if asked.isdecimal() else 0)
        yield min(pause, _LONGEST_PAUSE)
    return answer
