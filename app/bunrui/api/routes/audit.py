from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from bunrui.api.routes.parameters import Paging
from bunrui.registry import audit
from bunrui.registry.storage import Storage
from bunrui.schemas.access import AuditEntry
from bunrui.schemas.fields import Name
from bunrui.schemas.models import Page


class AuditFilter(Paging):
    subject: Name | None = Field(None, description="A model's or key's name, or a data set's id.")


def audit_routes(storage: Storage) -> APIRouter:
    router = APIRouter(tags=["Health"])

    @router.get("/audit")
    def list_changes(page: Annotated[AuditFilter, Query()]) -> Page[AuditEntry]:
        """Who changed what."""
        return audit.entries(storage.database, page.subject, page.limit, page.cursor)

    return router
