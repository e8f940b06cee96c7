"""What the routes that can change the serving version by deleting something share."""

from typing import Annotated, TypeAlias

from fastapi import Query, Response

from bunrui.api.answers import answer_headers
from bunrui.schemas.releases import Removal

Force: TypeAlias = Annotated[bool, Query(description="Go ahead even if the columns differ.")]
IfRevision: TypeAlias = Annotated[
    str | None,
    Query(
        max_length=100, description="Refuse unless the model's aliases still have this `revision`."
    ),
]


def removal_response(removal: Removal | None) -> Response:
    """A 204 has no body, so what became of the serving version is in its headers."""
    if removal is None:
        return Response(status_code=204)
    answer = {"version": removal.serving_version or "none", "warnings": removal.warnings}
    return Response(status_code=204, headers=answer_headers(answer))
