import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request

from bunrui.api.bodies import BodyReader
from bunrui.api.documentation import request_body
from bunrui.api.routes.parameters import ModelName, PageQuery, Version, example
from bunrui.registry.models import Registry
from bunrui.schemas.fields import Name, NewAlias
from bunrui.schemas.models import AliasInfo, AliasRequest, ModelInfo, Page, VersionInfo


def model_routes(registry: Registry, bodies: BodyReader) -> APIRouter:
    router = APIRouter(prefix="/models", tags=["Models"])

    @router.get("")
    def list_models(page: PageQuery) -> Page[ModelInfo]:
        return registry.list_models(page.limit, page.cursor)

    @router.get("/{name}")
    def get_model(name: ModelName) -> ModelInfo:
        return registry.get_model(name)

    @router.get("/{name}/versions")
    def list_versions(name: ModelName, page: PageQuery) -> Page[VersionInfo]:
        return registry.list_versions(name, page.limit, page.cursor)

    @router.put(
        "/{name}/aliases/{alias}",
        openapi_extra=request_body(AliasRequest, {"The first version": {"version": 1}}),
    )
    async def set_alias(
        name: ModelName, alias: Annotated[NewAlias, example("production")], request: Request
    ) -> AliasInfo:
        """Point an alias at a version. `production` answers requests that name none."""
        version = (await bodies.json(request, AliasRequest)).request.version
        return await asyncio.to_thread(registry.set_alias, name, alias, version)

    @router.delete("/{name}/aliases/{alias}", status_code=204)
    def delete_alias(name: ModelName, alias: Annotated[Name, example("production")]) -> None:
        registry.delete_alias(name, alias)

    @router.get("/{name}/versions/{version}")
    def get_version(name: ModelName, version: Version) -> VersionInfo:
        """One version, by number or alias."""
        return registry.get_version(name, version)

    @router.delete("/{name}/versions/{version}", status_code=204)
    def delete_version(name: ModelName, version: Version) -> None:
        """Delete a version that no alias points at. The model goes with its last version."""
        registry.delete_version(name, version)

    @router.delete("/{name}", status_code=204)
    def delete_model(
        name: Annotated[Name, example("fruit")],
        force: Annotated[bool, Query(description="Delete it even if it has aliases.")] = False,
    ) -> None:
        registry.delete_model(name, force)

    return router
