import asyncio
from typing import Annotated, TypeAlias

from fastapi import APIRouter, Request, Response

from bunrui.api import bodies
from bunrui.api.documentation import ALIAS_EXAMPLES, request_body
from bunrui.api.routes.parameters import ModelName, PageQuery, example
from bunrui.api.routes.removals import Force, IfRevision, removal_response
from bunrui.api.security import Guards
from bunrui.schemas.fields import Name, NewAlias
from bunrui.schemas.models import Page
from bunrui.schemas.releases import AliasInfo, AliasMove, AliasRequest, ReleaseState
from bunrui.services.releases.aliases import Releases

Alias: TypeAlias = Annotated[Name, example("production")]


def release_routes(releases: Releases, guards: Guards) -> APIRouter:
    router = APIRouter(prefix="/models/{name}/aliases")

    @router.get("", tags=["Releases"])
    def release_state(name: ModelName) -> ReleaseState:
        """What serves, what a rollback or a removal would leave, and the `revision` of that."""
        return releases.aliases.state(name)

    @router.put(
        "/{alias}",
        dependencies=guards.admin,
        openapi_extra=request_body(AliasRequest, ALIAS_EXAMPLES),
        tags=["Releases"],
    )
    async def set_alias(
        name: ModelName,
        alias: Annotated[NewAlias, example("production")],
        request: Request,
        force: Force = False,
        if_revision: IfRevision = None,
    ) -> AliasInfo:
        """Point an alias at a version. `production` answers requests that name none."""
        asked = await bodies.small_json(request, AliasRequest)
        asked.force |= force
        return await asyncio.to_thread(releases.set, name, alias, asked, if_revision)

    @router.get("/{alias}", tags=["Releases"])
    def get_alias(name: ModelName, alias: Alias) -> AliasInfo:
        """Its version, and how well any canary or shadow agrees with that."""
        return releases.aliases.get(name, alias)

    @router.get("/{alias}/history", dependencies=guards.train, tags=["Releases"])
    def alias_history(name: ModelName, alias: Alias, page: PageQuery) -> Page[AliasMove]:
        return releases.aliases.history(name, alias, page.limit, page.cursor)

    @router.post("/{alias}/rollback", dependencies=guards.admin, tags=["Releases"])
    def roll_back(
        name: ModelName, alias: Alias, force: Force = False, if_revision: IfRevision = None
    ) -> AliasInfo:
        """Back to the version before. Each call goes one further back."""
        return releases.roll_back(name, alias, force, if_revision)

    @router.delete("/{alias}", status_code=204, dependencies=guards.admin, tags=["Models"])
    def delete_alias(
        name: ModelName, alias: Alias, force: Force = False, if_revision: IfRevision = None
    ) -> Response:
        return removal_response(releases.aliases.delete(name, alias, force, if_revision))

    return router
