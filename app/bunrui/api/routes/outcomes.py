from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import request_body
from bunrui.api.routes.parameters import ModelName
from bunrui.api.routes.pictures import PICTURE, accepted_style, picture_response
from bunrui.api.security import Guards
from bunrui.schemas.outcomes import (
    DeletedAnswers,
    IdsRequest,
    OutcomesReceipt,
    OutcomesRequest,
    Performance,
    PerformancePlotQuery,
    PerformanceQuery,
)
from bunrui.services.container import Services

_IDS = {"ids": ["A7", "B2"]}


def outcome_routes(services: Services, guards: Guards, bodies: BodyReader) -> APIRouter:
    """Their waits stay out of asyncio's own threads, which predictions need for loading models."""
    router = APIRouter(tags=["Outcomes"], prefix="/models/{name}")

    @router.post(
        "/outcomes",
        openapi_extra=request_body(OutcomesRequest, {"Two": _IDS | {"labels": ["yes", "no"]}}, {}),
    )
    async def report_outcomes(name: ModelName, request: Request) -> OutcomesReceipt:
        """Say what really happened to rows that were scored with ids. Sending again corrects."""
        body, _, upload = await bodies.json_or_form(request, OutcomesRequest)
        return await run_in_threadpool(services.outcomes.report, name, body, upload)

    @router.get("/performance")
    def performance(name: ModelName, query: Annotated[PerformanceQuery, Query()]) -> Performance:
        """Each version's metrics on its outcomes, beside what validation promised."""
        services.outcomes.catch_up()
        return services.performances.of(name, query)

    @router.get("/performance/plot", response_class=Response, responses=PICTURE)
    async def performance_plot(
        name: ModelName, query: Annotated[PerformancePlotQuery, Query()], request: Request
    ) -> Response:
        """Accuracy, or cost, over time."""
        found = await run_in_threadpool(performance, name, query)
        style = accepted_style(query, request)
        return picture_response(await services.pictures.performance(found, style), style, request)

    @router.post(
        "/answers/delete",
        dependencies=guards.admin,
        openapi_extra=request_body(IdsRequest, {"Two": _IDS}, {}),
    )
    async def delete_answers(name: ModelName, request: Request) -> DeletedAnswers:
        """Delete every version's kept answer for some ids, and their outcomes."""
        body, _, upload = await bodies.json_or_form(request, IdsRequest)
        return await run_in_threadpool(services.outcomes.delete, name, body, upload)

    return router
