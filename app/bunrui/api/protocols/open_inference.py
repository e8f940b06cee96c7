"""The routes of the Open Inference Protocol."""

from collections.abc import Sequence
from importlib.metadata import version as package_version
from typing import Any

from fastapi import APIRouter, Request, Response, params

from bunrui.api import bodies
from bunrui.api.body_stream import Sent
from bunrui.api.direct_route import DirectRoute
from bunrui.api.documentation import INFER_EXAMPLES, request_body
from bunrui.api.lanes import Lanes
from bunrui.api.protocols.inference import (
    metadata_of,
    response_of,
    table_of,
    wanted_fields,
    with_json,
)
from bunrui.api.routes.health import readiness
from bunrui.api.routes.parameters import ModelName, Version
from bunrui.api.security import header
from bunrui.errors import InputError
from bunrui.schemas.prediction import PredictRequest, TransformRequest
from bunrui.schemas.protocols import (
    IndexEntry,
    InferRequest,
    InferResponse,
    ModelMetadata,
    ModelReady,
    ProtocolError,
    ServerMetadata,
)
from bunrui.services.container import Services
from bunrui.services.serving.cache import ModelCache

_JSON_LENGTH = "Inference-Header-Content-Length"
_MODEL, _VERSION = "/models/{name}", "/models/{name}/versions/{version}"
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": ProtocolError, "description": "Refused, or failed."}
    for status in ("4XX", "5XX")
}


def _router() -> APIRouter:
    return APIRouter(prefix="/v2", tags=["Protocols"], responses=_ERRORS)


def probe_routes(services: Services) -> APIRouter:
    router = _router()

    @router.get("/health/live")
    async def server_live() -> dict[str, bool]:
        return {"live": True}

    @router.get("/health/ready")
    async def server_ready() -> dict[str, bool]:
        """Ready to predict."""
        return await readiness(services)

    return router


def add_inference_routes(root: APIRouter, guards: Sequence[params.Depends], lanes: Lanes) -> None:
    """On the root router, where direct routes are looked for."""

    async def infer_serving_version(request: Request, name: ModelName) -> Response:
        return await _in_lane(lanes, request, name, None)

    async def infer_version(request: Request, name: ModelName, version: Version) -> Response:
        return await _in_lane(lanes, request, name, version)

    endpoints: dict[str, Any] = {_MODEL: infer_serving_version, _VERSION: infer_version}
    for path, endpoint in endpoints.items():
        root.add_api_route(
            f"/v2{path}/infer",
            endpoint,
            methods=["POST"],
            tags=["Protocols"],
            dependencies=guards,
            response_model=InferResponse,
            responses={**_ERRORS, 200: {"content": {"application/octet-stream": {}}}},
            openapi_extra=request_body(InferRequest, INFER_EXAMPLES),
            route_class_override=DirectRoute,
        )


def metadata_routes(models: ModelCache) -> APIRouter:
    router = _router()

    @router.get("")
    @router.get("/", include_in_schema=False)
    async def server_metadata() -> ServerMetadata:
        # Not model_repository, which also needs load and unload: every stored version can serve.
        extensions = ["binary_tensor_data", "classification"]
        return ServerMetadata(
            name="bunrui", version=package_version("bunrui"), extensions=extensions
        )

    @router.post("/repository/index")
    def repository_index() -> list[IndexEntry]:
        routes = models.watch.current().routes.items()
        return [
            IndexEntry(name=name, version=str(at)) for name, of in routes for at in of.artifacts
        ]

    @router.get(_MODEL)
    def model_metadata(name: ModelName) -> ModelMetadata:
        return metadata_of(models.get(name, None), models.version_numbers(name))

    @router.get(_VERSION)
    def version_metadata(name: ModelName, version: Version) -> ModelMetadata:
        return metadata_of(served := models.get(name, version), [served.version])

    @router.get(f"{_MODEL}/ready")
    def model_ready(name: ModelName) -> ModelReady:
        return ModelReady(name=models.get(name, None).name, ready=True)

    @router.get(f"{_VERSION}/ready")
    def version_ready(name: ModelName, version: Version) -> ModelReady:
        return ModelReady(name=models.get(name, version).name, ready=True)

    return router


async def _in_lane(lanes: Lanes, request: Request, name: str, version: str | None) -> Response:
    """Content-Type is not looked at: Triton's client sends none."""
    declared = header(request.scope, _JSON_LENGTH.lower().encode())
    limit = lanes.intake.json_limit if declared is None else lanes.intake.upload_limit
    return await lanes.run(
        _infer,
        request,
        name,
        version,
        declared,
        limit=limit,
        predicts=True,
        reads_file=False,
        may_be_matrix=lambda _: declared is not None,
    )


async def _infer(
    services: Services, sent: Sent, name: str, version: str | None, declared: bytes | None
) -> Response:
    body = sent.whole()
    length = len(body)
    if declared is not None:
        if not (declared.isdigit() and len(declared) < 12 and int(declared) <= length):
            raise InputError(
                f"{_JSON_LENGTH} is not a length within the body.", code="invalid_body"
            )
        sent.json_limit.check(length := int(declared))
        if not length:
            body, length = with_json(await services.predictions.served(name, version), body)
    asked = bodies.validated(InferRequest, body[:length])
    predictions = services.predictions
    served = await predictions.served(name, version, in_trials=True)
    wanted = wanted_fields(served, asked)
    table = table_of(served.model.schema, asked, memoryview(body)[length:])
    if served.model.classes:
        include: Any = tuple({field for _, field in wanted} - {"labels"})
        answer = await predictions.classify(
            served, PredictRequest(model=name, include=include), table
        )
    else:
        answer = await predictions.project(served, TransformRequest(model=name), table)
    head, tail = response_of(asked, wanted, answer)
    if tail is None:
        return Response(head, media_type="application/json")
    headers = {_JSON_LENGTH: str(len(head))}
    return Response(head + tail, headers=headers, media_type="application/octet-stream")
