from collections.abc import Sequence

from fastapi import APIRouter, Request, Response, params

from bunrui.api import bodies
from bunrui.api.answers import json_response, wanted_format
from bunrui.api.body_stream import Sent, media_type
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import (
    GRAM_EXAMPLES,
    PREDICT_EXAMPLES,
    TRANSFORM_EXAMPLES,
    or_arrow,
    request_body,
)
from bunrui.api.lanes import Lanes
from bunrui.api.problems import problem_docs
from bunrui.api.security import has_scope
from bunrui.api.tables import answer_response, file_response
from bunrui.data.table import Upload
from bunrui.frames.files import MEDIA_TYPES
from bunrui.schemas.kernels import GramRequest, GramResult
from bunrui.schemas.prediction import Prediction, PredictRequest, Transformation, TransformRequest
from bunrui.services.container import Services
from bunrui.services.serving.gram import gram_matrix


def add_prediction_routes(root: APIRouter, guards: Sequence[params.Depends], lanes: Lanes) -> None:
    """On the root router, because each level of inclusion costs every request some time."""

    async def predict(request: Request) -> Response:
        """Label new rows with a trained model."""
        return await lanes.run(_predict, request, predicts=True, may_be_matrix=_is_all_json)

    async def transform(request: Request) -> Response:
        """Project new rows."""
        return await lanes.run(_transform, request, predicts=True)

    async def gram(request: Request) -> Response:
        """A kernel's matrix on a few rows."""
        return await lanes.run(_gram, request, heavy=True)

    form = {"model": "upload"}
    for path, endpoint, answer, body in [
        (
            "/predict",
            predict,
            Prediction,
            or_arrow(request_body(PredictRequest, PREDICT_EXAMPLES, form)),
        ),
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
            | (
                {}
                if endpoint is gram
                else {200: {"content": {of: {} for of in MEDIA_TYPES.values()}}}
            ),
            openapi_extra=body,
            route_class_override=DirectRoute,
        )


def _is_all_json(sent: Sent) -> bool:
    return media_type(sent) == b"application/json" and wanted_format(sent) is None


async def _predict(services: Services, sent: Sent) -> Response:
    request, given = await bodies.to_score(sent, PredictRequest)
    if isinstance(given, Upload):
        return await file_response(services.predictions, request, given, sent)
    answer = await services.predictions.predict(request, given, has_scope(sent, "train"))
    return answer_response(answer, sent)


async def _transform(services: Services, sent: Sent) -> Response:
    request, upload = await bodies.json_or_form(sent, TransformRequest)
    return answer_response(await services.predictions.transform(request, upload), sent)


async def _gram(_: Services, sent: Sent) -> Response:
    return json_response(gram_matrix(bodies.json(sent, GramRequest)))
