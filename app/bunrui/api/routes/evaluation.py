import asyncio

from fastapi import APIRouter, Request

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import EVALUATE_EXAMPLES, request_body
from bunrui.api.routes.parameters import ModelName, Version
from bunrui.schemas.evaluation import EvaluateRequest, Evaluation
from bunrui.services.container import Services
from bunrui.services.evaluation import evaluate


def evaluation_routes(services: Services, bodies: BodyReader) -> APIRouter:
    router = APIRouter(tags=["Predict"])

    @router.post(
        "/models/{name}/versions/{version}/evaluate",
        openapi_extra=request_body(EvaluateRequest, EVALUATE_EXAMPLES, {}),
    )
    async def evaluate_version(name: ModelName, version: Version, request: Request) -> Evaluation:
        """Score a version on labelled rows. Those that it trained on are scored apart."""
        body, _, upload = await bodies.json_or_form(request, EvaluateRequest)
        served = await asyncio.to_thread(services.predictions.models.get, name, version)
        return await asyncio.to_thread(evaluate, served, body, upload, services.datasets.store)

    return router
