"""The two clients. They differ only in how they carry out an operation's steps."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeAlias, TypeVar

import httpx

from bunrui.client import outcomes as kept, releases
from bunrui.client.exchange import Result, ServerError, Steps, reaching
from bunrui.client.operations import Operations
from bunrui.client.requests import path
from bunrui.client.transfers import send, send_async
from bunrui.schemas.jobs import JobInfo

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)
Arguments = ParamSpec("Arguments")
Operation: TypeAlias = Callable[Concatenate[Operations, Arguments], Steps[Result]]
_EVENT = "data: "


class _Connected(Generic[Http]):
    _Http: type[Http]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 4,
        **more: Any,
    ) -> None:
        url = url or os.environ.get("BUNRUI_URL") or "127.0.0.1:8000"
        key = key or os.environ.get("BUNRUI_API_KEY")
        self.http: Http = self._Http(
            base_url=url if "://" in url else f"http://{url}",
            headers=({"Authorization": f"Bearer {key}"} if key else {}) | more.pop("headers", {}),
            timeout=httpx.Timeout(timeout, connect=5),
            **more,
        )
        self._operations = Operations(retries)


def _blocking(
    operation: Operation[Arguments, Result],
) -> Callable[Concatenate["Client", Arguments], Result]:
    @wraps(operation)
    def call(self: "Client", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        answer: Any = None
        with closing(operation(self._operations, *arguments, **named)) as steps:
            while True:
                try:
                    step = steps.send(answer)
                    if isinstance(step, dict):
                        answer = send(self.http, **step)
                    else:
                        time.sleep(step)
                except httpx.TransportError as error:
                    answer = error
                except StopIteration as done:
                    return done.value

    return call


def _awaitable(
    operation: Operation[Arguments, Result],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(operation)
    async def call(
        self: "AsyncClient", /, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        answer: Any = None
        with closing(operation(self._operations, *arguments, **named)) as steps:
            while True:
                try:
                    step = steps.send(answer)
                    answer = await (
                        send_async(self.http, **step)
                        if isinstance(step, dict)
                        else asyncio.sleep(step)
                    )
                except httpx.TransportError as error:
                    answer = error
                except StopIteration as done:
                    return done.value

    return call


class Client(_Connected[httpx.Client]):
    """`url` and `key` default to BUNRUI_URL and BUNRUI_API_KEY. Other options go to httpx."""

    _Http = httpx.Client

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def follow(self, job_id: str) -> Iterator[JobInfo]:
        """The job whenever it changes, until it ends."""
        with reaching(), self.http.stream("GET", path("jobs", job_id, "events")) as response:
            if not response.is_success:
                response.read()
                raise ServerError(response)
            for line in response.iter_lines():
                if line.startswith(_EVENT):
                    yield JobInfo.model_validate_json(line.removeprefix(_EVENT))

    train = _blocking(Operations.train)
    submit = _blocking(Operations.submit)
    wait = _blocking(Operations.wait)
    job = _blocking(Operations.job)
    cancel = _blocking(Operations.cancel)
    predict = _blocking(Operations.predict)
    predict_file = _blocking(Operations.predict_file)
    transform = _blocking(Operations.transform)
    evaluate = _blocking(Operations.evaluate)
    models = _blocking(Operations.models)
    model = _blocking(Operations.model)
    versions = _blocking(Operations.versions)
    version = _blocking(Operations.version)
    drift = _blocking(Operations.drift)
    outcomes = _blocking(kept.outcomes)
    performance = _blocking(kept.performance)
    performance_plot = _blocking(kept.performance_plot)
    delete_answers = _blocking(kept.delete_answers)
    promote = _blocking(Operations.promote)
    rollback = _blocking(Operations.rollback)
    release_state = _blocking(releases.release_state)
    compare = _blocking(releases.compare)
    delete_model = _blocking(Operations.delete_model)
    delete_version = _blocking(Operations.delete_version)
    export = _blocking(Operations.export)
    plot = _blocking(Operations.plot)
    import_model = _blocking(Operations.import_model)
    create_dataset = _blocking(Operations.create_dataset)
    jobs = _blocking(Operations.jobs)
    mistakes = _blocking(Operations.mistakes)
    thresholds = _blocking(Operations.thresholds)
    alias = _blocking(Operations.alias)
    alias_history = _blocking(Operations.alias_history)
    delete_alias = _blocking(Operations.delete_alias)
    plots = _blocking(Operations.plots)
    preview_dataset = _blocking(Operations.preview_dataset)
    append_rows = _blocking(Operations.append_rows)
    datasets = _blocking(Operations.datasets)
    dataset = _blocking(Operations.dataset)
    delete_dataset = _blocking(Operations.delete_dataset)
    is_live = _blocking(Operations.is_live)
    is_ready = _blocking(Operations.is_ready)
    access = _blocking(Operations.access)
    audit = _blocking(Operations.audit)
    metrics = _blocking(Operations.metrics)
    algorithms = _blocking(Operations.algorithms)
    gram = _blocking(Operations.gram)
    playground = _blocking(Operations.playground)
    v2_is_live = _blocking(Operations.v2_is_live)
    v2_is_ready = _blocking(Operations.v2_is_ready)
    v2_server = _blocking(Operations.v2_server)
    v2_index = _blocking(Operations.v2_index)
    v2_model = _blocking(Operations.v2_model)
    v2_model_ready = _blocking(Operations.v2_model_ready)
    v2_infer = _blocking(Operations.v2_infer)
    mlflow_ping = _blocking(Operations.mlflow_ping)
    mlflow_health = _blocking(Operations.mlflow_health)
    mlflow_version = _blocking(Operations.mlflow_version)
    mlflow_invoke = _blocking(Operations.mlflow_invoke)


class AsyncClient(_Connected[httpx.AsyncClient]):
    """`Client`, with every call awaited."""

    _Http = httpx.AsyncClient

    async def close(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def follow(self, job_id: str) -> AsyncIterator[JobInfo]:
        with reaching():
            async with self.http.stream("GET", path("jobs", job_id, "events")) as response:
                if not response.is_success:
                    await response.aread()
                    raise ServerError(response)
                async for line in response.aiter_lines():
                    if line.startswith(_EVENT):
                        yield JobInfo.model_validate_json(line.removeprefix(_EVENT))

    train = _awaitable(Operations.train)
    submit = _awaitable(Operations.submit)
    wait = _awaitable(Operations.wait)
    job = _awaitable(Operations.job)
    cancel = _awaitable(Operations.cancel)
    predict = _awaitable(Operations.predict)
    predict_file = _awaitable(Operations.predict_file)
    transform = _awaitable(Operations.transform)
    evaluate = _awaitable(Operations.evaluate)
    models = _awaitable(Operations.models)
    model = _awaitable(Operations.model)
    versions = _awaitable(Operations.versions)
    version = _awaitable(Operations.version)
    drift = _awaitable(Operations.drift)
    outcomes = _awaitable(kept.outcomes)
    performance = _awaitable(kept.performance)
    performance_plot = _awaitable(kept.performance_plot)
    delete_answers = _awaitable(kept.delete_answers)
    promote = _awaitable(Operations.promote)
    rollback = _awaitable(Operations.rollback)
    release_state = _awaitable(releases.release_state)
    compare = _awaitable(releases.compare)
    delete_model = _awaitable(Operations.delete_model)
    delete_version = _awaitable(Operations.delete_version)
    export = _awaitable(Operations.export)
    plot = _awaitable(Operations.plot)
    import_model = _awaitable(Operations.import_model)
    create_dataset = _awaitable(Operations.create_dataset)
    jobs = _awaitable(Operations.jobs)
    mistakes = _awaitable(Operations.mistakes)
    thresholds = _awaitable(Operations.thresholds)
    alias = _awaitable(Operations.alias)
    alias_history = _awaitable(Operations.alias_history)
    delete_alias = _awaitable(Operations.delete_alias)
    plots = _awaitable(Operations.plots)
    preview_dataset = _awaitable(Operations.preview_dataset)
    append_rows = _awaitable(Operations.append_rows)
    datasets = _awaitable(Operations.datasets)
    dataset = _awaitable(Operations.dataset)
    delete_dataset = _awaitable(Operations.delete_dataset)
    is_live = _awaitable(Operations.is_live)
    is_ready = _awaitable(Operations.is_ready)
    access = _awaitable(Operations.access)
    audit = _awaitable(Operations.audit)
    metrics = _awaitable(Operations.metrics)
    algorithms = _awaitable(Operations.algorithms)
    gram = _awaitable(Operations.gram)
    playground = _awaitable(Operations.playground)
    v2_is_live = _awaitable(Operations.v2_is_live)
    v2_is_ready = _awaitable(Operations.v2_is_ready)
    v2_server = _awaitable(Operations.v2_server)
    v2_index = _awaitable(Operations.v2_index)
    v2_model = _awaitable(Operations.v2_model)
    v2_model_ready = _awaitable(Operations.v2_model_ready)
    v2_infer = _awaitable(Operations.v2_infer)
    mlflow_ping = _awaitable(Operations.mlflow_ping)
    mlflow_health = _awaitable(Operations.mlflow_health)
    mlflow_version = _awaitable(Operations.mlflow_version)
    mlflow_invoke = _awaitable(Operations.mlflow_invoke)
