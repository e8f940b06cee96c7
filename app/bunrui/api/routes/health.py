from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from bunrui.api.problems import HttpError
from bunrui.services.container import Services
from bunrui.services.monitoring import Monitor


async def readiness(services: Services, only_predict: bool = True) -> dict[str, bool]:
    if reason := await services.readiness.why_not_ready(only_predict):
        raise HttpError(503, "not_ready", reason)
    return {"ready": True}


def health_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["Health"])

    @router.get("/health/live")
    async def live() -> dict[str, bool]:
        """The process answers."""
        return {"live": True}

    @router.get("/health/ready")
    async def ready(
        only: Annotated[
            Literal["predict"] | None,
            Query(description="For a load balancer: loaded models serve through an outage."),
        ] = None,
    ) -> dict[str, bool]:
        """The registry, the disk, the versions in use and the trainer all work; otherwise 503."""
        return await readiness(services, only_predict=only is not None)

    @router.get("/ping")
    async def ping() -> dict[str, bool]:
        """MLflow's probe: ready to predict."""
        return await readiness(services)

    return router


def metrics_routes(monitor: Monitor) -> APIRouter:
    router = APIRouter(tags=["Health"])

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> PlainTextResponse:
        """For Prometheus: the totals of all workers of this server."""
        return PlainTextResponse(monitor.text(), media_type="text/plain; version=0.0.4")

    return router
