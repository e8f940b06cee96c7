"""What Parquet and Arrow files share: Arrow's typed columns as a table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.file_column import Column
from bunrui.data.readers.arrow_columns import arrow_column, leaves
from bunrui.data.readers.layout import Expected
from bunrui.data.shelf import Shelf, Shelved
from bunrui.data.table import LABEL_NAMES, EmptyTableError, Table, loose
from bunrui.data.text_table import TextTable
from bunrui.errors import quote_all
from bunrui.schemas.rows import ReadOptions

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_FIELDS_NAMING_COLUMNS = ("target", "keep", "groups", "order_by", "types", "ignore")
_BYTES_HELD = 1 << 23


def typed_table(
    parts: Iterator[Any], stated: Mapping[str, Any], options: ReadOptions, expected: Expected
) -> Table:
    """`parts` are Arrow tables of one schema, and `stated` the types that the file declares."""
    held, size, shelf = [], 0, None
    for part in filter(len, parts):
        held.append(part)
        if expected.in_pieces and (size := size + _weight(part)) > _BYTES_HELD:
            shelf = Shelf()
            break
    if not held:
        raise EmptyTableError("The file has no rows.")
    index = _index_names(held[0].schema, _asked_for(options, expected))

    def leaves_of(part: Any) -> list[tuple[str, Any, bool]]:
        return [
            leaf
            for name, column in zip(part.column_names, part.columns, strict=True)
            if name not in index
            for leaf in leaves(name, column, stated.get(name, pa.null()))
        ]

    if not (found := leaves_of(pa.concat_tables(held))):
        raise EmptyTableError("The file has no rows.")
    if shelf is None:
        columns = [arrow_column(values, categorical) for _, values, categorical in found]
    else:
        columns = _shelved(chain([found], map(leaves_of, filter(len, parts))), len(found), shelf)
    table = TextTable(columns, [name.strip() for name, *_ in found], ".")
    table.shelf = shelf
    named = [name for name in index if not name.startswith("__index_level_")]
    if named and not expected.known:
        table.notes = [f"Left out the index {quote_all(named)}; name it in types to use it."]
    return table


def _weight(part: Any) -> int:
    return max(part.get_total_buffer_size(), 8 * part.num_rows * part.num_columns)


def _shelved(
    parts: Iterator[list[tuple[str, Any, bool]]], width: int, shelf: Shelf
) -> list[Column]:
    typed, numbers = ([Shelved(shelf) for _ in range(width)] for _ in range(2))
    for part in parts:
        last = [arrow_column(values, categorical) for _, values, categorical in part]
        for at, (_, values, _) in enumerate(part):
            kind = values.type  # a dictionary may be the whole file's, so it is not kept with each
            is_coded = pa.types.is_dictionary(kind) and kind.value_type in _TEXT_TYPES
            typed[at].append(values.cast(kind.value_type) if is_coded else values)
            if (plain := last[at].numbers) is not None:
                numbers[at].append(plain)
    return [
        replace(
            column,
            size=len(values),
            load=partial(_texts, values),
            numbers=plain if len(plain) == len(values) else None,
        )
        for column, values, plain in zip(last, typed, numbers, strict=True)
    ]


def _texts(values: Shelved) -> Shelved:
    return values.shelf.holding(arrow_column(values[:], categorical=True).texts)


def spelt_size(values: Any) -> int:
    """A long text stored once can stand in a million rows, so measure before spelling it out."""
    kind = values.type
    if isinstance(values, pa.ChunkedArray):
        return sum(map(spelt_size, values.chunks))
    if pa.types.is_dictionary(kind) and values.dictionary.type in _TEXT_TYPES:
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(spelt_size, values.flatten()))
    return spelt_size(values.values) if pa.types.is_nested(kind) else 0


def _asked_for(options: ReadOptions, expected: Expected) -> set[str]:
    names = [*(expected.names or LABEL_NAMES)]
    for field in _FIELDS_NAMING_COLUMNS:
        given = getattr(options, field, None)
        names += given if isinstance(given, list | tuple | dict) else [given]  # type: ignore[list-item]
    return {loose(name) for name in names if isinstance(name, str)}


def _index_names(schema: Any, asked_for: set[str]) -> list[str]:
    frame = schema.pandas_metadata
    listed = frame.get("index_columns") if isinstance(frame, dict) else None
    return [
        name
        for name in schema.names
        if name.startswith("__index_level_")
        or (isinstance(listed, list) and name in listed and loose(name) not in asked_for)
    ]
