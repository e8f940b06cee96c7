"""Lists, arrays and data frames as JSON values."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias

File: TypeAlias = str | os.PathLike[str] | bytes
Data: TypeAlias = File | Iterable[Any]
"""A path or a file's content; or rows as a list, an array, or a pandas or Polars frame."""
_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})


def is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def column_names(frame: Any) -> list[Any]:
    names = list(frame.columns)
    if len(set(map(str, names))) < len(names):
        raise ValueError("The data frame has two columns of the same name.")
    return names


def has_names(frame: Any) -> bool:
    """One made from a bare array has none."""
    names = column_names(frame)
    return names != list(range(len(names)))


def plain_rows(data: Any) -> Any:
    if isinstance(data, Mapping):
        raise TypeError("Rows go in a list, even a single one: [{...}].")
    if not is_frame(data):
        return plain(data.toarray() if hasattr(data, "toarray") else data)
    names = column_names(data)
    rows = zip(*(plain(data[name]) for name in names), strict=True)
    if not has_names(data):
        return list(rows)
    keys = list(map(str, names))
    return [dict(zip(keys, row, strict=True)) for row in rows]


def plain(value: Any) -> Any:
    """NaN, NaT and pandas' NA become None. JSON has no infinity, so one goes as text."""
    if type(value) in _ALREADY_PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, float):
        return _number(float(value))
    if isinstance(value, (dict, Mapping)):  # the abstract class alone is slow to ask
        return {key if type(key) is str else plain(key): plain(part) for key, part in value.items()}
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
        return plain(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(part) for part in value]
    if type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, Decimal | numbers.Real):
        return _number(float(value))
    return value


def _number(value: float) -> float | str | None:
    if math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)
