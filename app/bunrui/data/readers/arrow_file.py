"""Arrow's IPC stream, and its file format, which is also called Feather."""

import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

from bunrui.data.limits import check_expanded, check_size, check_values
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.typed_table import spelt_size, typed_table
from bunrui.data.table import Table
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import batches
from bunrui.schemas.rows import ReadOptions

_MAGIC = b"ARROW1"
_CELLS_AT_ONCE = 1 << 20
_HEADER, _DICTIONARY_DATA, _NODES, _BUFFERS, _COMPRESSION = 2, 1, 1, 2, 3
"""The fields' numbers in Arrow's Message.fbs."""
_FLAT = (
    pa.types.is_primitive,
    pa.types.is_null,
    pa.types.is_decimal,
    pa.types.is_fixed_size_binary,
    lambda kind: kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
)
_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def read_arrow(file: IO[bytes], options: ReadOptions, expected: Expected) -> Table:
    try:
        start = _first_message(file)
        _check_messages(file)
        file.seek(start)
        reader = pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        stated = {field.name: field.type for field in reader.schema}
        return typed_table(_parts(reader), stated, options, expected)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError("The Arrow data cannot be read.", code="malformed_file") from error


def _first_message(file: IO[bytes]) -> int:
    """A file holds a stream, after its magic word and any padding."""
    head = file.read(72)
    rest = head.removeprefix(_MAGIC).lstrip(b"\0") if head.startswith(_MAGIC) else head
    return file.seek(len(head) - len(rest))


def _parts(reader: Any) -> Iterator[Any]:
    schema = pa.schema(map(_plain_field, reader.schema), reader.schema.metadata)
    rows = spelt = 0
    for batch in reader:
        check_size(rows := rows + len(batch), batch.num_columns)
        batch.validate(full=True)
        table = pa.Table.from_batches([batch])
        if schema != batch.schema:
            check_expanded(spelt := spelt + sum(map(_viewed_size, batch.columns)))
            table = table.cast(schema)
        check_expanded(spelt := spelt + sum(map(spelt_size, table.columns)))
        yield from (table[run] for run in batches(len(table), table.num_columns, _CELLS_AT_ONCE))


def _plain_field(field: Any) -> Any:
    """Views are spelt out. Other layouts that let many rows share a large cell are refused."""
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType):
        return _plain_field(field.with_type(kind.storage_type))
    if kind in _VIEWS:
        return field.with_type(_VIEWS[kind])
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct([_plain_field(child) for child in kind]))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        inner = _plain_field(kind.value_field)
        return field if inner == kind.value_field else field.with_type(pa.large_list(inner))
    if pa.types.is_dictionary(kind):
        if (values := _VIEWS.get(kind.value_type)) is not None:
            return field.with_type(pa.dictionary(kind.index_type, values))
        kind = pa.list_(kind) if pa.types.is_fixed_size_binary(kind.value_type) else kind.value_type
    if not any(is_so(kind) for is_so in _FLAT):
        detail = (
            f"Column {quote(field.name)} has the type {quote(str(field.type))}; send a plain one."
        )
        raise InputError(detail, code="unsupported")
    return field


def _viewed_size(values: Any) -> int:
    """A view is 16 bytes, which start with its text's length."""
    kind = values.type
    if kind in _VIEWS:
        views = np.frombuffer(values.buffers()[1] or b"", np.uint32, 4 * len(values))
        return int(views[::4].sum(dtype=np.int64))
    if isinstance(kind, pa.BaseExtensionType):
        return _viewed_size(values.storage)
    if pa.types.is_dictionary(kind):
        return _viewed_size(values.dictionary)
    if pa.types.is_struct(kind):
        return sum(_viewed_size(values.field(at)) for at in range(kind.num_fields))
    return _viewed_size(values.values) if pa.types.is_nested(kind) else 0


def _check_messages(file: IO[bytes]) -> None:
    """Arrow unpacks a batch to whatever size it states, and has no call that gives that size."""
    size = listed = 0
    for message in pa.ipc.MessageReader.open_stream(file):
        if message.type not in ("record batch", "dictionary"):
            continue
        about = message.metadata.to_pybytes()
        if b"ARROW:experimental_compression" in about:
            raise ValueError("It is compressed as before Arrow 1.0.")
        batch = _field(about, struct.unpack_from("<I", about)[0], _HEADER)
        if message.type == "dictionary":
            batch = _field(about, batch, _DICTIONARY_DATA)
        lengths = [length for length, _ in _pairs(about, _field(about, batch, _NODES))]
        check_values(0, listed := listed + sum(of for of in lengths if of > lengths[0]))
        size += message.body.size
        if _field(about, batch, _COMPRESSION):
            starts = (at for at, length in _pairs(about, _field(about, batch, _BUFFERS)) if length)
            size += sum(max(struct.unpack_from("<q", message.body, at)[0], 0) for at in starts)
        check_expanded(size)


def _field(about: bytes, table: int, number: int) -> int:
    """Where a FlatBuffers table's field leads, or 0 if it is absent."""
    slots = table - struct.unpack_from("<i", about, table)[0]
    if 4 + 2 * number >= struct.unpack_from("<H", about, slots)[0]:
        return 0
    offset = struct.unpack_from("<H", about, slots + 4 + 2 * number)[0]
    return offset and table + offset + struct.unpack_from("<I", about, table + offset)[0]


def _pairs(about: bytes, vector: int) -> list[tuple[int, int]]:
    size = vector and struct.unpack_from("<I", about, vector)[0]
    return list(struct.iter_unpack("<qq", about[vector + 4 : vector + 4 + 16 * size]))
