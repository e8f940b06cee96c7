"""A JSON body whose rows hold only numbers, parsed into a matrix with no object for each."""

import re
from typing import Any

import numpy as np
import orjson
import simdjson
from numpy.typing import NDArray

from bunrui.schemas.fields import EXACT_WHOLE

_LEAST_BYTES, _MOST_QUOTES = 8 << 10, 200
# As escapes, a NUL would cut a key short, and a bracket would upset the count of them.
_AWKWARD = re.compile(rb"\\u00(?:00|5[bB])")


def split_matrix(body: bytes) -> tuple[bytes, NDArray[Any]] | None:
    """The other fields as JSON, and `rows`. None leaves the body, and any error, to pydantic."""
    if len(body) < _LEAST_BYTES or not body[:80].lstrip().startswith(b"{"):
        return None
    codes = np.frombuffer(body, np.uint8)
    if np.count_nonzero(codes == ord('"')) > _MOST_QUOTES or (
        b"\\" in body and _AWKWARD.search(body)
    ):
        return None
    try:
        return _split(simdjson.Parser().parse(body), int(np.count_nonzero(codes == ord("["))))
    except (ValueError, TypeError, KeyError, RuntimeError):
        return None


def _split(document: Any, brackets: int) -> tuple[bytes, NDArray[Any]] | None:
    rows, fields = document["rows"], {name: document[name] for name in document if name != "rows"}
    if not hasattr(rows, "as_buffer") or len(fields) + 1 != len(document):  # or a key is repeated
        return None
    others = orjson.dumps(fields, default=lambda part: orjson.Fragment(part.mini))
    cells = np.frombuffer(rows.as_buffer(of_type="d"))  # from lists of any shape and depth
    (width,) = set(map(len, rows))
    matrix = cells.reshape(len(rows), width)
    if brackets != others.count(b"[") + 1 + len(matrix):
        return None
    return (others, matrix) if max(cells.max(), -cells.min()) < EXACT_WHOLE else None
