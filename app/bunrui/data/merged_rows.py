"""The rows of several requests as one table, where each cell is read as it would be alone."""

import re
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from bunrui.data.json_table import json_table
from bunrui.data.schema import Cells, Schema
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import STRUCTURES, NumberRows

_YEAR_FIRST = re.compile(r"\d{4}-")


def layout_of(rows: Any) -> Hashable | None:
    """The same for rows that may stand in one table, and None for those that may not."""
    if not rows:
        return None
    if isinstance(first := rows[0], list):
        return isinstance(rows, NumberRows), len(first)
    if not isinstance(first, dict) or dict in map(type, first.values()):
        return None
    return tuple(first) if len(rows) == 1 else None


def merged(schema: Schema, parts: Sequence[Any]) -> Table | None:
    """Of one layout. None if a decimal mark or a date's order would be told from others' cells."""
    if schema.kind in STRUCTURES:
        return None
    table = json_table(type(parts[0])(chain.from_iterable(parts)), complete=True)
    if isinstance(parts[0], NumberRows) and schema.takes_a_matrix:
        return table
    positions = schema.line_up(table)
    if table.plain_numbers([positions[slot] for slot in schema.of_type("number")]) is None:
        return None
    dates = zip(schema.of_type("date"), schema.date_orders, strict=True)
    unordered = chain.from_iterable(table.cells(positions[at]) for at, order in dates if not order)
    is_plain = all(cell is None or _YEAR_FIRST.match(str(cell)) for cell in unordered)
    return table if is_plain else None


def rows_to_warn_of(cells: Cells) -> Array:
    """Those with a missing cell or an unseen category."""
    return np.isnan(cells.numbers).any(axis=1) | (cells.codes < 0).any(axis=1)
