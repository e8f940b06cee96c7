from collections.abc import Sequence
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response, params

from bunrui.api.bodies import BodyReader
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import (
    GRAM_EXAMPLES,
    PREDICT_EXAMPLES,
    TRANSFORM_EXAMPLES,
    request_body,
)
from bunrui.api.problems import problem_docs
from bunrui.schemas.kernels import GramRequest, GramResult
from bunrui.schemas.prediction import Prediction, PredictRequest, Transformation, TransformRequest
from bunrui.services.prediction import Predictions


def add_prediction_routes(
    root: APIRouter, guards: Sequence[params.Depends], predictions: Predictions, bodies: BodyReader
) -> None:
    """On the root router, because each level of inclusion costs every request some time."""

    async def predict(request: Request) -> Response:
        """Label new rows with a trained model."""
        parsed = await bodies.json_or_form(request, PredictRequest)
        return _json(await predictions.predict(parsed.request, parsed.upload))

    async def transform(request: Request) -> Response:
        """Project new rows."""
        parsed = await bodies.json_or_form(request, TransformRequest)
        return _json(await predictions.transform(parsed.request, parsed.upload))

    async def gram(request: Request) -> Response:
        """A kernel's matrix on a few rows."""
        return _json(await predictions.gram((await bodies.json(request, GramRequest)).request))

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
            responses=problem_docs(),
            openapi_extra=body,
            route_class_override=DirectRoute,
        )


def _json(answer: dict[str, Any]) -> Response:
    content = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")
