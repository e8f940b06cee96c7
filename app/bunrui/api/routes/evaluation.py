from typing import Annotated, Any, TypeAlias

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from bunrui.api import bodies
from bunrui.api.answers import table_response, wants_csv
from bunrui.api.body_stream import Sent
from bunrui.api.documentation import EVALUATE_EXAMPLES, request_body
from bunrui.api.lanes import Lanes
from bunrui.api.routes.parameters import ModelName, Version, example
from bunrui.schemas.drift import DAYS_KEPT, HOURS_KEPT, Drift
from bunrui.schemas.evaluation import MOST_MISTAKES, EvaluateRequest, Evaluation, Mistake, Mistakes
from bunrui.schemas.fields import CLOSED, Name
from bunrui.schemas.models import ThresholdRow, Thresholds
from bunrui.schemas.releases import VersionComparison
from bunrui.services.container import Services
from bunrui.services.releases.evaluation import evaluate
from bunrui.services.releases.held_out import mistakes, thresholds
from bunrui.services.serving.drift import drift_of

_VERSION = "/models/{name}/versions/{version}"
_Validated: TypeAlias = Annotated[Name, example("invoices")]
_OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class DriftQuery(BaseModel):
    model_config = CLOSED

    version: Name | None = Field(None, description="By default the serving version.")
    hours: int = Field(24, ge=1, le=HOURS_KEPT)
    days: int | None = Field(
        None, ge=1, le=DAYS_KEPT, description="Days in UTC, with today. It overrides `hours`."
    )


def evaluation_routes(services: Services, lanes: Lanes) -> APIRouter:
    router = APIRouter(tags=["Predict"])

    @router.post(
        f"{_VERSION}/evaluate",
        openapi_extra=request_body(EvaluateRequest, EVALUATE_EXAMPLES, {}),
    )
    async def evaluate_version(name: ModelName, version: Version, request: Request) -> Evaluation:
        """Score a version on labelled rows. Those that it trained on are scored apart."""
        return await lanes.run(_evaluate, request, name, version, heavy=True)

    @router.get(f"{_VERSION}/mistakes", response_model=Mistakes, responses=_OR_CSV)
    def mistakes_of_version(
        name: _Validated,
        version: Version,
        request: Request,
        limit: Annotated[int, Query(ge=1, le=MOST_MISTAKES)] = 100,
    ) -> Mistakes | Response:
        """The held-out rows that it got most confidently wrong. Many will be wrong labels."""
        served = services.models.get(name, version)
        found = mistakes(served, services.registry.get_version(name, served.version), limit)
        return table_response(found.items, Mistake) if wants_csv(request) else found

    @router.get(f"{_VERSION}/thresholds", response_model=Thresholds, responses=_OR_CSV)
    def thresholds_of_version(
        name: _Validated, version: Version, request: Request
    ) -> Thresholds | Response:
        """What each threshold would catch, flag and cost, and the gains by decile."""
        found = thresholds(services.registry.get_version(name, version))
        return table_response(found.rows, ThresholdRow) if wants_csv(request) else found

    @router.get(f"{_VERSION}/comparison")
    async def compare_version(
        name: _Validated,
        version: Version,
        request: Request,
        against: Annotated[Name | None, Query(description="By default the serving one.")] = None,
    ) -> VersionComparison:
        """Whether its held-out scores differ from another version's by more than chance."""
        return await lanes.run(_compare, request, name, version, against, heavy=True)

    @router.get("/models/{name}/drift")
    def drift(name: ModelName, query: Annotated[DriftQuery, Query()]) -> Drift:
        """Recent inputs and predictions against the training data."""
        served = services.models.get(name, query.version)
        dropped = services.registry.get_version(name, served.version).dropped
        return drift_of(served, dropped, services.predictions.traffic, query.hours, query.days)

    return router


async def _evaluate(services: Services, sent: Sent, name: str, version: str) -> Evaluation:
    request, upload = await bodies.json_or_form(sent, EvaluateRequest)
    served = services.models.get(name, version)
    report = services.registry.get_version(name, served.version)
    return evaluate(served, report, request, upload, services.datasets.store)


async def _compare(
    services: Services, _: Sent, name: str, version: str, against: str | None
) -> VersionComparison:
    from bunrui.services.releases.version_gap import compare_versions  # loads the learners

    ours, theirs = (services.models.get(name, which) for which in (version, against))
    our_report, their_report = (
        services.registry.get_version(name, served.version) for served in (ours, theirs)
    )
    return compare_versions(our_report, ours.model, their_report, theirs.model)
