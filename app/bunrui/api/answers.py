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
from bunrui.schemas.json_text import json_bytes


def json_response(answer: dict[str, Any], headers: dict[str, str] | None = None) -> Response:
    content = json_bytes(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, headers=headers, media_type="application/json")


def answer_headers(answer: dict[str, Any]) -> dict[str, str]:
    """For a body that has no place for them."""
    return {
        "Bunrui-Version": str(answer["version"]),
        "Bunrui-Warnings": json.dumps([warning[:200] for warning in answer["warnings"][:3]]),
        "X-Content-Type-Options": "nosniff",
    }


def wants_csv(request: Scoped) -> bool:
    accepted = (header(request.scope, b"accept") or b"").lower()
    return b"text/csv" in accepted.partition(b"application/json")[0]


def table_response(rows: Sequence[BaseModel], kind: type[BaseModel]) -> Response:
    columns = [(name, [getattr(row, name) for row in rows]) for name in kind.model_fields]
    headers = {"X-Content-Type-Options": "nosniff"}
    return Response(write_csv(columns), headers=headers, media_type="text/csv")


def download(content: bytes, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return Response(content, headers={"Content-Disposition": disposition}, media_type=media_type)
