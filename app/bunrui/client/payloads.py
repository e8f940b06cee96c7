"""Lists, arrays, data frames and files as request bodies. Arrays and frames go by their shape."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from pydantic_core import to_json

File: TypeAlias = str | os.PathLike[str] | bytes
Data: TypeAlias = File | Iterable[Any]
"""A path or a file's content; or rows as a list, an array, or a pandas or Polars frame."""


def content_of(file: File) -> bytes:
    return file if isinstance(file, bytes) else Path(file).expanduser().read_bytes()


def body(data: Data | None, **fields: Any) -> dict[str, Any]:
    """httpx's arguments: a form for a file, and otherwise JSON. None leaves a field out."""
    fields = {name: _plain(value) for name, value in fields.items() if value is not None}
    if isinstance(data, str | os.PathLike | bytes):
        return form([data], **fields)
    if data is not None:
        fields["rows"] = _rows(data)
    return {
        "content": to_json(fields, fallback=str),
        "headers": {"Content-Type": "application/json"},
    }


def with_types(data: Data | None, fields: dict[str, Any]) -> dict[str, Any]:
    """JSON cannot say that a frame's column of numbers is categorical, so `types` does."""
    declared = {
        str(name): "category"
        for name in getattr(data, "columns", ())
        if getattr(getattr(data[name], "dtype", None), "name", "") == "category"  # type: ignore[index]
        and isinstance(name, str)
    }
    return fields | {"types": declared | (fields.get("types") or {})} if declared else fields


def form(files: Iterable[File], **fields: Any) -> dict[str, Any]:
    texts = {
        name: value if isinstance(value, str) else to_json(value).decode()
        for name, value in fields.items()
        if value is not None
    }
    return {"data": texts, "files": [("file", ("data", content_of(file))) for file in files]}


def _rows(data: Any) -> Any:
    if isinstance(data, Mapping):
        raise TypeError("Rows go in a list, even a single one: [{...}].")
    if not hasattr(data, "columns"):
        return _plain(data.toarray() if hasattr(data, "toarray") else data)
    names = list(data.columns)
    if len(set(map(str, names))) < len(names):
        raise ValueError("The data frame has two columns of the same name.")
    rows = zip(*(_plain(data[name]) for name in names), strict=True)
    if names == list(range(len(names))):  # a frame made from a bare array
        return list(rows)
    keys = list(map(str, names))
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _plain(value: Any) -> Any:
    """NaN, NaT and pandas' NA become None. JSON has no infinity, so one goes as text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return {_plain(key): _plain(part) for key, part in value.items()}
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        kind = getattr(value.dtype, "kind", "O")
        if kind in "Mm" and not hasattr(value, "dt"):
            value = value.astype(f"{kind}8[us]")  # in nanoseconds, tolist would give integers
        elif (
            kind in "biuf"
            and hasattr(value, "flags")
            and not hasattr(value, "isna")
            and (abs(value) < math.inf).all()
        ):
            return value.tolist()
        return _plain(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(part) for part in value]
    if type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, Decimal | numbers.Real):
        return float(value) if math.isfinite(value) else str(float(value))
    return value
