"""Parquet."""

import base64
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bunrui.data.limits import check_expanded, check_size, check_values
from bunrui.data.readers import parser_process
from bunrui.data.readers.arrow_columns import leaves
from bunrui.data.readers.isolation import Isolated
from bunrui.data.readers.layout import Expected
from bunrui.data.table import LABEL_NAMES, EmptyTableError, Table, loose
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, quote_all
from bunrui.schemas.rows import ReadOptions

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_BYTES_AT_ONCE = 1 << 24
_FIELDS_NAMING_COLUMNS = ("target", "keep", "groups", "order_by", "types", "ignore")


def read_parquet(file: IO[bytes], options: ReadOptions, expected: Expected) -> Table:
    try:
        content = pa.py_buffer(file.read())
        about = pyarrow.parquet.read_metadata(content)
        values, stated = _bounded_table(content, about), _stated_types(about)
        index = _index_names(values.schema, _asked_for(options, expected))
        columns = [
            leaf
            for name, column in zip(values.column_names, values.columns, strict=True)
            if name not in index
            for leaf in leaves(name, column, stated.get(name, pa.null()))
        ]
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError("The Parquet file cannot be read.", code="malformed_file") from error
    if not (columns and len(values)):
        raise EmptyTableError("The file has no rows.")
    table = TextTable([of for _, of in columns], [name.strip() for name, _ in columns], ".")
    named = [name for name in index if not name.startswith("__index_level_")]
    if named and not expected.known:
        table.notes = [f"Left out the index {quote_all(named)}; name it in types to use it."]
    return table


def _stated_types(about: Any) -> dict[str, Any]:
    """As they were written. On reading, Arrow forgets that a column of numbers was categorical."""
    stored = (about.metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else []
    return {field.name: field.type for field in schema}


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


def _check_counts(content: Any, about: Any) -> None:
    """A few bytes can stand for a run of any length, so they say nothing of the table's size."""
    stated = sum(max(about.row_group(at).num_rows, 0) for at in range(about.num_row_groups))
    check_size(rows := max(about.num_rows, stated), about.num_columns)
    columns = [about.schema.column(at) for at in range(about.num_columns)]
    sizes = dict.fromkeys(range(len(columns)), rows)
    if lists := [at for at, column in enumerate(columns) if column.max_repetition_level]:
        footer = content[-8 - int.from_bytes(content[-8:-4], "little") :].to_pybytes()
        isolated = Isolated(b"PAR1" + footer, "Parquet", len(footer), "leave out its lists")
        listed = isolated.read(parser_process.parquet_values, lists)
        check_values(rows, sum(listed))
        sizes |= zip(lists, listed, strict=True)
    fixed = (at for at, of in enumerate(columns) if of.physical_type == "FIXED_LEN_BYTE_ARRAY")
    check_expanded(sum(sizes[at] * columns[at].length for at in fixed))


def _bounded_table(content: Any, about: Any) -> Any:
    _check_counts(content, about)
    # Not by a column chunk's metadata: where that is damaged, Arrow aborts the process.
    sizes = [about.row_group(at).total_byte_size for at in range(about.num_row_groups)]
    check_expanded(sum(sizes))
    # A long text stored once can stand in a million rows, so measure before spelling it out.
    paths = [about.schema.column(at).path for at in range(about.num_columns)]
    file = pyarrow.parquet.ParquetFile(content, read_dictionary=paths)
    try:
        groups = [file.read_row_group(at) for at in range(len(sizes))]
        table = pa.concat_tables(groups or [file.schema_arrow.empty_table()])
    except (pa.ArrowException, OSError):  # Arrow cannot keep delta-encoded texts coded
        table = _a_few_rows_at_a_time(content, max([1, *sizes]))
    table.validate(full=True)
    check_expanded(sum(_spelt_size(part) for column in table.columns for part in column.chunks))
    return table


def _a_few_rows_at_a_time(content: Any, longest_cell: int) -> Any:
    """Measured first, so that nothing is kept of a file that is refused."""
    file, spent = pyarrow.parquet.ParquetFile(content), 0
    for batch in file.iter_batches(min(max(_BYTES_AT_ONCE // longest_cell, 32), 1 << 16)):
        check_expanded(spent := spent + batch.nbytes)
    return file.read().combine_chunks()


def _spelt_size(values: Any) -> int:
    if pa.types.is_dictionary(values.type) and values.dictionary.type in _TEXT_TYPES:
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_spelt_size, values.flatten()))
    return _spelt_size(values.values) if pa.types.is_nested(values.type) else 0
