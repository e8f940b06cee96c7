"""Tensors as a table. NaN is a missing cell, and a number may come as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bunrui.data.json_table import levels_of
from bunrui.data.limits import check_width
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import EmptyTableError, Levels, Table, moderate
from bunrui.numerics.arrays import Array


class ArrayTable(Table):
    def __init__(self, columns: Array | Sequence[Array], header: list[str] | None = None) -> None:
        """`columns` are of numbers, booleans or objects; a matrix comes transposed."""
        if not len(columns) or not len(columns[0]):
            raise EmptyTableError("There are no rows.")
        check_width(len(columns))
        self.columns, self.header = columns, header
        self.size, self.width = len(columns[0]), len(columns)

    def cells(self, position: int) -> list[Any]:
        return [None if cell != cell else cell for cell in self.columns[position].tolist()]

    def levels(self, position: int) -> Levels:
        return levels_of(self.cells(position))

    def plain_numbers(
        self, positions: Sequence[int], usual: DecimalMark | None = None
    ) -> Array | None:
        if isinstance(self.columns, np.ndarray) and positions == range(self.width):
            chosen = self.columns
        else:
            chosen = np.array([self.columns[at] for at in positions]).reshape(-1, self.size)
        if chosen.dtype == object:
            return None
        with np.errstate(invalid="ignore"):  # a signalling NaN
            matrix = np.array(chosen.T, float, order="C")
        return moderate(matrix)
