"""Typed Arrow arrays as a file's columns."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.file_column import Column, Texts
from bunrui.data.table import moderate

_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def leaves(name: str, values: Any, stated: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each column, and whether it is categorical by the type that the file `stated`.

    A struct gives one for each field.
    """
    if not pa.types.is_struct(values.type):
        yield name, values, pa.types.is_dictionary(stated)
        return
    for at, (field, child) in enumerate(zip(values.type, values.flatten(), strict=True)):
        inner = stated[at].type if pa.types.is_struct(stated) else field.type
        yield from leaves(f"{name}.{field.name}", child, inner)


def arrow_column(values: Any, categorical: bool = False) -> Column:
    kind = values.type
    column = Column(len(values), partial(_texts, values), exact=True)
    if categorical:
        column.declared = "category"
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        column.declared = "date"
    elif pa.types.is_duration(kind):
        column.tick = 1 / _TICKS_IN_A_SECOND[kind.unit]
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # Through its shortest text, a float32 0.1 becomes the 0.1 that any other format holds.
        spelt = kind == pa.float32() or pa.types.is_decimal(kind)
        exact = values.cast(pa.string()) if spelt else values
        doubles = exact if kind == pa.float64() else exact.cast(pa.float64(), safe=False)
        column.numbers = moderate(doubles.to_numpy())
    return column


def duration_text(ticks: int, in_a_second: int) -> str:
    seconds, rest = divmod(abs(ticks), in_a_second)
    fraction = f".{str(in_a_second + rest)[1:].rstrip('0')}" if rest else ""
    sign = "-" if ticks < 0 else ""
    return f"{sign}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"


def _texts(values: Any) -> Texts:
    kind = values.type
    if pa.types.is_duration(kind):
        ticks, in_a_second = values.cast(pa.int64()).to_pylist(), _TICKS_IN_A_SECOND[kind.unit]
        spelt = ["" if of is None else duration_text(of, in_a_second) for of in ticks]
        return pa.chunked_array([spelt], pa.string())
    if pa.types.is_floating(kind):
        values = pc.if_else(pc.is_nan(values), None, values)
    try:
        texts = pc.utf8_trim_whitespace(values.cast(pa.string())).fill_null("")
    except pa.ArrowException:
        return _json_texts(values)
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        texts = pc.replace_substring_regex(texts, r"(?:\.0+|(\.\d*[1-9])0*)($|[Z+-])", r"\1\2")
        texts = pc.replace_substring_regex(texts, r"([+-]\d\d)(\d\d)$", r"\1:\2")
    return texts


def _json_texts(values: Any) -> Texts:
    def spelt(cell: Any) -> str:
        try:
            value = cell.as_py()
        except (ValueError, OverflowError, KeyError):  # such as bytes that claim to be text
            return json.dumps(f"unreadable {cell.type}")
        return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)

    return pa.chunked_array([list(map(spelt, values))], pa.string())
