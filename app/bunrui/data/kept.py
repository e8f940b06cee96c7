"""The input columns that a request wants back beside its answer."""

from collections.abc import Sequence
from typing import Any

from bunrui.data.limits import check_size
from bunrui.data.table import Table
from bunrui.schemas.rows import ColumnRef


def kept_positions(table: Table, keep: tuple[ColumnRef, ...]) -> Sequence[int]:
    if keep == ("*",) and table.find("*") is None:
        check_size(table.size, table.width)
        return range(table.width)
    return [table.position(column, "keep") for column in keep]


def kept_cells(table: Table, keep: tuple[ColumnRef, ...]) -> dict[str, list[Any]]:
    return {table.names[at]: table.cells(at) for at in kept_positions(table, keep)}


def no_kept_cells(keep: tuple[ColumnRef, ...]) -> dict[str, list[Any]]:
    return {str(column): [] for column in keep if column != "*"}
