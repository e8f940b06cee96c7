import asyncio
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from bunrui.api.answers import download
from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import form_body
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


def interchange_routes(services: Services, bodies: BodyReader) -> APIRouter:
    router = APIRouter(prefix="/models", tags=["Releases"])

    @router.get(
        "/{name}/versions/{version}/export",
        response_class=Response,
        responses={200: {"content": {_ZIP: {}, _BYTES: {}}}},
    )
    def export(
        name: ModelName,
        version: Version,
        format: Annotated[ExportFormat, Query()] = "bundle",
        training_rows: Annotated[
            bool, Query(description="Also those that a bundle's model can predict without.")
        ] = False,
        dtype: Annotated[
            OnnxDtype | None, Query(description="Of an ONNX graph's numbers; float64 by default.")
        ] = None,
    ) -> Response:
        """What a format cannot express is refused, with the reason."""
        info = services.registry.get_version(name, version)
        model = services.models.get(name, info.version).model
        content = export_version(model, info, format, training_rows, dtype)
        suffix, media_type = SUFFIXES[format], _BYTES if format == "onnx" else _ZIP
        return download(content, f"{name}-{info.version}.{suffix}", media_type)

    @router.post(
        "/import",
        status_code=201,
        openapi_extra=form_body(ImportRequest, "A bundle, a LIBSVM model or a skops file."),
    )
    async def import_model(request: Request, response: Response) -> ImportedVersion:
        """Add a version that was trained elsewhere."""
        asked, upload = await bodies.files(request, ImportRequest)
        if asked.promote == "always":
            require_scope(request, "admin", "promote")
        keyless = services.access.is_open
        info = await asyncio.to_thread(import_version, services.storage, asked, upload, keyless)
        path = f"/models/{quote(info.name)}/versions/{info.version}"
        response.headers["Location"] = request.scope.get("root_path", "") + path
        return info

    return router
