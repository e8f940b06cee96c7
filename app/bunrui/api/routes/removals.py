"""What the routes that can change the serving version by deleting something share."""

from typing import Annotated, Any, TypeAlias

from fastapi import Query, Response

from bunrui.api.answers import json_response
from bunrui.schemas.releases import Removal

Force: TypeAlias = Annotated[bool, Query(description="Go ahead even if the columns differ.")]
REMOVAL: dict[int | str, dict[str, Any]] = {
    200: {"model": Removal, "description": "The serving version changed, or a trial ended."}
}


def removal_response(removal: Removal | None) -> Response:
    return Response(status_code=204) if removal is None else json_response(removal.model_dump())
