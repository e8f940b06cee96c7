import asyncio
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from bunrui.api import bodies
from bunrui.api.answers import download
from bunrui.api.body_stream import Sent
from bunrui.api.documentation import form_body
from bunrui.api.lanes import Lanes
from bunrui.api.routes.parameters import ModelName, Version
from bunrui.api.security import require_scope
from bunrui.schemas.interchange import (
    SUFFIXES,
    ExportFormat,
    ImportedVersion,
    ImportRequest,
    OnnxDtype,
)
from bunrui.services.container import Services
from bunrui.services.releases.transfer import export_version, import_version

_ZIP, _BYTES = "application/zip", "application/octet-stream"


def interchange_routes(lanes: Lanes) -> APIRouter:
    router = APIRouter(prefix="/models", tags=["Releases"])

    @router.get(
        "/{name}/versions/{version}/export",
        response_class=Response,
        responses={200: {"content": {_ZIP: {}, _BYTES: {}}}},
    )
    async def export(
        name: ModelName,
        version: Version,
        request: Request,
        format: Annotated[ExportFormat, Query()] = "bundle",
        training_rows: Annotated[
            bool, Query(description="Also those that a bundle's model can predict without.")
        ] = False,
        dtype: Annotated[
            OnnxDtype | None, Query(description="Of an ONNX graph's numbers; float64 by default.")
        ] = None,
    ) -> Response:
        """What a format cannot express is refused, with the reason."""
        how = format, training_rows, dtype
        return await lanes.run(_export, request, name, version, *how, heavy=True)

    @router.post(
        "/import",
        status_code=201,
        openapi_extra=form_body(ImportRequest, "A bundle, a LIBSVM model or a skops file."),
    )
    async def import_model(request: Request, response: Response) -> ImportedVersion:
        """Add a version that was trained elsewhere."""
        info = await lanes.run(_import, request, heavy=True, stores=True)
        response.headers["Location"] = f"/models/{quote(info.name)}/versions/{info.version}"
        return info

    return router


async def _export(
    services: Services, _: Sent, name: str, version: str, format: ExportFormat, *options: Any
) -> Response:
    info = services.registry.get_version(name, version)
    model = services.models.get(name, info.version).model
    content = export_version(model, info, format, *options)
    suffix, media_type = SUFFIXES[format], _BYTES if format == "onnx" else _ZIP
    return download(content, f"{name}-{info.version}.{suffix}", media_type)


async def _import(services: Services, sent: Sent) -> ImportedVersion:
    asked, upload = await bodies.files(sent, ImportRequest)
    if asked.promote == "always":
        require_scope(sent, "admin", "promote")
    keyless = services.access.is_open
    return await asyncio.to_thread(import_version, services.storage, asked, upload, keyless)
