import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response, params

from bunrui.api.answers import answer_headers, json_response, wants_csv
from bunrui.api.bodies import BodyReader
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import (
    GRAM_EXAMPLES,
    PREDICT_EXAMPLES,
    TRANSFORM_EXAMPLES,
    request_body,
)
from bunrui.api.problems import problem_docs
from bunrui.api.security import has_scope
from bunrui.schemas.kernels import GramRequest, GramResult
from bunrui.schemas.prediction import Prediction, PredictRequest, Transformation, TransformRequest
from bunrui.services.serving.prediction import Predictions
from bunrui.services.serving.tabulation import as_csv


def add_prediction_routes(
    root: APIRouter, guards: Sequence[params.Depends], predictions: Predictions, bodies: BodyReader
) -> None:
    """On the root router, because each level of inclusion costs every request some time."""

    async def predict(request: Request) -> Response:
        """Label new rows with a trained model."""
        parsed = await bodies.json_or_form(request, PredictRequest)
        answer = await predictions.predict(
            parsed.request, parsed.upload, has_scope(request, "train")
        )
        return await _csv(answer) if wants_csv(request) else json_response(answer)

    async def transform(request: Request) -> Response:
        """Project new rows."""
        parsed = await bodies.json_or_form(request, TransformRequest)
        answer = await predictions.transform(parsed.request, parsed.upload)
        return await _csv(answer) if wants_csv(request) else json_response(answer)

    async def gram(request: Request) -> Response:
        """A kernel's matrix on a few rows."""
        return json_response(
            await predictions.gram((await bodies.json(request, GramRequest)).request)
        )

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


async def _csv(answer: dict[str, Any]) -> Response:
    return Response(
        await asyncio.to_thread(as_csv, answer),
        headers=answer_headers(answer),
        media_type="text/csv",
    )
