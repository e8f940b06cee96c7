"""Parquet."""

from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bunrui.data.file_column import Column, Texts, moderate
from bunrui.data.limits import check_expanded, check_size
from bunrui.data.table import Table
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, quote

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary())


def read_parquet(file: IO[bytes]) -> Table:
    try:
        table = _bounded_table(file.read())
    except (pa.ArrowException, OSError) as error:
        raise InputError("The Parquet file cannot be read.", code="malformed_file") from error
    names = [name for name in table.column_names if not name.startswith("__index_level_")]
    if not (len(table) and names):
        raise InputError("The file has no rows.", code="no_rows")
    pairs = zip(table.column_names, table.columns, strict=True)
    columns = [_column(name, values) for name, values in pairs if name in names]
    return TextTable(columns, [name.strip() for name in names], ".")


def _bounded_table(content: bytes) -> Any:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
    check_size(about.num_rows, about.num_columns)
    check_expanded(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
    # A long text stored once can stand in a million rows, so measure before spelling it out.
    paths = [about.schema.column(at).path for at in range(about.num_columns)]
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=paths).read()
    parts = [part for column in table.columns for part in column.chunks]
    coded = [
        p for p in parts if pa.types.is_dictionary(p.type) and p.dictionary.type in _TEXT_TYPES
    ]
    sizes = (pc.sum(pc.binary_length(p.dictionary).take(p.indices)).as_py() or 0 for p in coded)
    check_expanded(sum(sizes))
    return table


def _column(name: str, values: Any) -> Column:
    numbers = None
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        # Through its shortest text, a float32 0.1 becomes the 0.1 that any other format holds.
        exact = values.cast(pa.string()) if values.type == pa.float32() else values
        numbers = moderate(exact.cast(pa.float64(), safe=False).to_numpy())
    return Column(len(values), partial(_texts, name, values), numbers, exact=True)


def _texts(name: str, values: Any) -> Texts:
    try:
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        return pc.utf8_trim_whitespace(values.cast(pa.string())).fill_null("")
    except pa.ArrowException as error:
        raise InputError(
            f"Column {quote(name)} has the type {quote(str(values.type))}; list it in ignore.",
            code="bad_cell",
        ) from error
