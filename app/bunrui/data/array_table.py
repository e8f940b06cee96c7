"""Tensors as a table. NaN is a missing cell, and a number may come as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bunrui.data.json_table import levels_of
from bunrui.data.limits import MAX_COLUMNS
from bunrui.data.spelling import MISSING_NUMBERS
from bunrui.data.table import Levels, Table
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import ColumnType


class ArrayTable(Table):
    def __init__(self, columns: Array | Sequence[Array], header: list[str] | None = None) -> None:
        """`columns` are of numbers, booleans or objects; a matrix comes transposed."""
        if not len(columns) or not len(columns[0]):
            raise InputError("There are no rows.", code="no_rows")
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"A row may have at most {MAX_COLUMNS:,} cells.", code="too_large")
        self.columns, self.header = columns, header
        self.size, self.width = len(columns[0]), len(columns)

    def guess_type(self, position: int) -> ColumnType:
        return "number" if self.columns[position].dtype.kind in "iuf" else "category"

    def cells(self, position: int) -> list[Any]:
        return [None if cell != cell else cell for cell in self.columns[position].tolist()]

    def levels(self, position: int) -> Levels:
        return levels_of(self.cells(position))

    def numbers(self, positions: Sequence[int]) -> Array:
        if isinstance(self.columns, np.ndarray) and self.columns.dtype != object:
            chosen = (
                self.columns if positions == range(self.width) else self.columns[list(positions)]
            )
        else:
            chosen = np.array([self._numbers(at) for at in positions]).reshape(-1, self.size)
        with np.errstate(invalid="ignore"):  # a signalling NaN
            matrix = np.array(chosen.T, float, order="C")
        if (beyond := np.abs(matrix) > LARGEST).any():
            row, at = np.argwhere(beyond)[0]
            raise self.bad_cell(row, positions[at], matrix[row, at], f"is beyond ±{LARGEST:g}")
        return matrix

    def _numbers(self, position: int) -> Array:
        if (column := self.columns[position]).dtype != object:
            return column.astype(float)
        numbers = np.full(self.size, np.nan)
        for row, cell in enumerate(column.tolist()):
            if cell is not None and str(cell).strip().lower() not in MISSING_NUMBERS:
                try:
                    numbers[row] = float(cell)
                except (ValueError, OverflowError):
                    raise self.bad_cell(row, position, cell, "is not a number") from None
        return numbers
