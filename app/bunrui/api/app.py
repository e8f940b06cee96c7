"""Assembles the web application."""

import signal
import threading
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from types import FrameType

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from bunrui.api.bodies import BodyReader
from bunrui.api.direct_route import Shortcut
from bunrui.api.documentation import DESCRIPTION, complete_openapi
from bunrui.api.observation import Observed
from bunrui.api.problems import install_problem_handlers, problem_docs
from bunrui.api.routes.datasets import dataset_routes
from bunrui.api.routes.evaluation import evaluation_routes
from bunrui.api.routes.health import health_routes, metrics_routes
from bunrui.api.routes.jobs import job_routes
from bunrui.api.routes.models import model_routes
from bunrui.api.routes.prediction import add_prediction_routes
from bunrui.api.routes.training import training_routes
from bunrui.api.security import KeyCheck, LocalOnly
from bunrui.services.container import Services


def create_app(
    services: Services,
    bodies: BodyReader,
    api_key: str | None,
    allowed_hosts: Collection[str],
    log_requests: bool,
) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        _before_shutdown(lambda: setattr(services.trainer, "stopping", True))
        with services.running():
            yield

    app = FastAPIOffline(
        title="Bunrui",
        version=version("bunrui"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        openapi_tags=[
            {"name": tag} for tag in ("Train", "Predict", "Data sets", "Models", "Jobs", "Health")
        ],
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    guards = [] if api_key is None else [Depends(KeyCheck(api_key))]
    install_problem_handlers(app)

    add_prediction_routes(app.router, guards, services.predictions, bodies)
    for router in (
        training_routes(services.trainer, bodies),
        evaluation_routes(services, bodies),
        dataset_routes(services.datasets, bodies),
        model_routes(services.registry, bodies),
        job_routes(services.queue),
        metrics_routes(services.monitor),
    ):
        app.include_router(router, dependencies=guards, responses=problem_docs())
    app.include_router(health_routes(services), responses=problem_docs())
    app.add_route("/", lambda _: RedirectResponse("docs"), include_in_schema=False)
    complete_openapi(app)
    served: ASGIApp = Shortcut(app, app.router.routes)
    if api_key is None:
        served = LocalOnly(served, allowed_hosts)
    return Observed(served, services.monitor, log_requests)


def _before_shutdown(action: Callable[[], None]) -> None:
    """uvicorn ends the lifespan only after the last request, too late to hurry those that wait."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        uvicorns = signal.getsignal(number)

        def handler(received: int, frame: FrameType | None, then: object = uvicorns) -> None:
            action()
            if callable(then):
                then(received, frame)

        signal.signal(number, handler)
