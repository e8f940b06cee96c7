"""Other protocols' rows as a table for a model."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from bunrui.data.json_table import json_table
from bunrui.data.schema import Schema
from bunrui.data.table import Table
from bunrui.schemas.findings import invalid
from bunrui.schemas.rows import Rows

_ROWS: TypeAdapter[Rows] = TypeAdapter(Rows)


def rows_table(rows: list[Any], columns: list[str] | None = None) -> Table:
    """As in a data frame, NaN and a key that one object lacks are missing cells."""
    try:
        try:
            checked = _ROWS.validate_python(rows)
        except ValidationError:
            checked = _ROWS.validate_python(_without_nan(rows))
    except ValidationError as error:
        raise invalid(error.errors(include_input=False), within="rows") from None
    return json_table(checked, columns)


def _without_nan(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_nan(part) for part in value]
    if isinstance(value, dict):
        return {key: _without_nan(part) for key, part in value.items()}
    return None if value != value else value


def is_numbered(names: list[str]) -> bool:
    """As pandas heads columns that have no names."""
    return names == [str(at) for at in range(len(names))]


def usable_names(schema: Schema, names: list[str]) -> list[str] | None:
    """A model that was trained on bare vectors goes by position, whatever a frame's names are."""
    by_name = set(schema.names) <= set(names) or (schema.named and not is_numbered(names))
    return names if by_name or schema.kind == "graph" else None
