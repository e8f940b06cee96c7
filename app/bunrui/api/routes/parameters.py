"""Path and query parameters that several routes share."""

from typing import Annotated, Any, TypeAlias

from fastapi import Path, Query
from pydantic import BaseModel, Field

from bunrui.schemas.fields import CLOSED, Name


def example(value: str) -> Any:
    return Path(openapi_examples={value: {"value": value}})


ModelName: TypeAlias = Annotated[Name, example("xor")]
Version: TypeAlias = Annotated[Name, example("1")]


class Paging(BaseModel):
    model_config = CLOSED

    limit: int = Field(50, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, lt=2**63, description="`next` of the page before.")


PageQuery: TypeAlias = Annotated[Paging, Query()]
