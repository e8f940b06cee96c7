"""API keys and the audit trail."""

from datetime import datetime
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

Scope: TypeAlias = Literal["predict", "outcomes", "train", "admin"]
"""Each includes those before it."""


class AccessInfo(BaseModel):
    needs_key: bool
    scope: Scope | None = Field(description="Null without a valid key.")


class KeyInfo(BaseModel):
    name: str
    scope: Scope
    starts_with: str
    created_at: datetime
    revoked_at: datetime | None


class AuditEntry(BaseModel):
    at: datetime
    actor: str = Field(description="Such as `key:ci` or `cli:alice`.")
    action: str = Field(description="Such as `alias.set` or `version.delete`.")
    subject: str = Field(description="The model, data set or key.")
    details: dict[str, Any]
    request_id: str | None
