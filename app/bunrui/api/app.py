"""Assembles the web application."""

import signal
import threading
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from types import FrameType

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from bunrui.api.direct_route import Shortcut
from bunrui.api.documentation import DESCRIPTION, complete_openapi
from bunrui.api.lanes import Lanes
from bunrui.api.observation import Observed
from bunrui.api.problems import install_problem_handlers, problem_docs
from bunrui.api.protocols.mlflow import mlflow_probe_routes, mlflow_routes
from bunrui.api.protocols.open_inference import add_inference_routes, metadata_routes, probe_routes
from bunrui.api.routes.audit import audit_routes
from bunrui.api.routes.console import console_routes
from bunrui.api.routes.datasets import dataset_routes
from bunrui.api.routes.evaluation import evaluation_routes
from bunrui.api.routes.health import health_routes, metrics_routes
from bunrui.api.routes.interchange import interchange_routes
from bunrui.api.routes.jobs import job_routes
from bunrui.api.routes.models import model_routes
from bunrui.api.routes.outcomes import outcome_routes
from bunrui.api.routes.pictures import picture_routes
from bunrui.api.routes.prediction import add_prediction_routes
from bunrui.api.routes.releases import release_routes
from bunrui.api.routes.training import catalogue_routes, training_routes
from bunrui.api.security import Guards, LocalOnly
from bunrui.background import Repeating
from bunrui.services.container import IDLE_CHECK_SECONDS


def create_app(
    lanes: Lanes,
    *,
    allowed_hosts: Collection[str] = (),
    log_requests: bool = False,
    drain_seconds: float = 0,
    default_model: str | None = None,
) -> ASGIApp:
    services = lanes.services

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        _on_signal(signal.SIGTERM, lambda: services.dispatcher.drain(drain_seconds))
        _on_signal(signal.SIGINT, lambda: services.dispatcher.drain(0))
        with services.running(), closing(lanes), Repeating(lanes.end_idle, IDLE_CHECK_SECONDS):
            yield

    app = FastAPIOffline(
        title="Bunrui",
        version=version("bunrui"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        openapi_tags=[
            {"name": tag}
            for tag in (
                "Train",
                "Predict",
                "Protocols",
                "Pictures",
                "Data sets",
                "Releases",
                "Outcomes",
                "Models",
                "Jobs",
                "Health",
            )
        ],
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    guards = Guards(services.access)
    install_problem_handlers(app)

    add_prediction_routes(app.router, guards.predict, lanes)
    for least, router in (
        (guards.train, training_routes(services.trainer, lanes)),
        (guards.predict, catalogue_routes()),
        (guards.train, evaluation_routes(services, lanes)),
        (guards.outcomes, outcome_routes(services, guards, lanes)),
        (guards.train, dataset_routes(services.datasets, lanes)),
        (guards.predict, release_routes(services.releases, guards)),
        (guards.train, interchange_routes(lanes)),
        (guards.predict, mlflow_routes(lanes, default_model)),
        (guards.predict, model_routes(services.registry, guards)),
        (guards.train, picture_routes(services.pictures)),
        (guards.train, job_routes(services.trainer)),
        (guards.predict, metrics_routes(services.monitor)),
        (guards.admin, audit_routes(services.storage)),
    ):
        app.include_router(router, dependencies=least, responses=problem_docs())
    add_inference_routes(app.router, guards.predict, lanes)
    app.include_router(metadata_routes(services.models), dependencies=guards.predict)
    app.include_router(probe_routes(services))
    app.include_router(mlflow_probe_routes(services), responses=problem_docs())
    app.include_router(health_routes(services), responses=problem_docs())
    app.include_router(console_routes(services.access), responses=problem_docs())
    complete_openapi(app)
    served = LocalOnly(Shortcut(app, app.router.routes), services.access, allowed_hosts)
    return Observed(served, services.monitor, log_requests)


def _on_signal(number: signal.Signals, action: Callable[[], None]) -> None:
    """uvicorn ends the lifespan only after the last request, too late to start draining."""
    if threading.current_thread() is not threading.main_thread():
        return
    uvicorns = signal.getsignal(number)

    def handler(received: int, frame: FrameType | None) -> None:
        action()
        if callable(uvicorns):
            uvicorns(received, frame)

    signal.signal(number, handler)
