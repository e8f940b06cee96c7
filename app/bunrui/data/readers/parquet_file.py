"""Parquet."""

import base64
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from bunrui.data.limits import check_expanded, check_size, check_values
from bunrui.data.readers import parser_process
from bunrui.data.readers.isolation import Isolated
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.typed_table import spelt_size, typed_table
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.schemas.rows import ReadOptions

_BYTES_AT_ONCE, _CELLS_AT_ONCE, _BUFFER = 1 << 24, 1 << 20, 1 << 16


def read_parquet(file: IO[bytes], options: ReadOptions, expected: Expected) -> Table:
    try:
        about = pyarrow.parquet.read_metadata(file)
        _check_counts(file, about)
        stated = _stated_types(about)
        if expected.in_pieces:
            with suppress(pa.ArrowException, OSError):  # as for delta-encoded texts
                return typed_table(_checked(_runs(file, about)), stated, options, expected)
        file.seek(0)
        values = _whole_table(pa.py_buffer(file.read()), about)
        return typed_table(_checked(iter([values])), stated, options, expected)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError("The Parquet file cannot be read.", code="malformed_file") from error


def _stated_types(about: Any) -> dict[str, Any]:
    """As they were written. On reading, Arrow forgets that a column of numbers was categorical."""
    stored = (about.metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else []
    return {field.name: field.type for field in schema}


def _check_counts(file: IO[bytes], about: Any) -> None:
    """A few bytes can stand for a run of any length, so they say nothing of the table's size."""
    stated = sum(max(about.row_group(at).num_rows, 0) for at in range(about.num_row_groups))
    check_size(rows := max(about.num_rows, stated), about.num_columns)
    columns = [about.schema.column(at) for at in range(about.num_columns)]
    sizes = dict.fromkeys(range(len(columns)), rows)
    if lists := [at for at, column in enumerate(columns) if column.max_repetition_level]:
        file.seek(-8, os.SEEK_END)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        footer = file.read()
        isolated = Isolated(b"PAR1" + footer, "Parquet", len(footer), "leave out its lists")
        listed = isolated.read(parser_process.parquet_values, lists)
        check_values(rows, sum(listed))
        sizes |= zip(lists, listed, strict=True)
    fixed = (at for at, of in enumerate(columns) if of.physical_type == "FIXED_LEN_BYTE_ARRAY")
    check_expanded(sum(sizes[at] * columns[at].length for at in fixed))
    check_expanded(sum(_group_sizes(about)))


def _group_sizes(about: Any) -> list[int]:
    """Not by a column chunk's metadata: where that is damaged, Arrow aborts the process."""
    return [about.row_group(at).total_byte_size for at in range(about.num_row_groups)]


def _with_coded_texts(source: Any, about: Any, **options: Any) -> Any:
    paths = [about.schema.column(at).path for at in range(about.num_columns)]
    return pyarrow.parquet.ParquetFile(source, read_dictionary=paths, **options)


def _checked(parts: Iterator[Any]) -> Iterator[Any]:
    spelt = 0
    for part in parts:
        part.validate(full=True)
        check_expanded(spelt := spelt + sum(map(spelt_size, part.columns)))
        yield part


def _runs(source: IO[bytes], about: Any) -> Iterator[Any]:
    file = _with_coded_texts(source, about, buffer_size=_BUFFER, pre_buffer=False)
    rows = max(_CELLS_AT_ONCE // max(about.num_columns, 8), 256)
    for group in range(about.num_row_groups):
        for batch in file.iter_batches(rows, [group], use_threads=False):
            yield pa.Table.from_batches([batch]).replace_schema_metadata(file.schema_arrow.metadata)


def _whole_table(content: Any, about: Any) -> Any:
    file, sizes = _with_coded_texts(content, about), _group_sizes(about)
    try:
        groups = [file.read_row_group(at) for at in range(len(sizes))]
        return pa.concat_tables(groups or [file.schema_arrow.empty_table()])
    except (pa.ArrowException, OSError):  # Arrow cannot keep delta-encoded texts coded
        return _a_few_rows_at_a_time(content, max([1, *sizes]))


def _a_few_rows_at_a_time(content: Any, longest_cell: int) -> Any:
    """Measured first, so that nothing is kept of a file that is refused."""
    file, spent = pyarrow.parquet.ParquetFile(content), 0
    for batch in file.iter_batches(min(max(_BYTES_AT_ONCE // longest_cell, 32), 1 << 16)):
        check_expanded(spent := spent + batch.nbytes)
    return file.read().combine_chunks()
