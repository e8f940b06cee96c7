import hashlib
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from bunrui.api import bodies
from bunrui.api.connections import while_caller_waits
from bunrui.api.documentation import PLAYGROUND_EXAMPLES, request_body
from bunrui.api.routes.parameters import ModelName, Version, example
from bunrui.schemas.models import Page
from bunrui.schemas.pictures import PlaygroundRequest, PlaygroundResult, PlotKind, PlotStyle
from bunrui.services.serving.pictures import Pictures

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PLOTS = "/models/{name}/versions/{version}/plots"
PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}
}


def accepted_style(style: PlotStyle, request: Request) -> PlotStyle:
    accepted = request.headers.get("accept", "")
    if "format" not in request.query_params and "image/png" in accepted and "svg" not in accepted:
        return style.model_copy(update={"format": "png"})
    return style


def picture_response(picture: bytes, style: PlotStyle, request: Request) -> Response:
    headers = {
        "ETag": f'"{hashlib.sha256(picture).hexdigest()[:32]}"',
        "Cache-Control": "private, no-cache",
        "Content-Security-Policy": _INERT,
    }
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(None, 304, headers)
    return Response(picture, headers=headers, media_type=_MEDIA_TYPES[style.format])


def picture_routes(pictures: Pictures) -> APIRouter:
    router = APIRouter(tags=["Pictures"])

    @router.get(_PLOTS)
    def list_plots(name: ModelName, version: Version) -> Page[PlotKind]:
        """The kinds that this version has."""
        return Page(items=pictures.kinds(name, version), next=None)

    @router.get(
        _PLOTS + "/{kind}",
        response_class=Response,
        responses=PICTURE,
    )
    async def plot(
        name: ModelName,
        version: Version,
        kind: Annotated[PlotKind, example("boundary")],
        style: Annotated[PlotStyle, Query()],
        request: Request,
    ) -> Response:
        """SVG, unless `format` or the Accept header asks for PNG."""
        style = accepted_style(style, request)
        picture = await while_caller_waits(request, pictures.plot(name, version, kind, style))
        return picture_response(picture, style, request)

    @router.post("/playground", openapi_extra=request_body(PlaygroundRequest, PLAYGROUND_EXAMPLES))
    async def playground(request: Request) -> PlaygroundResult:
        """Fit a classifier to points on a plane. Nothing is stored."""
        asked = await bodies.small_json(request, PlaygroundRequest)
        return await while_caller_waits(request, pictures.play(asked))

    return router
