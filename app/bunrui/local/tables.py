"""A caller's frame, array or records as a table, read as the server reads them."""

from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from scipy import sparse

from bunrui.data.array_table import ArrayTable
from bunrui.data.json_table import json_table
from bunrui.data.sparse_table import SparseTable
from bunrui.data.table import EmptyTableError, Table
from bunrui.frames.arrow import arrow_table
from bunrui.frames.plain import has_names, is_frame, plain_rows
from bunrui.schemas.fields import EXACT_WHOLE, LARGEST
from bunrui.schemas.findings import invalid
from bunrui.schemas.rows import ColumnType, Rows

_ROWS = TypeAdapter[Any](Rows)


class _Numbers(ArrayTable):
    def declared(self, position: int) -> ColumnType:
        return "number"


def table_of(data: Any, *, complete: bool = False) -> Table:
    """With `complete`, a record that lacks a column is an error, and not a missing cell."""
    if (typed := arrow_table(data)) is not None:
        return _of_arrow(typed)
    if sparse.issparse(data) and _are_moderate(data.tocsr().data, LARGEST):
        if not data.shape[0]:
            raise EmptyTableError("There are no rows.")
        (matrix := sparse.csr_array(data, dtype=float, copy=True)).sum_duplicates()
        return SparseTable(matrix)
    matrix = np.asarray(data) if is_frame(data) and not has_names(data) else data
    if isinstance(matrix, np.ndarray) and matrix.ndim == 2 and _are_moderate(matrix, EXACT_WHOLE):
        return _Numbers(np.asarray(matrix).T)
    try:
        rows = _ROWS.validate_json(to_json(plain_rows(data), fallback=str))
    except ValidationError as error:
        raise invalid(error.errors(include_input=False), within="rows") from None
    return json_table(rows, complete=complete)


def _are_moderate(values: Any, limit: float) -> bool:
    """Any others take the way of JSON, which has the rules and the errors for them."""
    return values.dtype.kind in "iuf" and not (np.abs(values) >= limit).any()


def _of_arrow(table: Any) -> Table:
    import pyarrow as pa

    from bunrui.data.readers.arrow_columns import arrow_column
    from bunrui.data.text_table import TextTable

    if not len(table):
        raise EmptyTableError("There are no rows.")
    columns = [arrow_column(of, pa.types.is_dictionary(of.type)) for of in table.columns]
    return TextTable(columns, [name.strip() for name in table.column_names], ".")
