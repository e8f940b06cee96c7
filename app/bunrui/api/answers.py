"""A prediction as a response."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response
from pydantic import BaseModel

from bunrui.api.security import Scoped, header
from bunrui.data.csv_output import write_csv
from bunrui.errors import count
from bunrui.frames.files import MEDIA_TYPES, AnswerFormat
from bunrui.schemas.json_text import json_bytes

_WARNINGS_ROOM = 3000
"""A proxy may allow 4 KB for all of a response's headers."""
_FORMATS: dict[bytes, AnswerFormat | None] = {
    b"application/json": None,
    b"application/x-parquet": "parquet",
    **{media_type.encode(): kind for kind, media_type in MEDIA_TYPES.items()},
}


def json_response(answer: dict[str, Any], headers: dict[str, str] | None = None) -> Response:
    content = json_bytes(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, headers=headers, media_type="application/json")


def answer_headers(answer: dict[str, Any]) -> dict[str, str]:
    """For a body that has no place for them."""
    return {
        "Bunrui-Version": str(answer["version"]),
        "Bunrui-Warnings": json.dumps(_fitting(answer["warnings"])),
        "X-Content-Type-Options": "nosniff",
    }


def _fitting(warnings: list[str]) -> list[str]:
    for at in range(len(warnings)):
        if len(json.dumps(warnings[: at + 1])) > _WARNINGS_ROOM:
            shown = warnings[:at] or [warnings[0][:200] + "…"]
            more = len(warnings) - len(shown)
            return shown + [f"And {count(more, 'more warning')}."] * bool(more)
    return warnings


def wanted_format(request: Scoped) -> AnswerFormat | None:
    """The first in Accept that we write. None for JSON."""
    if (accept := header(request.scope, b"accept")) is None:
        return None
    for accepted in accept.lower().split(b","):
        if (media_type := accepted.partition(b";")[0].strip()) in _FORMATS:
            return _FORMATS[media_type]
    return None


def wants_csv(request: Scoped) -> bool:
    return wanted_format(request) == "csv"


def table_response(rows: Sequence[BaseModel], kind: type[BaseModel]) -> Response:
    columns = [(name, [getattr(row, name) for row in rows]) for name in kind.model_fields]
    headers = {"X-Content-Type-Options": "nosniff"}
    return Response(write_csv(columns), headers=headers, media_type="text/csv")


def download(content: bytes, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return Response(content, headers={"Content-Disposition": disposition}, media_type=media_type)
