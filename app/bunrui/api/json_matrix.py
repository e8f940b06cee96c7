"""A JSON body whose rows hold only numbers and nulls, as a matrix with no check of each cell."""

import re
import struct

import numpy as np
import orjson

from bunrui.data.array_table import ArrayTable
from bunrui.data.json_table import packed
from bunrui.data.table import moderate
from bunrui.schemas.fields import EXACT_WHOLE

_LEAST_BYTES = 4 << 10
_START = re.compile(rb'"rows"\s{0,99}:\s{0,99}(?=\[\s{0,99}\[)')


def split_matrix(body: bytes) -> tuple[bytes, ArrayTable] | None:
    """The body with null for its rows, and those. None leaves it, and any error, to pydantic."""
    if len(body) < _LEAST_BYTES or (found := _START.search(body)) is None:
        return None
    start, quote = found.end(), body.find(b'"', found.end())
    end = body.rfind(b"]", start, len(body) if quote < 0 else quote) + 1
    has_true, has_false, has_null = (body.find(initial, start, end) >= 0 for initial in b"tfn")
    if end < start or has_true or has_false:
        return None
    try:
        rows = orjson.loads(memoryview(body)[start:end])
        matrix = np.array(rows, float) if has_null else packed(rows)
    except (ValueError, TypeError, struct.error):
        return None
    others = body[:start] + b"null" + body[end:]
    is_plain = matrix.ndim == 2 and moderate(matrix, EXACT_WHOLE - 1) is not None and matrix.size
    return (others, ArrayTable(matrix.T)) if is_plain and others.count(b'"rows"') == 1 else None
