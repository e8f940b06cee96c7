from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from bunrui.api.routes.parameters import ModelName, PageQuery, Version, example
from bunrui.api.routes.removals import Force, IfRevision, removal_response
from bunrui.api.security import Guards, has_scope
from bunrui.registry.models import Registry
from bunrui.schemas.fields import Name
from bunrui.schemas.models import ModelInfo, Page, VersionInfo
from bunrui.services.access import without_training_data


def model_routes(registry: Registry, guards: Guards) -> APIRouter:
    router = APIRouter(prefix="/models", tags=["Models"])

    @router.get("")
    def list_models(page: PageQuery) -> Page[ModelInfo]:
        return registry.list_models(page.limit, page.cursor)

    @router.get("/{name}")
    def get_model(name: ModelName) -> ModelInfo:
        return registry.get_model(name)

    @router.get("/{name}/versions")
    def list_versions(name: ModelName, page: PageQuery, request: Request) -> Page[VersionInfo]:
        found = registry.list_versions(name, page.limit, page.cursor)
        found.items = [_as_seen_by(request, version) for version in found.items]
        return found

    @router.get("/{name}/versions/{version}")
    def get_version(name: ModelName, version: Version, request: Request) -> VersionInfo:
        """One version, by number or alias."""
        return _as_seen_by(request, registry.get_version(name, version))

    @router.delete("/{name}/versions/{version}", status_code=204, dependencies=guards.admin)
    def delete_version(
        name: Annotated[Name, example("plane")],
        version: Version,
        force: Force = False,
        if_revision: IfRevision = None,
    ) -> Response:
        """Delete a version that no alias points at. The model goes with its last version."""
        return removal_response(registry.delete_version(name, version, force, if_revision))

    @router.delete("/{name}", status_code=204, dependencies=guards.admin)
    def delete_model(
        name: Annotated[Name, example("fruit")],
        force: Annotated[bool, Query(description="Delete it even if it has aliases.")] = False,
        if_revision: IfRevision = None,
    ) -> None:
        registry.delete_model(name, force, if_revision)

    return router


def _as_seen_by(request: Request, version: VersionInfo) -> VersionInfo:
    return version if has_scope(request, "train") else without_training_data(version)
