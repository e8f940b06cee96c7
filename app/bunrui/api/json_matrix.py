"""A JSON body whose rows hold only numbers, parsed into a matrix with no check of each cell."""

import re
import struct

import orjson

from bunrui.data.array_table import ArrayTable
from bunrui.data.json_table import packed
from bunrui.schemas.fields import EXACT_WHOLE

_LEAST_BYTES = 4 << 10
_START = re.compile(rb'"rows"\s{0,99}:\s{0,99}(?=\[\s{0,99}\[)')


def split_matrix(body: bytes) -> tuple[bytes, ArrayTable] | None:
    """The body with null for its rows, and those. None leaves it, and any error, to pydantic."""
    if len(body) < _LEAST_BYTES or (found := _START.search(body)) is None:
        return None
    start, quote = found.end(), body.find(b'"', found.end())
    end = body.rfind(b"]", start, len(body) if quote < 0 else quote) + 1
    # Each of true, false and null has one of these.
    if end < start or any(body.find(letter, start, end) >= 0 for letter in b"ul"):
        return None
    try:
        matrix = packed(orjson.loads(memoryview(body)[start:end]))
    except (ValueError, TypeError, struct.error):
        return None
    others = body[:start] + b"null" + body[end:]
    is_plain = matrix.size and max(matrix.max(), -matrix.min()) < EXACT_WHOLE
    return (others, ArrayTable(matrix.T)) if is_plain and others.count(b'"rows"') == 1 else None
