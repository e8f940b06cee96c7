from collections.abc import Sequence

import orjson
from fastapi import APIRouter, Request, Response, params

from bunrui.api.bodies import BodyReader
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import PREDICT_EXAMPLES, request_body
from bunrui.api.problems import problem_docs
from bunrui.schemas.prediction import Prediction, PredictRequest
from bunrui.services.prediction import Predictions


def add_prediction_routes(
    root: APIRouter, guards: Sequence[params.Depends], predictions: Predictions, bodies: BodyReader
) -> None:
    """On the root router, because each level of inclusion costs every request some time."""

    async def predict(request: Request) -> Response:
        """Label new rows with a trained model."""
        parsed = await bodies.json_or_form(request, PredictRequest)
        answer = await predictions.predict(parsed.request, parsed.upload)
        content = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(content, media_type="application/json")

    root.add_api_route(
        "/predict",
        predict,
        methods=["POST"],
        tags=["Predict"],
        dependencies=guards,
        response_model=Prediction,
        responses=problem_docs(),
        openapi_extra=request_body(PredictRequest, PREDICT_EXAMPLES, {"model": "upload"}),
        route_class_override=DirectRoute,
    )
