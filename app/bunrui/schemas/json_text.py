"""JSON of values that a caller sent, whose integers may be too long for orjson."""

from typing import Any

import orjson


def json_bytes(value: Any, option: int = 0) -> bytes:
    try:
        return orjson.dumps(value, option=option)
    except orjson.JSONEncodeError:
        return orjson.dumps(_with_integers_written(value), option=option)


def _with_integers_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers_written(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_with_integers_written, value)]
    return orjson.Fragment(str(value)) if type(value) is int else value
