"""What the service says about itself, and about a request that it refused."""

from typing import Any

from pydantic import BaseModel, Field


class MethodInfo(BaseModel):
    name: str
    summary: str
    kind: str = Field(description="`classifier` or `projection`; for a kernel, the rows it takes.")
    params: dict[str, Any] = Field(description="A JSON Schema.")


class Catalogue(BaseModel):
    algorithms: list[MethodInfo]
    kernels: list[MethodInfo]


class Finding(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="One sentence naming the cause.")
    code: str = Field(description="Stable, for programs to match on.")
    errors: list[Finding] = Field(description="At most 20.")
