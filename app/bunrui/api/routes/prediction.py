from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response, params

from bunrui.api import bodies
from bunrui.api.answers import answer_headers, json_response, wants_csv
from bunrui.api.body_stream import Sent
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import (
    GRAM_EXAMPLES,
    PREDICT_EXAMPLES,
    TRANSFORM_EXAMPLES,
    request_body,
)
from bunrui.api.lanes import Lanes
from bunrui.api.problems import problem_docs
from bunrui.api.security import has_scope
from bunrui.schemas.kernels import GramRequest, GramResult
from bunrui.schemas.prediction import Prediction, PredictRequest, Transformation, TransformRequest
from bunrui.services.container import Services
from bunrui.services.serving.gram import gram_matrix
from bunrui.services.serving.tabulation import as_csv


def add_prediction_routes(root: APIRouter, guards: Sequence[params.Depends], lanes: Lanes) -> None:
    """On the root router, because each level of inclusion costs every request some time."""

    async def predict(request: Request) -> Response:
        """Label new rows with a trained model."""
        return await lanes.run(_predict, request, predicts=True)

    async def transform(request: Request) -> Response:
        """Project new rows."""
        return await lanes.run(_transform, request, predicts=True)

    async def gram(request: Request) -> Response:
        """A kernel's matrix on a few rows."""
        return await lanes.run(_gram, request, heavy=True)

    form = {"model": "upload"}
    for path, endpoint, answer, body in [
        ("/predict", predict, Prediction, request_body(PredictRequest, PREDICT_EXAMPLES, form)),
        (
            "/transform",
            transform,
            Transformation,
            request_body(TransformRequest, TRANSFORM_EXAMPLES, form),
        ),
        ("/kernels/gram", gram, GramResult, request_body(GramRequest, GRAM_EXAMPLES)),
    ]:
        root.add_api_route(
            path,
            endpoint,
            methods=["POST"],
            tags=["Predict"],
            dependencies=guards,
            response_model=answer,
            responses=problem_docs()
            | ({} if endpoint is gram else {200: {"content": {"text/csv": {}}}}),
            openapi_extra=body,
            route_class_override=DirectRoute,
        )


async def _predict(services: Services, sent: Sent) -> Response:
    request, upload = await bodies.json_or_form(sent, PredictRequest)
    answer = await services.predictions.predict(request, upload, has_scope(sent, "train"))
    return _response(answer, sent)


async def _transform(services: Services, sent: Sent) -> Response:
    request, upload = await bodies.json_or_form(sent, TransformRequest)
    return _response(await services.predictions.transform(request, upload), sent)


async def _gram(_: Services, sent: Sent) -> Response:
    return json_response(gram_matrix(bodies.json(sent, GramRequest)))


def _response(answer: dict[str, Any], sent: Sent) -> Response:
    if not wants_csv(sent):
        return json_response(answer)
    return Response(as_csv(answer), headers=answer_headers(answer), media_type="text/csv")
