from fastapi import APIRouter

from bunrui.api.problems import HttpError
from bunrui.services.container import Services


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
