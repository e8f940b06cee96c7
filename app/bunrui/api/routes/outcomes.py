from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from bunrui.api import bodies
from bunrui.api.body_stream import Sent
from bunrui.api.connections import while_caller_waits
from bunrui.api.documentation import request_body
from bunrui.api.lanes import Lanes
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


def outcome_routes(services: Services, guards: Guards, lanes: Lanes) -> APIRouter:
    router = APIRouter(tags=["Outcomes"], prefix="/models/{name}")

    @router.post(
        "/outcomes",
        openapi_extra=request_body(OutcomesRequest, {"Two": _IDS | {"labels": ["yes", "no"]}}, {}),
    )
    async def report_outcomes(name: ModelName, request: Request) -> OutcomesReceipt:
        """Say what really happened to rows that were scored with ids. Sending again corrects."""
        return await lanes.run(_report, request, name, stores=True)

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
        picture = await while_caller_waits(request, services.pictures.performance(found, style))
        return picture_response(picture, style, request)

    @router.post(
        "/answers/delete",
        dependencies=guards.admin,
        openapi_extra=request_body(IdsRequest, {"Two": _IDS}, {}),
    )
    async def delete_answers(name: ModelName, request: Request) -> DeletedAnswers:
        """Delete every version's kept answer for some ids, and their outcomes."""
        return await lanes.run(_delete, request, name, stores=True)

    return router


async def _report(services: Services, sent: Sent, name: str) -> OutcomesReceipt:
    parsed = await bodies.json_or_form(sent, OutcomesRequest)
    return await run_in_threadpool(services.outcomes.report, name, *parsed)


async def _delete(services: Services, sent: Sent, name: str) -> DeletedAnswers:
    parsed = await bodies.json_or_form(sent, IdsRequest)
    return await run_in_threadpool(services.outcomes.delete, name, *parsed)
