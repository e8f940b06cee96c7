"""A prediction as a response."""

import json
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import Response


def json_response(answer: dict[str, Any], headers: dict[str, str] | None = None) -> Response:
    content = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, headers=headers, media_type="application/json")


def answer_headers(answer: dict[str, Any]) -> dict[str, str]:
    """For a body that has no place for them."""
    return {
        "Bunrui-Version": str(answer["version"]),
        "Bunrui-Warnings": json.dumps([warning[:200] for warning in answer["warnings"][:3]]),
        "X-Content-Type-Options": "nosniff",
    }


def download(content: bytes, filename: str, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename, safe='')}"
    return Response(content, headers={"Content-Disposition": disposition}, media_type=media_type)
