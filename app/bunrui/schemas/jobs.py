"""A training job, as the queue reports it."""

from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from bunrui.schemas.models import VersionInfo
from bunrui.schemas.releases import Promotion
from bunrui.schemas.service import Finding

JobStatus: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobError(BaseModel):
    code: str
    detail: str
    errors: list[Finding] = []
    cause: Literal["input", "storage", "server"] = Field(description="What has to change.")


class JobInfo(BaseModel):
    id: str
    name: str = Field(description="The model being trained.")
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str | None = Field(description="What a running job is doing.")
    error: JobError | None
    model: VersionInfo | None = Field(description="The version made, unless it has been deleted.")
    promotion: Promotion | None = Field(description="Whether the version made serves, and why.")
    retries: int = Field(description="How often it started again after a crash or an outage.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")
