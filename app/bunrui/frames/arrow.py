"""A data frame as an Arrow table, which keeps its columns' types and leaves its index out."""

from typing import Any

from pydantic_core import to_jsonable_python

from bunrui.frames.plain import column_names, has_names, is_frame, plain


def arrow_table(data: Any) -> Any | None:
    """None unless it is a frame with named columns of flat cells."""
    if not (is_frame(data) and has_names(data)):
        return None
    import pyarrow as pa

    columns = {}
    for name in column_names(data):
        if (column := _arrow_column(data[name])) is None:
            return None
        columns[str(name)] = column
    return pa.table(columns)


def with_column(table: Any, name: str, cells: list[Any]) -> Any | None:
    """None if the name is taken, or the cells are too few, too many or of several types."""
    import pyarrow as pa

    try:
        return None if name in table.column_names else table.append_column(name, pa.array(cells))
    except (pa.ArrowException, OverflowError):
        return None


def parquet_file(table: Any) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet

    file = pa.BufferOutputStream()
    pyarrow.parquet.write_table(table, file, compression="zstd")
    return file.getvalue().to_pybytes()


def _arrow_column(series: Any) -> Any | None:
    import pyarrow as pa

    try:
        values = series.to_arrow() if hasattr(series, "to_arrow") else pa.array(series)
    except (pa.ArrowException, OverflowError, TypeError):  # cells of several types
        return _as_text(series)
    if pa.types.is_nested(values.type):
        return None
    # Periods and intervals are stored as counts and pairs, which mean nothing to a reader.
    cell_type = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    return _as_text(series) if isinstance(cell_type, pa.BaseExtensionType) else values


def _as_text(series: Any) -> Any | None:
    import pyarrow as pa

    if any(isinstance(cell, list | tuple | dict) or getattr(cell, "ndim", 0) for cell in series):
        return None
    is_category = getattr(series.dtype, "name", "") == "category"
    texts = pa.array(_texts(series), pa.string())
    return texts.dictionary_encode() if is_category else texts


def _texts(series: Any) -> list[str | None]:
    """As JSON would spell the cells."""
    cells = to_jsonable_python(plain(series), fallback=str)
    return [c if c is None or isinstance(c, str) else str(c).lower() for c in cells]
