from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from bunrui.api.problems import HttpError
from bunrui.services.container import Services
from bunrui.services.monitoring import Monitor


def health_routes(services: Services) -> APIRouter:
    router = APIRouter(prefix="/health", tags=["Health"])

    @router.get("/live")
    async def live() -> dict[str, bool]:
        """The process answers."""
        return {"live": True}

    @router.get("/ready")
    def ready() -> dict[str, bool]:
        """The registry, the data directory and the training process all work; otherwise 503."""
        if reason := services.why_not_ready():
            raise HttpError(503, "not_ready", reason)
        return {"ready": True}

    return router


def metrics_routes(monitor: Monitor) -> APIRouter:
    router = APIRouter(tags=["Health"])

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> PlainTextResponse:
        """For Prometheus: the totals of all workers of this server."""
        return PlainTextResponse(monitor.text(), media_type="text/plain; version=0.0.4")

    return router
